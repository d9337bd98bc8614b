// A recorder that is below another one copies its traffic there, so that one writer numbers the whole chain in time order.
import { once } from 'node:events';
import type { Socket } from 'node:net';
import type { EventBody, FrameBody, Stamp } from '../../core/entry.js';
import { objectOf } from '../../support/json.js';
import { onJson } from '../../wire/json-lines.js';
import type { Frame } from '../../wire/link.js';
import { privateSockets, type PrivateSocket } from '../../wire/private-socket.js';
import type { Recorder } from '../recorder/recorder.js';
import { IN_FLIGHT_LIMIT, type Tap } from '../recorder/tap.js';
import type { Lookup } from '../recorder/worker.js';
import type { Parent } from './intake.js';
import { CLOCK_OFFSET, LABEL_PREFIX, sendMessage, type LookedUp, type Welcome } from './messages.js';

/** The agent must run even if the recorder above is stopped or stuck. */
const PATIENCE_MS = 5000;

/** The recorder whose host is this process, or the nearest of its ancestors. */
export async function recorderAbove(pid = process.pid): Promise<RecorderAbove | undefined> {
  try {
    const socket = await (await nearestOf(privateSockets(LABEL_PREFIX), pid))?.connect();
    if (!socket) return undefined;
    const answers: ((message: never) => void)[] = [];
    socket.setTimeout(PATIENCE_MS, () => socket.destroy());
    onJson(socket, (message) => answers.shift()?.(message as never));
    socket.on('close', () => answers.splice(0).forEach((answer) => answer(undefined as never)));
    const next = <Answer>(): Promise<Answer | undefined> =>
      new Promise((resolve) => (socket.destroyed ? resolve(undefined) : answers.push(resolve)));
    const welcome = await next<unknown>();
    return isWelcome(welcome) ? new RecorderAbove(socket.setTimeout(0), welcome, next) : void socket.destroy();
  } catch {
    return undefined;
  }
}

/** A recorder of another version may say something else, and then this one makes a recording of its own. */
function isWelcome(message: unknown): message is Welcome {
  const { path = '', faults } = objectOf(message);
  return typeof path === 'string' && Array.isArray(faults) && faults.every((fault) => typeof fault === 'string');
}

/** Bridges often clear the environment of what they start, so a variable could not tell. */
async function nearestOf(sockets: readonly PrivateSocket[], from: number): Promise<PrivateSocket | undefined> {
  if (sockets.length === 0) return undefined;
  const { pidtree } = await import('pidtree');
  const parents = new Map((await pidtree(-1, { advanced: true })).map(({ pid, ppid }) => [pid, ppid]));
  // A set visits what is added to it on the way, and ends a loop of parents.
  const line = new Set<number | undefined>([from]);
  for (const pid of line) line.add(parents.get(pid!));
  return [...line].map((pid) => sockets.find(({ label }) => label === LABEL_PREFIX + String(pid))).find(Boolean);
}

/** Once the recorder above has gone, nothing more is recorded and the traffic flows on. */
export class RecorderAbove implements Recorder, Tap {
  readonly tap = this;
  activeAt = Date.now();
  readonly #waiting: (() => void)[] = [];

  constructor(
    private readonly socket: Socket,
    readonly welcome: Welcome,
    private readonly nextAnswer: () => Promise<LookedUp | undefined>,
  ) {
    for (const event of ['drain', 'close'])
      socket.on(event, () => this.#waiting.splice(0).forEach((resume) => resume()));
  }

  get path(): string {
    return this.welcome.path ?? 'the run above';
  }

  /** What the recorders below this one share with it. */
  get passedOn(): Pick<Parent, 'isDisturbed' | 'diverged'> {
    return { isDisturbed: this.welcome.isDisturbed, diverged: (lines) => this.diverged(lines) };
  }

  get isFull(): boolean {
    return this.socket.writable && this.socket.writableLength > IN_FLIGHT_LIMIT;
  }

  whenFree(resume: () => void): void {
    this.#waiting.push(resume);
  }

  frame(conn: number, dir: FrameBody['dir'], { data, ...frame }: Frame, isLost = false, at = performance.now()): void {
    this.activeAt = Date.now();
    sendMessage(this.socket, { at: at + CLOCK_OFFSET, conn, dir, frame, data: data.toString('base64'), isLost });
  }

  event(conn: number, event: EventBody | FrameBody, at = performance.now()): void {
    // The recorder above redacts, and must know the secrets that this one's agent inherits.
    const body = event.event === 'open' ? { environment: process.env, ...event } : event;
    sendMessage(this.socket, { at: at + CLOCK_OFFSET, conn, event: body });
  }

  diverged(divergence: string[]): void {
    sendMessage(this.socket, { divergence });
  }

  async lookUp(frames: readonly (Stamp & FrameBody)[]): Promise<Lookup | undefined> {
    sendMessage(this.socket, { lookUp: frames });
    const { numbers, secrets } = (await this.nextAnswer()) ?? {};
    return secrets && { numbers: new Map(numbers), secrets };
  }

  /** The recorder above checks what it gets, so there is no verdict here. */
  async close(): Promise<undefined> {
    if (this.socket.destroyed) return;
    this.socket.setTimeout(PATIENCE_MS, () => this.socket.destroy());
    await once(this.socket.end(), 'close').catch(() => {});
  }
}
