// What each client has been sent on each channel. It needs no snapshot, so it also serves a recording that starts midway.
import { arrayOf, objectsOf, stringOf, type JsonObject } from '../../../support/json.js';
import { obtain } from '../../../support/maps.js';
import { isInjected } from '../../frame-flags.js';
import type { Step } from '../../../core/protocol.js';
import { Recent } from '../../recent.js';
import type { Tracker } from '../../../core/parts/rule.js';
import { clientOf } from '../fold.js';
import { isTurnEnd, type Envelope } from '../frames.js';
import { DeliveryLog, sketchOf } from './delivery-log.js';
import type { AhpWatcher } from './rule.js';

const ENDED_TURNS_KEPT = 50;
const OUTCOMES: Record<string, string> = { 'chat/turnCancelled': 'cancelled', 'chat/error': 'error' };

export interface ActiveTurn {
  id: string;
  /** The entry that started it, or the snapshot that showed it. */
  n: number;
}

/** One channel on its way to one client. */
export class Lane {
  /** The connection, entry and time of the latest sign of life. */
  conn = 0;
  n = 0;
  t = 0;
  /** The highest `serverSeq` since the host started, and the entry that had it. */
  highestSeq = -Infinity;
  highestAt = 0;
  /** The entry at which the numbers that `highestSeq` belongs to began. */
  countsFrom = 0;
  /** The entries of the latest snapshot and of the one before it; 0 for none. */
  snapshotAt = 0;
  earlierSnapshotAt = 0;
  fromSeq = Infinity;
  active: ActiveTurn | undefined;
  readonly ended = new Recent<string, { n: number; outcome: string; serverSeq?: number }>(ENDED_TURNS_KEPT);

  constructor(
    readonly client: string,
    readonly channel: string,
  ) {}
}

/** What the envelope that the rules are now seeing is to its lane. */
export interface Arrival {
  lane: Lane;
  /** A `repeat` was delivered before, at `firstAt` if that is still known. One that is `ours` was injected. */
  order: 'next' | 'repeat' | 'regressed' | 'ours';
  firstAt: number | undefined;
  /** It is no repeat, no rejection and not ours, so it tells something new about the host's state. */
  isNews: boolean;
  /** The turn that was active before it. */
  activeBefore: ActiveTurn | undefined;
}

export class Lanes implements Tracker {
  readonly #byClient = new Map<string, Map<string, Lane>>();
  readonly log = new DeliveryLog<Lane>();
  latest!: Arrival;

  readonly watcher: AhpWatcher = {
    envelope: ({ client, envelope, via }, step) => {
      const lane = this.of(client, envelope.channel);
      const arrival: Arrival = { lane, order: 'next', firstAt: undefined, isNews: false, activeBefore: lane.active };
      this.latest = arrival;
      touch(lane, step);
      if (isInjected(step.entry)) arrival.order = 'ours';
      // Older turns go to the client that asked and to no other, outside the sequence.
      else if (envelope.type === 'chat/turnsLoaded') arrival.isNews = !envelope.rejectionReason;
      // Hosts differ on whether a rejection takes a number of its own.
      else if (!envelope.rejectionReason) this.#place(arrival, envelope, via);
      if (arrival.isNews) followTurns(lane, envelope);
    },
    snapshot: ({ client, snapshot, subscription }, step) => {
      const lane = this.of(client, snapshot.channel);
      touch(lane, step);
      lane.earlierSnapshotAt = lane.snapshotAt;
      lane.snapshotAt = lane.highestAt = lane.n;
      lane.fromSeq = snapshot.fromSeq;
      // Envelopes that came before it may be ahead of it.
      lane.highestSeq = Math.max(snapshot.fromSeq, Math.min(lane.highestSeq, subscription.lastSeq));
      adoptTurns(lane, subscription.activeTurn, subscription.confirmed);
    },
    'host-restarted': ({ client }, { entry }) => {
      for (const lane of this.ofClient(client)) {
        Object.assign(lane, { highestSeq: -Infinity, fromSeq: Infinity, countsFrom: entry.n, active: undefined });
      }
    },
    request: (step) => {
      // The time away is not the channel's silence.
      if (step.message.method === 'reconnect') for (const lane of this.ofClient(clientOf(step))) touch(lane, step);
    },
  };

  of(client: string, channel: string): Lane {
    const known = this.#byClient.get(client)?.get(channel);
    if (known) return known;
    const lane = new Lane(client, channel);
    obtain(this.#byClient, client, () => new Map()).set(channel, lane);
    return lane;
  }

  ofClient(client: string): Iterable<Lane> {
    return this.#byClient.get(client)?.values() ?? [];
  }

  #place(arrival: Arrival, { serverSeq, action }: Envelope, via: 'live' | 'replay'): void {
    const { lane } = arrival;
    const sketch = sketchOf(action);
    if (serverSeq > lane.highestSeq) {
      lane.highestSeq = serverSeq;
      lane.highestAt = lane.n;
    } else {
      const namesakes = this.log.find(lane.countsFrom, (other, seq) => seq === serverSeq && other === lane);
      arrival.firstAt = namesakes.find((earlier) => earlier.sketch === sketch)?.n;
      const isInSnapshot = via === 'replay' && lane.snapshotAt > lane.countsFrom && serverSeq <= lane.fromSeq;
      if (isInSnapshot) arrival.firstAt ??= lane.snapshotAt;
      if (arrival.firstAt) arrival.order = 'repeat';
      else if (serverSeq < lane.highestSeq) arrival.order = 'regressed';
    }
    arrival.isNews = arrival.order !== 'repeat';
    if (arrival.isNews) this.log.add(lane, lane.n, serverSeq, sketch);
  }
}

function touch(lane: Lane, { entry }: Step): void {
  lane.conn = entry.conn;
  lane.n = entry.n;
  lane.t = entry.t;
}

function followTurns(lane: Lane, { type, action, serverSeq }: Envelope): void {
  const { n, active } = lane;
  const id = stringOf(action.turnId);
  const end = (outcome: string): void => {
    if (active) lane.ended.set(active.id, { n, outcome });
    lane.active = undefined;
  };
  if (type === 'chat/truncated') {
    end('erased');
  } else if (id !== undefined && (type === 'chat/turnStarted' || (type === 'chat/turnResume' && !active))) {
    end('erased');
    lane.ended.delete(id);
    lane.active = { id, n };
  } else if (id !== undefined && isTurnEnd(type) && !lane.ended.has(id)) {
    // Its start may lie before the recording, or its echo may be missing.
    lane.ended.set(id, { n, serverSeq, outcome: OUTCOMES[type] ?? 'complete' });
    if (id === active?.id) lane.active = undefined;
  }
}

function adoptTurns(lane: Lane, activeTurn: string | undefined, state: JsonObject | undefined): void {
  const { n } = lane;
  for (const { id, state: outcome } of objectsOf(arrayOf(state?.turns).slice(-ENDED_TURNS_KEPT))) {
    if (typeof id === 'string' && !lane.ended.has(id)) lane.ended.set(id, { n, outcome: stringOf(outcome) ?? 'over' });
  }
  lane.active = activeTurn === undefined ? undefined : { id: activeTurn, n };
  if (activeTurn !== undefined) lane.ended.delete(activeTurn);
}
