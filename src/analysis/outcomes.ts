// What each turn came to, whatever words the model chose.
import { isLost, type Entry } from '../core/entry.js';
import type { ToolNews } from '../core/parts/client-model.js';
import { hasMessage, type Step } from '../core/step.js';
import type { Outcome, Turn } from '../core/turns.js';
import { stepsOf } from '../protocols/index.js';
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
