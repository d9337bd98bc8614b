// What happened on each connection and in each conversation, as ascending lists of entry numbers.
import type { Entry } from '../../core/entry.js';
import type { Role, Row, TurnChange } from '../../core/protocol.js';
import { obtain } from '../../support/maps.js';
import { isCut, isFault } from './roles.js';

export interface ConnectionLane {
  conn: number;
  client?: string;
  from: number;
  /** Absent while it is open. */
  to?: number;
  isCut: boolean;
  reconnects: number[];
  faults: number[];
}

export interface TurnLane {
  channel: string;
  from: number;
  starts: number[];
  /** The turn that each of `starts` began. */
  names: string[];
  ends: number[];
  /** Those of `ends` at which a turn was erased or interrupted. */
  breaks: number[];
  /** Those of `starts` at which another turn was running. */
  overlaps: number[];
  /** Several clients see the same turn, and it is drawn once. */
  turns: Map<string, 'running' | 'ended'>;
}

export class Lanes {
  readonly connections = new Map<number, ConnectionLane>();
  readonly conversations = new Map<string, TurnLane>();

  get hasOpenConnection(): boolean {
    return [...this.connections.values()].some(({ to }) => to === undefined);
  }

  see({ entry, facts }: Row, role: Role | undefined): void {
    const lane = obtain(this.connections, entry.conn, () => connectionLane(entry));
    lane.client = facts.client ?? lane.client;
    if (entry.event === 'close' || entry.event === 'refused') Object.assign(lane, { to: entry.n, isCut: isCut(entry) });
    if (role === 'reconnect' && facts.kind === 'request') lane.reconnects.push(entry.n);
    if (isFault(entry)) lane.faults.push(entry.n);
  }

  /** Returns whether the change was news. */
  seeTurn(n: number, change: TurnChange): boolean {
    const lane = obtain(this.conversations, change.channel, () => turnLane(change.channel, n));
    const known = lane.turns.get(change.turn);
    if (change.kind === 'turn-started') {
      if (known) return false;
      if (lane.starts.length > lane.ends.length) lane.overlaps.push(n);
      lane.starts.push(n);
      lane.names.push(change.turn);
    } else {
      if (known !== 'running') return false;
      lane.ends.push(n);
      if (isBreak(change)) lane.breaks.push(n);
    }
    lane.turns.set(change.turn, known ? 'ended' : 'running');
    return true;
  }
}

export function isBreak(change: TurnChange): boolean {
  return change.kind === 'turn-ended' && (change.outcome === 'erased' || change.outcome === 'interrupted');
}

function connectionLane({ conn, n }: Entry): ConnectionLane {
  return { conn, from: n, isCut: false, reconnects: [], faults: [] };
}

function turnLane(channel: string, from: number): TurnLane {
  return { channel, from, starts: [], names: [], ends: [], breaks: [], overlaps: [], turns: new Map() };
}
