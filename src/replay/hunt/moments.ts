// The distinct moments of a recording, each named by a filter that also finds it in another run.
import { Decoder } from '../../protocols/decoder.js';
import type { Step } from '../../core/protocol.js';
import { spokenIn, type Spoken } from '../../core/parts/replay.js';
import { ordinal } from '../../proxy/faults/parse.js';
import type { Direction } from '../../core/entry.js';
import type { Recording } from '../../store/recording.js';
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

export function momentsOf(recording: Recording): HuntMoment[] {
  const decoder = new Decoder();
  const moments: HuntMoment[] = [];
  const matches = new Map<string, number>();
  const taken = new Map<string, Set<unknown>>();
  const inTurn = new Map<string, { moment: HuntMoment; t: number }[]>();

  for (const entry of recording.entries()) {
    const step = decoder.decode(entry);
    const spoken = spokenIn(step);
    const filter = filterFor(step);
    if (filter === undefined || (entry.dir !== 'c2s' && entry.dir !== 's2c') || entry.injected) continue;
    const match = (matches.get(filter) ?? 0) + 1;
    matches.set(filter, match);
    const kind = spoken && kindOf(spoken);
    if (!kind) continue;

    const turn = step.facts.turn === undefined ? undefined : `${step.facts.turn} ${step.facts.channel}`;
    if (kind === 'turn-end')
      for (const { moment, t } of inTurn.get(turn ?? '')?.splice(0) ?? []) moment.turnLeftMs = entry.t - t;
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
    if (turn === undefined || kind === 'turn-end') continue;
    moment.turnLeftMs = Infinity;
    obtain(inTurn, turn, () => []).push({ moment, t: entry.t });
  }
  return moments;
}

function filterFor({ entry, facts: { type, method } }: Step): string | undefined {
  if (!PLAIN_NAME.test(type ?? method ?? '')) return undefined;
  return `${type === undefined ? `method:${method}` : `type:${type}`} dir:${entry.dir}`;
}

function kindOf(spoken: Spoken): HuntMoment['kind'] | undefined {
  const { protocol, entry, facts, request } = spoken.step;
  const role = protocol.roleOf(spoken.message, facts);
  if (role === 'turn-start' || role === 'turn-end') return role;
  if (role === 'chunk') return 'stream';
  if (entry.dir === 's2c' && protocol.replay.landmark(spoken))
    return spoken.message.kind === 'request' ? 'question' : 'step';
  const asked = entry.dir === 'c2s' ? spoken.message : request?.message;
  const weight = asked && protocol.replay.weigh(asked);
  return weight === 'watch' ? 'subscribe' : weight === 'call' ? 'call' : undefined;
}
