// The distinct moments of a recording, each named by a filter that also finds it in another run.
import type { Direction, Entry } from '../../core/entry.js';
import { hasMessage, type MessageStep, type Step } from '../../core/step.js';
import { stepsOf } from '../../protocols/index.js';
import { ordinal } from '../../proxy/faults/parse.js';
import { obtain } from '../../support/maps.js';

export interface HuntMoment {
  /** What follows `before` or `after` in a fault. */
  where: string;
  kind: 'turn-start' | 'stream' | 'step' | 'question' | 'turn-end' | 'subscribe' | 'call';
  dir: Direction;
  /** 0 the first time that such a moment comes, 1 the second time. */
  rank: number;
  /** How long its turn went on, if it is in one. */
  turnLeftMs?: number;
}

/** The second time, there is an earlier turn to be confused with. After that it is more of the same. */
const TIMES_TRIED = 2;
/** Anything else would need quoting, and no real method does. */
const PLAIN_NAME = /^[\w$./-]+$/;

export function momentsOf(entries: Iterable<Entry>): HuntMoment[] {
  const moments: HuntMoment[] = [];
  const matches = new Map<string, number>();
  const taken = new Map<string, Set<unknown>>();
  const inTurn = new Map<string, { moment: HuntMoment; t: number }[]>();

  for (const step of stepsOf(entries)) {
    const { entry } = step;
    for (const { key } of step.ended)
      for (const { moment, t } of inTurn.get(key)?.splice(0) ?? []) moment.turnLeftMs = entry.t - t;
    const filter = filterFor(step);
    if (filter === undefined || (entry.dir !== 'c2s' && entry.dir !== 's2c') || entry.injected) continue;
    const match = (matches.get(filter) ?? 0) + 1;
    matches.set(filter, match);
    const kind = hasMessage(step) && kindOf(step);
    if (!kind) continue;

    const turn = step.turn?.key;
    const times = obtain(taken, filter, () => new Set());
    if (times.size >= TIMES_TRIED || times.has(turn ?? entry.n)) continue;
    const moment: HuntMoment = {
      where: match === 1 ? filter : `${ordinal(match)} ${filter}`,
      kind,
      dir: entry.dir,
      rank: times.size,
    };
    times.add(turn ?? entry.n);
    moments.push(moment);
    if (turn === undefined || step.turn!.end) continue;
    moment.turnLeftMs = Infinity;
    obtain(inTurn, turn, () => []).push({ moment, t: entry.t });
  }
  return moments;
}

function filterFor({ entry, facts: { type, method } }: Step): string | undefined {
  if (!PLAIN_NAME.test(type ?? method ?? '')) return undefined;
  return `${type === undefined ? `method:${method}` : `type:${type}`} dir:${entry.dir}`;
}

function kindOf(step: MessageStep): HuntMoment['kind'] | undefined {
  const { protocol, entry, message, role, request } = step;
  if (role === 'turn-start' || role === 'turn-end' || role === 'subscribe') return role;
  if (role === 'chunk') return 'stream';
  if (entry.dir === 's2c' && protocol.replay.landmark?.(step)) return message.kind === 'request' ? 'question' : 'step';
  return (role === 'call' || role === 'load') && (request ?? step).entry.dir === 'c2s' ? 'call' : undefined;
}
