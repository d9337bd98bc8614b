// What each turn came to, whatever words the model chose, and whether it went better or worse in another run.
import { diffArrays } from 'diff';
import { isLost, type Entry } from '../core/entry.js';
import type { ToolNews } from '../core/parts/client-model.js';
import { hasMessage, type Step } from '../core/step.js';
import type { Outcome, Turn } from '../core/turns.js';
import { stepsOf } from '../protocols/index.js';
import { clip, count, safeLine } from '../support/display.js';
import { obtain } from '../support/maps.js';

export interface ToolOutcome {
  status: NonNullable<ToolNews['status']>;
  permission?: ToolNews['permission'];
  /** When it was announced or granted, whichever came later, and when it ended. */
  startedAt: number;
  endedAt?: number;
}

export interface TurnOutcome extends Omit<Outcome, 'ending'> {
  /** The entry that began it. */
  n: number;
  prompt: string;
  ending: Outcome['ending'] | 'unfinished';
  /** The host said or did something. */
  hasOutput: boolean;
  tools: ToolOutcome[];
  /** When the client first cancelled it. */
  cancelledAt?: number;
  /** A later prompt came while it ran. */
  isOverlapped?: true;
  /** A fault or a final check asked for it, so it has no counterpart in another run. */
  isAdded?: true;
  /** A fault landed in it, or came before it and may have changed what the model chose to do. */
  fault?: 'inside' | 'before';
}

export interface OutcomePair {
  before?: TurnOutcome;
  after?: TurnOutcome;
  /** `changed` is neither better nor worse. `disturbed` is not judged, because a fault landed in the turn. */
  change: 'same' | 'better' | 'worse' | 'changed' | 'disturbed' | 'not run' | 'added';
}

interface Tracked extends Pick<TurnOutcome, 'prompt' | 'isOverlapped' | 'isAdded' | 'fault'> {
  /** As each client sees it. The first is that of the client that asked for it. */
  views: Turn[];
  tools: Map<unknown, ToolOutcome>;
}

export class OutcomeTracker {
  /** By the turn's key. */
  readonly #turns = new Map<string, Tracked>();
  readonly #running = new Set<Tracked>();
  /** By channel and id, since a tool call may end after its turn. */
  readonly #tools = new Map<string, ToolOutcome>();
  #hasHadFault = false;

  see(step: Step): void {
    const { entry, facts, protocol, connection } = step;
    // A turn below a bridge only serves one above.
    if (connection.open?.parent !== undefined) return;
    for (const turn of step.started) this.#start(turn, step);
    for (const { key } of step.ended) this.#running.delete(this.#turns.get(key)!);
    if (!hasMessage(step) || isLost(entry)) return;
    const channel = facts.channel ?? '';
    for (const { turn: name, toolCall, status, permission } of protocol.replay.toolNews?.(step) ?? []) {
      const turn =
        name === undefined ? connection.turns.running(channel).at(-1) : connection.turns.named(channel, name);
      const tracked = turn && this.#turns.get(turn.key);
      const key = toolKey(step, toolCall);
      const earlier = this.#tools.get(key);
      // Some agents count their tool calls from 1 in every turn, so only an end or an answer can belong to an earlier turn's.
      const isAnswer = permission !== undefined && permission !== 'open' && earlier?.permission === 'open';
      const isLate = isAnswer || (status !== undefined && earlier?.status === 'running');
      const tool = isLate
        ? earlier
        : tracked && obtain(tracked.tools, toolCall, (): ToolOutcome => ({ status: 'running', startedAt: entry.t }));
      if (!tool) continue;
      this.#tools.set(key, tool);
      if (permission === 'granted' && tool.permission !== permission) tool.startedAt = entry.t;
      tool.permission = permission ?? tool.permission;
      if (status && tool.status === 'running') Object.assign(tool, { status, endedAt: entry.t });
    }
  }

  noteFault(disturbsTurns: boolean): void {
    this.#hasHadFault = true;
    for (const tracked of this.#running) tracked.fault = disturbsTurns ? 'inside' : (tracked.fault ?? 'before');
  }

  /** The host got a refusal in place of this grant. */
  noteRefusal(grant: Step): void {
    for (const { toolCall } of (hasMessage(grant) && grant.protocol.replay.toolNews?.(grant)) || []) {
      const tool = this.#tools.get(toolKey(grant, toolCall));
      if (tool) tool.permission = 'refused';
    }
  }

  markAdded({ key }: Turn): void {
    this.#turns.get(key)!.isAdded = true;
  }

  all(): TurnOutcome[] {
    return Array.from(this.#turns.values(), ({ views, tools, ...rest }) => ({
      n: views[0]!.start.n,
      ...rest,
      ending: 'unfinished',
      ...views.find(({ outcome }) => outcome)?.outcome,
      hasOutput: views.some(({ hasOutput }) => hasOutput),
      cancelledAt: views.find(({ cancel }) => cancel)?.cancel!.t,
      tools: [...tools.values()],
    }));
  }

  #start(turn: Turn, { message, protocol, connection }: Step): void {
    const known = this.#turns.get(turn.key);
    if (known) return void known.views.push(turn);
    for (const other of connection.turns.running(turn.channel)) {
      const tracked = this.#turns.get(other.key);
      if (tracked) tracked.isOverlapped = true;
    }
    const tracked: Tracked = {
      prompt: (message && protocol.hints?.promptText(message)) ?? '',
      views: [turn],
      tools: new Map(),
      isAdded: turn.start.isInjected || undefined,
      fault: this.#hasHadFault ? 'before' : undefined,
    };
    this.#turns.set(turn.key, tracked);
    this.#running.add(tracked);
  }
}

function toolKey({ facts }: Step, toolCall: unknown): string {
  return JSON.stringify([facts.channel, toolCall]);
}

export function outcomesOf(entries: Iterable<Entry>): TurnOutcome[] {
  const tracker = new OutcomeTracker();
  for (const step of stepsOf(entries)) tracker.see(step);
  return tracker.all();
}

/** Beyond this many edits the turns are paired in order, since aligning costs their square. */
const MOST_EDITS = 500;

/** Turns are aligned by their prompts. Between two that match, the rest are paired in order. */
export function compareOutcomes(before: readonly TurnOutcome[], after: readonly TurnOutcome[]): OutcomePair[] {
  const [left, right] = [before, after].map((turns) => turns.filter(({ isAdded }) => !isAdded)) as [
    TurnOutcome[],
    TurnOutcome[],
  ];
  const changes = diffArrays(left, right, { comparator: (a, b) => a.prompt === b.prompt, maxEditLength: MOST_EDITS });
  const pairs: OutcomePair[] = [];
  let [leftAt, rightAt, removed, added] = [0, 0, 0, 0];
  const take = (fromLeft: number, fromRight: number): void => {
    for (let index = 0; index < Math.max(fromLeft, fromRight); index++) {
      const [a, b] = [index < fromLeft ? left[leftAt++] : undefined, index < fromRight ? right[rightAt++] : undefined];
      pairs.push({ before: a, after: b, change: a && b ? changeOf(a, b) : a ? 'not run' : 'added' });
    }
  };
  for (const change of changes ?? []) {
    if (change.removed) removed += change.count;
    else if (change.added) added += change.count;
    else {
      take(removed, added);
      take(change.count, change.count);
      [removed, added] = [0, 0];
    }
  }
  take(left.length - leftAt, right.length - rightAt);
  return [
    ...pairs,
    ...after.filter(({ isAdded }) => isAdded).map((turn): OutcomePair => ({ after: turn, change: 'added' })),
  ];
}

/** The turn ended as the user asked, and answered unless it was stopped. */
export function wentWell(turn: TurnOutcome): boolean {
  return endingRank(turn) === 3 && (turn.hasOutput || wasStopped(turn));
}

function wasStopped({ cancelledAt, isOverlapped }: TurnOutcome): boolean {
  return cancelledAt !== undefined || isOverlapped === true;
}

/** 3 is the end that the user asked for, 2 another orderly one, 1 an error, and 0 none at all. */
function endingRank(turn: TurnOutcome): number {
  const { ending, reason = 'end_turn', cancelledAt } = turn;
  if (ending === 'complete') return cancelledAt === undefined && reason === 'end_turn' ? 3 : 2;
  // To some agents a refusal means stop.
  const wasRefused = turn.tools.some(({ permission }) => permission === 'refused');
  if (ending === 'cancelled') return wasStopped(turn) || wasRefused ? 3 : 2;
  return ending === 'failed' || ending === 'rejected' ? 1 : 0;
}

/** 2 if its tool calls worked, 1 if it had none, and 0 if one broke. One that the client did not grant is not the host's failure. */
function toolRank({ tools }: TurnOutcome): number {
  const allowed = tools.filter(({ permission = 'granted' }) => permission === 'granted');
  return allowed.some(({ status }) => status !== 'completed') ? 0 : tools.length > 0 ? 2 : 1;
}

function changeOf(before: TurnOutcome, after: TurnOutcome): OutcomePair['change'] {
  if (outcomeText(before) === outcomeText(after)) return 'same';
  if (after.fault === 'inside') return 'disturbed';
  // How much a stopped turn got done is a matter of timing.
  const isWhole = !wasStopped(before) && !wasStopped(after);
  const gain =
    endingRank(after) - endingRank(before) ||
    (isWhole && Number(after.hasOutput) - Number(before.hasOutput)) ||
    (isWhole && !after.fault && toolGain(toolRank(before), toolRank(after))) ||
    0;
  return gain > 0 ? 'better' : gain < 0 ? 'worse' : 'changed';
}

/** To use a tool where there was none is no gain, and to drop a broken one is no loss. */
function toolGain(before: number, after: number): number {
  return before === 1 && after === 2 ? 0 : after - before;
}

/** Such as "complete, 1 tool call completed, 1 permission granted". It quotes traffic. */
export function outcomeText(turn: TurnOutcome | undefined): string {
  if (!turn) return '-';
  const { ending, reason = 'end_turn', error, hasOutput, tools, cancelledAt } = turn;
  const tally = (noun: string, words: (string | undefined)[]): string[] =>
    [...new Set(words)]
      .sort()
      .flatMap((word) => (word ? `${count(words.filter((other) => other === word).length, noun)} ${word}` : []));
  const detail = error ?? (reason === 'end_turn' || reason === ending ? undefined : reason);
  return [
    `${ending}${detail ? ` (${clip(detail, 40)})` : ''}${cancelledAt !== undefined && ending !== 'cancelled' ? ' after a cancel' : ''}`,
    ...(hasOutput ? [] : ['no output']),
    ...tally(
      'tool call',
      tools.map(({ status }) => (status === 'running' ? 'unfinished' : status)),
    ),
    ...tally(
      'permission',
      tools.map(({ permission }) => permission),
    ),
  ].join(', ');
}

/** A table with a row for each turn, safe to print. */
export function outcomeRows(pairs: readonly OutcomePair[], names: [before: string, after: string]): string[][] {
  const rows = pairs.map(({ before, after, change }, index) => {
    const prompt = clip((before ?? after)!.prompt, 28);
    return [String(index + 1), prompt, outcomeText(before), outcomeText(after), change].map(safeLine);
  });
  return rows.length > 0 ? [['turn', 'prompt', ...names, 'change'], ...rows] : [];
}
