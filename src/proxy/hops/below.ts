// Takes in the traffic of the recorders that start below one host process.
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { NO_CONNECTION, type FrameBody, type Stamp } from '../../core/entry.js';
import { obtain } from '../../support/maps.js';
import { onJson } from '../../wire/json-lines.js';
import { listenPrivately } from '../../wire/private-socket.js';
import type { Recorder } from '../recorder/recorder.js';
import type { RelayGroup } from '../relay-group.js';
import { CLOCK_OFFSET, LABEL_PREFIX, sendMessage, type Upward } from './messages.js';

export interface Parent {
  relays: RelayGroup;
  /** Absent if the run is kept in no file. */
  recorder?: Pick<Recorder, 'path' | 'lookUp'>;
  /** The connection whose host starts them. */
  conn(): number;
  isDisturbed?: boolean;
  /** Hears a report of a fake host below. */
  diverged?(lines: string[]): void;
}

/** A backend ends just after its bridge does, and its end belongs in the recording. */
const LAST_ENTRIES_MS = 1000;

export class RecordersBelow {
  readonly #sockets = new Set<Socket>();
  readonly #stopListening: (() => void) | undefined;
  #parent: Parent | undefined;

  /** Call it as soon as the process exists. Those that come before `admit` wait for it. */
  constructor(hostPid: number) {
    try {
      this.#stopListening = listenPrivately(LABEL_PREFIX + String(hostPid), (socket) => {
        this.#sockets.add(socket.on('close', () => this.#sockets.delete(socket)));
        if (this.#parent) join(socket, this.#parent);
      });
    } catch {
      // A recorder below then makes a recording of its own.
    }
  }

  admit(parent: Parent): this {
    this.#parent = parent;
    for (const socket of this.#sockets) join(socket, parent);
    return this;
  }

  async close(): Promise<void> {
    this.#stopListening?.();
    const ends = this.#parent ? Array.from(this.#sockets, (socket) => once(socket, 'close').catch(() => {})) : [];
    await Promise.race([Promise.all(ends), sleep(LAST_ENTRIES_MS, undefined, { ref: false })]);
    for (const socket of this.#sockets) socket.destroy();
  }
}

function join(socket: Socket, { relays, recorder, conn: parentConn, isDisturbed = false, diverged }: Parent): void {
  const { tap } = relays;
  /** Ours, by the number that the recorder below gave it. */
  const conns = new Map<number, number>([[NO_CONNECTION, NO_CONNECTION]]);
  const open = new Set<number>();
  const path = recorder && resolve(recorder.path);
  tap?.expectLate?.();
  sendMessage(socket, { path, faults: relays.faults?.forOtherHops ?? [], isDisturbed });

  async function lookUp(frames: readonly (Stamp & FrameBody)[]): Promise<void> {
    const found = await recorder?.lookUp(frames.map((frame) => ({ ...frame, conn: conns.get(frame.conn)! })));
    const numbers = Array.from(conns, ([own, ours]): [number, number] => [own, found?.numbers.get(ours) ?? ours]);
    sendMessage(socket, { numbers, secrets: found?.secrets });
  }

  onJson(socket, (value) => {
    try {
      hear(value as Upward);
    } catch {
      // It may be of another version. Its agent runs on, and ours must too.
      socket.destroy();
    }
  });

  function hear(message: Upward): void {
    if ('divergence' in message) return diverged?.(message.divergence);
    if ('lookUp' in message) return void lookUp(message.lookUp);
    const { faults } = relays;
    const conn = obtain(conns, message.conn, () => relays.newConnection());
    const at = message.at - CLOCK_OFFSET;
    if (faults) faults.entries++;
    if ('event' in message) {
      const { event } = message;
      if (event.event === 'open') open.add(conn);
      if (event.event === 'close') open.delete(conn);
      if (event.event === 'fault') faults?.firedBelow(event.fault);
      tap?.event(
        conn,
        event.event === 'open' ? { ...event, parent: conns.get(event.parent!) ?? parentConn() } : event,
        at,
      );
    } else {
      tap?.frame(
        conn,
        message.dir,
        { ...message.frame, data: Buffer.from(message.data, 'base64') },
        message.isLost,
        at,
      );
    }
    if (tap?.isFull && !socket.isPaused()) tap.whenFree(socket.pause().resume.bind(socket));
  }

  // A bridge that kills its backend kills the recorder around it.
  socket.on('end', () => {
    for (const conn of open) tap?.event(conn, { event: 'close', by: 'client', reason: 'its recorder was killed' });
  });
}
