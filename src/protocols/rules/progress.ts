// How far each turn has got: its tool calls that are open, and the last thing that the host did in it.
import type { Tracker } from '../../core/parts/rule.js';
import type { ToolChange } from '../../core/parts/state.js';
import type { Step } from '../../core/step.js';
import type { Turn } from '../../core/turns.js';
import { preview } from '../../support/display.js';
import { obtain } from '../../support/maps.js';
import type { TurnWatcher } from './rule.js';

export interface OpenTool extends Pick<ToolChange, 'id' | 'title' | 'isClients'> {
  /** Where and when it began to run. */
  n: number;
  t: number;
}

export interface TurnProgress {
  /** By id, in the order in which they began to run. */
  running: Map<string, OpenTool>;
  /** The titles of those that wait for the user. */
  waiting: Map<string, string | undefined>;
  over: Set<string>;
  /** The latest piece of the answer, unless something else has followed it. */
  answer?: { n: number; t: number };
}

export class Progress implements Tracker {
  readonly #turns = new WeakMap<Turn, TurnProgress>();

  readonly watcher: TurnWatcher = {
    text: ({ turn, isThought }, { entry }) => void (this.of(turn).answer = isThought ? undefined : entry),
    tool: (change, step) => {
      const progress = change.turn && this.of(change.turn);
      // A turn that has ended hears only of the calls that it left open.
      if (progress && (change.turn === step.turn || !change.turn!.end || progress.running.has(change.id)))
        note(progress, change, step);
    },
  };

  of(turn: Turn): TurnProgress {
    return obtain(this.#turns, turn, () => ({ running: new Map(), waiting: new Map(), over: new Set() }));
  }
}

function note(progress: TurnProgress, change: ToolChange, { entry: { n, t } }: Step): void {
  const { running, waiting, over } = progress;
  const { id, isClients } = change;
  const known = running.get(id);
  const title = change.title ?? known?.title ?? waiting.get(id);
  const status = change.status ?? (waiting.has(id) ? 'waiting' : over.has(id) ? 'over' : 'running');
  progress.answer = undefined;
  if (status === 'over') over.add(id);
  if (status === 'waiting') waiting.set(id, title);
  else waiting.delete(id);
  // One with no title has never been shown to the user.
  if (status === 'running' && title !== undefined) running.set(id, { n, t, ...known, id, title, isClients });
  else running.delete(id);
}

export function toolText({ title, id }: Pick<OpenTool, 'id' | 'title'>): string {
  return preview(title ?? id, 60);
}
