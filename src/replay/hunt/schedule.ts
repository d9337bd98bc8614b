// Which faults a hunt tries, and in what order. It holds only faults that a correct peer must live through.
import type { HuntMoment } from './moments.js';

export interface HuntTarget {
  side: 'client' | 'host';
  /** The method with which a client takes its sessions up again on a new connection, if it can. */
  reconnectMethod?: string;
}

export interface PlannedFault {
  text: string;
  action: string;
  moment?: HuntMoment;
}

export type Trial = readonly PlannedFault[];

/** With less than this left, a cancel may cross the turn's end on the wire, and a correct agent would be blamed. */
export const CANCEL_MARGIN_MS = 25;
const SINGLES_SHARE = 0.75;

export function canCancel({ kind, turnLeftMs = 0 }: HuntMoment): boolean {
  return kind === 'question' || turnLeftMs >= CANCEL_MARGIN_MS;
}

/** Fault sentences up to their filter, for one moment. */
function fitting(moment: HuntMoment, { side, reconnectMethod }: HuntTarget): string[] {
  const reconnects = reconnectMethod !== undefined;
  const { kind, dir, turnLeftMs } = moment;
  const isInTurn = turnLeftMs !== undefined;
  const only = (condition: boolean, ...faults: string[]): string[] => (condition ? faults : []);
  if (side === 'host') {
    return [
      ...only(isInTurn, 'preempt after'),
      ...only(isInTurn && canCancel(moment), 'cancel after'),
      ...only(reconnects, 'cut after', ...only(dir === 's2c' || kind === 'turn-start', 'cut before')),
      ...only(kind === 'question', 'delay 200ms on'),
    ];
  }
  if (!reconnects)
    return only(
      dir === 's2c',
      'delay 200ms on',
      ...only(isInTurn, 'cut after', 'cancel after'),
      ...only(kind !== 'call', 'noise before'),
    );
  return [
    'cut after',
    'cut before',
    ...only(kind === 'turn-start' && dir === 'c2s', 'reject on'),
    ...only(dir === 's2c' && isInTurn, 'snapshot before', 'restart after'),
    ...only(kind === 'turn-start' || kind === 'subscribe', 'delay 200ms on'),
  ];
}

export function scheduleOf(
  moments: readonly HuntMoment[],
  peer: HuntTarget,
  { seed, budget }: { seed: number; budget: number },
): Trial[] {
  const plan = (lead: string, where: string, moment?: HuntMoment): PlannedFault => ({
    text: `${lead} ${where}`,
    action: lead.split(' ')[0]!,
    moment,
  });
  const urgency = ({ rank, turnLeftMs, kind }: HuntMoment): number =>
    2 * rank + Number(turnLeftMs === undefined && kind !== 'turn-end');
  const singles = moments
    .toSorted((a, b) => urgency(a) - urgency(b))
    .flatMap((moment) => fitting(moment, peer).map((lead) => plan(lead, moment.where, moment)));

  // The races that users meet most: a new prompt right behind a cancel, and a second cut in the middle of the reconnect.
  const { reconnectMethod: method } = peer;
  const sequels = (first: PlannedFault): PlannedFault[] => {
    if (first.action === 'cancel' && peer.side === 'host')
      return [plan('preempt after', first.moment!.where, first.moment)];
    if (first.action !== 'cut' || method === undefined) return [];
    return [
      plan('cut after', `method:${method} dir:c2s`),
      plan('cut before', `method:${method} dir:s2c`),
      plan('cut after', `method:${method} dir:s2c`),
    ];
  };
  const random = seeded(seed);
  const shuffled = <T>(items: T[]): T[] =>
    items
      .map((item) => ({ item, place: random() }))
      .sort((a, b) => a.place - b.place)
      .map(({ item }) => item);
  const likely = shuffled(singles.flatMap((first) => sequels(first).map((second) => [first, second])));
  const others = shuffled(
    singles.flatMap((first, index) =>
      singles
        .slice(index + 1)
        .filter((second) => second.moment !== first.moment)
        .map((second) => [first, second]),
    ),
  );
  const pairs =
    likely.length > others.length
      ? likely
      : others.flatMap((pair, index) => (likely[index] ? [likely[index], pair] : [pair]));

  const singleCount = Math.max(Math.ceil(budget * SINGLES_SHARE), budget - pairs.length);
  return [...singles.slice(0, singleCount).map((fault) => [fault]), ...pairs].slice(0, budget);
}

/** The Park–Miller generator: a hunt needs to be repeatable, not unpredictable. */
function seeded(seed: number): () => number {
  const modulus = 2 ** 31 - 1;
  let state = (seed % (modulus - 1)) + 1;
  return () => (state = (state * 48_271) % modulus) / modulus;
}
