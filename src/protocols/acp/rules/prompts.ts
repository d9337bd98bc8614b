// What the rules need to know about turns beyond their state: times, connections, and what was ours.
import { obtain } from '../../../support/maps.js';
import { isInjected } from '../../frame-flags.js';
import type { RpcId } from '../../../core/message.js';
import type { Step } from '../../../core/protocol.js';
import type { Tracker } from '../../../core/parts/rule.js';
import { isTurnContent, isUserMessage } from '../parts.js';
import type { SessionAction } from '../reducer.js';
import type { Session, Turn } from '../state.js';
import type { AcpWatcher } from './rule.js';

/** These come whether or not the agent did anything with the prompt. */
const ROUTINE_UPDATES = new Set<unknown>([
  'usage_update',
  'available_commands_update',
  'session_info_update',
  'state_update',
]);

export interface Mark {
  n: number;
  t: number;
  isOurs: boolean;
}

export interface Prompt extends Mark {
  sessionId: string;
  conn: number;
  id: RpcId | undefined;
  cancel?: Mark;
  /** The agent did something while it was open. */
  hasOutput: boolean;
  /** The prompt before it in its session, until this one has ended. */
  previous: Prompt | undefined;
  /** Its turn, once that has ended, and the entry that ended it. */
  outcome?: Turn;
  end?: Mark;
}

const NONE: readonly Prompt[] = [];

export class Prompts implements Tracker {
  /** By session, oldest first. Sessions with none are left out. */
  readonly open = new Map<string, Prompt[]>();
  /** By session: the prompt that ended last. */
  readonly lastEnded = new Map<string, Prompt>();
  /** Those that the action which the rules are now seeing has ended. */
  justEnded = NONE;

  readonly watcher: AcpWatcher = {
    action: ({ sessionId, action, before, after }, step) => {
      this.justEnded = NONE;
      if (action.type === 'prompt') this.#start(sessionId, step);
      else if (action.type === 'end') this.#end(sessionId, markOf(step), before, after);
      else if (action.type === 'cancel') for (const prompt of this.openIn(sessionId)) prompt.cancel ??= markOf(step);
      else if (isOutput(action)) for (const prompt of this.openIn(sessionId)) prompt.hasOutput = true;
    },
    request: ({ entry, facts }) => {
      if (entry.dir === 's2c') for (const prompt of this.openIn(facts.channel)) prompt.hasOutput = true;
    },
  };

  openIn(sessionId: string | undefined): readonly Prompt[] {
    return this.open.get(sessionId ?? '') ?? NONE;
  }

  openOn(conn: number): Prompt[] {
    return [...this.open.values()].flat().filter((prompt) => prompt.conn === conn);
  }

  #start(sessionId: string, step: Step): void {
    const open = obtain(this.open, sessionId, () => []);
    const previous = open.at(-1) ?? this.lastEnded.get(sessionId);
    open.push({ ...markOf(step), sessionId, conn: step.entry.conn, id: step.facts.id, hasOutput: false, previous });
    // Or each prompt would keep all the earlier ones alive.
    if (previous?.outcome) previous.previous = undefined;
  }

  #end(sessionId: string, end: Mark, before: Session, after: Session): void {
    const turns = after.ended.slice(before.ended.length);
    const open = this.openIn(sessionId);
    for (const prompt of open) {
      prompt.outcome = turns.find((turn) => turn.n === prompt.n);
      if (!prompt.outcome) continue;
      prompt.end = end;
      this.lastEnded.set(sessionId, prompt);
    }
    this.justEnded = open.filter(({ outcome }) => outcome);
    if (this.justEnded.length === open.length) this.open.delete(sessionId);
    else
      this.open.set(
        sessionId,
        open.filter(({ outcome }) => !outcome),
      );
  }
}

export function wasCancelled({ cancel, outcome }: Prompt): boolean {
  return cancel !== undefined || outcome?.stopReason === 'cancelled';
}

/** The subject of a sentence about who cancelled. */
export function canceller({ isOurs }: Mark): string {
  return isOurs ? 'A fault' : 'The client';
}

function markOf({ entry }: Step): Mark {
  return { n: entry.n, t: entry.t, isOurs: isInjected(entry) };
}

function isOutput(action: SessionAction): boolean {
  if (action.type !== 'update') return false;
  const { update } = action;
  return isTurnContent(update) ? !isUserMessage(update) : !ROUTINE_UPDATES.has(update.sessionUpdate);
}
