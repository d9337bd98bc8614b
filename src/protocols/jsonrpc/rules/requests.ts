// The requests that each side is waiting on, as that side knows them: ours and copies of theirs are left out.
import type { Side } from '../../../core/entry.js';
import { obtain } from '../../../support/maps.js';
import { isInjected } from '../../frame-flags.js';
import type { Step } from '../../../core/protocol.js';
import { Recent } from '../../recent.js';
import type { Tracker, Watcher } from '../../../core/parts/rule.js';
import { otherSide, senderOfFrame } from '../../../core/wording.js';
import type { RpcId } from '../../../core/message.js';

export interface Asked {
  n: number;
  t: number;
  conn: number;
  id: RpcId;
  method: string;
  side: Side;
}

export interface Asker {
  open: Map<RpcId, Asked>;
  /** The entries of a request and of its response. */
  answered: Recent<RpcId, [number, number]>;
  firstId: RpcId | undefined;
}

const REMEMBERED = 1000;
const HANDSHAKES = new Set<unknown>(['initialize', 'reconnect']);

export class Requests implements Tracker {
  readonly #connections = new Map<number, Record<Side, Asker>>();
  #closed: number | undefined;
  /** The connections that did not begin before the recording. */
  readonly seenFromStart = new Set<number>();
  /** For the latest request: the one that still had its id. */
  displaced: Asked | undefined;
  /** For the latest response: the request whose id differs from its own only in type. */
  mistyped: Asked | undefined;

  readonly watcher: Watcher = {
    open: ({ entry }) => void this.seenFromStart.add(entry.conn),
    request: ({ entry, message }) => {
      if (HANDSHAKES.has(message.method)) this.seenFromStart.add(entry.conn);
      this.displaced = undefined;
      if (isInjected(entry)) return;
      const { n, t, conn } = entry;
      const [id, side] = [message.id as RpcId, senderOfFrame(entry)];
      const asker = this.of(conn, side);
      this.displaced = asker.open.get(id);
      asker.firstId ??= id;
      asker.open.set(id, { n, t, conn, id, side, method: message.method! });
    },
    response: ({ entry, message, request }) => {
      const id = message.id as RpcId;
      const asker = this.of(entry.conn, otherSide(senderOfFrame(entry)));
      this.mistyped = request ? undefined : asker.open.get(typeof id === 'string' ? Number(id) : String(id));
      asker.open.delete(this.mistyped?.id ?? id);
      if (request) asker.answered.set(id, [request.entry.n, entry.n]);
    },
    // The rules come after this tracker and still need the connection, so it is dropped one close later.
    close: ({ entry }: Step) => {
      if (this.#closed !== undefined && this.#closed !== entry.conn) this.#connections.delete(this.#closed);
      this.#closed = entry.conn;
      this.seenFromStart.delete(entry.conn);
    },
  };

  of(conn: number, side: Side): Asker {
    return obtain(this.#connections, conn, () => ({ client: newAsker(), host: newAsker() }))[side];
  }

  openOn(conn: number): Asked[] {
    return [...this.of(conn, 'client').open.values(), ...this.of(conn, 'host').open.values()];
  }

  get openConnections(): number[] {
    return [...this.#connections.keys()].filter((conn) => conn !== this.#closed);
  }
}

function newAsker(): Asker {
  return { open: new Map(), answered: new Recent(REMEMBERED), firstId: undefined };
}
