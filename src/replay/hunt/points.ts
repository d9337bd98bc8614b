// The distinct points of a recording at which a fault can land, each named by a filter that also finds it in another run.
import type { Direction, Entry } from '../../core/entry.js';
import type { Filter } from '../../core/filter.js';
import { hasMessage, type MessageStep, type Row, type Step } from '../../core/step.js';
import { stepsOf } from '../../protocols/index.js';
import { ordinal } from '../../proxy/faults/parse.js';
import { obtain } from '../../support/maps.js';
import { BackendSurvey, hopFilter, type BackendFaults } from './backend-faults.js';

export interface HuntPoint {
  /** What follows `before` or `after` in a fault. */
  where: string;
  /** `tool` lies `afterMs` after its frame, inside a running tool call. `last-end` is the end of the last turn. */
  kind:
    | 'turn-start'
    | 'stream'
    | 'step'
    | 'question'
    | 'answer'
    | 'tool'
    | 'turn-end'
    | 'last-end'
    | 'subscribe'
    | 'call'
    | 'backend';
  /** Those of a `backend` point, which lies on a lower hop. */
  faults?: BackendFaults;
  /** The stage of the turn that a `step` marks. */
  stage?: string;
  afterMs?: number;
  dir: Direction;
  row: Row;
  /** 0 the first time that such a point comes, 1 the second time. */
  rank: number;
  /** How many turns had ended before it. */
  turnsBefore: number;
  /** How long its turn went on, if it is in one. */
  turnLeftMs?: number;
}

type Place = Pick<HuntPoint, 'where' | 'dir' | 'row' | 'turnsBefore'>;

/** The second time, there is an earlier turn to be confused with. After that it is more of the same. */
const TIMES_TRIED = 2;
/** Anything else would need quoting, and no real method does. */
const PLAIN_NAME = /^[\w$./-]+$/;
/** A fault lands halfway through a tool call, but no later than this. A quicker call than the shortest has no inside. */
const [LATEST_IN_TOOL_MS, SHORTEST_TOOL_MS] = [900, 60];

export interface Survey {
  points: HuntPoint[];
  /** The end of the last turn, whether it is aimed at or not. */
  lastEnd: HuntPoint | undefined;
  /** How many turns the clients started. */
  turns: number;
  /** The host said that a new process can load its sessions. */
  canLoad: boolean;
  /** How long it took to get to the first prompt. */
  startMs: number;
  longestToolMs: number;
}

export interface SurveyOptions {
  /** Only the frames that it matches are points. */
  aim?: Filter;
  /** The point of a turn's stream is the chunk after so many. */
  skippedChunks?: number;
}

export function surveyOf(entries: Iterable<Entry>, { aim, skippedChunks = 0 }: SurveyOptions = {}): Survey {
  const points: HuntPoint[] = [];
  const matches = new Map<string, number>();
  const taken = new Map<string, Set<unknown>>();
  const inTurn = new Map<string, HuntPoint[]>();
  /** By tool call: the frame that announced or granted it. */
  const toolStarts = new Map<unknown, Place>();
  let [turns, turnsBefore, chunks, startMs, longestToolMs, canLoad] = [0, 0, 0, 0, 0, false];
  let lastEnd: HuntPoint | undefined;
  const backend = new BackendSurvey();

  function add(place: Place, details: Pick<HuntPoint, 'kind' | 'stage' | 'afterMs'>, key: string, step: Step): void {
    const { turn, entry } = step;
    // A running tool call is aimed at by the frame that began it, or by the one that ended it.
    if (aim && !aim.matches(place.row) && !aim.matches(step)) return;
    const times = obtain(taken, `${details.kind} ${details.stage} ${key}`, () => new Set());
    if (times.size >= TIMES_TRIED || times.has(turn?.key ?? entry.n)) return;
    const point: HuntPoint = { ...place, ...details, rank: times.size };
    times.add(turn?.key ?? entry.n);
    points.push(point);
    if (!turn || turn.end) return;
    point.turnLeftMs = Infinity;
    obtain(inTurn, turn.key, () => []).push(point);
  }

  for (const step of stepsOf(entries)) {
    const { entry, facts } = step;
    const isBelow = step.connection.open?.parent !== undefined;
    for (const { key } of isBelow ? [] : step.ended) {
      for (const point of inTurn.get(key)?.splice(0) ?? [])
        point.turnLeftMs = entry.t - point.row.entry.t - (point.afterMs ?? 0);
      turnsBefore++;
    }
    const filter = filterFor(step);
    if (filter === undefined || (entry.dir !== 'c2s' && entry.dir !== 's2c') || entry.injected) continue;
    const match = (matches.get(filter) ?? 0) + 1;
    matches.set(filter, match);
    if (!hasMessage(step)) continue;

    const where = match === 1 ? filter : `${ordinal(match)} ${filter}`;
    const place: Place = { where, dir: entry.dir, row: { entry, facts }, turnsBefore };
    const below = backend.see(step, where);
    // Its faults are whole sentences, and rest on no timing of the turn above.
    if (below && (aim?.matches(below.row) ?? true)) {
      const rank = points.filter(
        ({ faults }) => String(Object.keys(faults ?? {})) === String(Object.keys(below.faults)),
      ).length;
      if (rank < TIMES_TRIED) points.push({ ...place, ...below, kind: 'backend', rank, turnLeftMs: Infinity });
    }
    if (isBelow) continue;
    const { replay } = step.protocol;
    if (step.role === 'handshake') canLoad ||= replay.offersLoad?.(step) ?? false;
    if (step.role === 'turn-start' && entry.dir === 'c2s') [turns, chunks] = [turns + 1, 0];
    if (step.role === 'chunk' && chunks++ < skippedChunks) continue;
    const details = detailsOf(step);
    if (details) add(place, details, filter, step);
    if (details?.kind === 'turn-end') lastEnd = { ...place, kind: 'last-end', rank: 0 };
    if (turns === 0) startMs = entry.t;
    for (const { toolCall, status, permission } of replay.toolNews?.(step) ?? []) {
      const start = toolStarts.get(toolCall);
      if (!status && (!start || (permission === 'granted' && entry.dir === 'c2s'))) toolStarts.set(toolCall, place);
      if (status) toolStarts.delete(toolCall);
      const tookMs = status && start ? entry.t - start.row.entry.t : 0;
      longestToolMs = Math.max(longestToolMs, Math.round(tookMs));
      if (tookMs >= SHORTEST_TOOL_MS)
        add(start!, { kind: 'tool', afterMs: Math.min(LATEST_IN_TOOL_MS, Math.round(tookMs / 2)) }, '', step);
    }
  }
  if (lastEnd && (aim?.matches(lastEnd.row) ?? true)) points.push(lastEnd);
  return { points, lastEnd, turns, canLoad, startMs, longestToolMs };
}

function filterFor(step: Step): string | undefined {
  const {
    entry,
    facts: { type, method },
    connection,
  } = step;
  const hop = connection.open?.parent === undefined ? '' : `${hopFilter(step)} `;
  if (!PLAIN_NAME.test(type ?? method ?? '')) return undefined;
  return `${hop}${type === undefined ? `method:${method}` : `type:${type}`} dir:${entry.dir}`;
}

function detailsOf(step: MessageStep): Pick<HuntPoint, 'kind' | 'stage'> | undefined {
  const { protocol, entry, message, role, request } = step;
  if (role === 'turn-start' || role === 'turn-end' || role === 'subscribe') return { kind: role };
  if (role === 'chunk') return { kind: 'stream' };
  const permission = step.turn && protocol.replay.toolNews?.(step)[0]?.permission;
  if (permission === 'open') return { kind: 'question' };
  if (permission && entry.dir === 'c2s') return { kind: 'answer' };
  const stage = entry.dir === 's2c' ? protocol.replay.landmark?.(step)?.name : undefined;
  if (stage !== undefined) return { kind: 'step', stage: message.kind === 'request' ? 'request' : stage };
  return (role === 'call' || role === 'load') && (request ?? step).entry.dir === 'c2s' ? { kind: 'call' } : undefined;
}
