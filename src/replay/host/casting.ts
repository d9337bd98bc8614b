// Decides which recorded client each live one stands for, by what it sends.
import type { Ledger } from './ledger.js';
import type { Heard, Matcher } from './matcher.js';
import type { Cue, Lane } from './script.js';

/** Two recorded clients that differ only after this many frames are told apart by the order in which they connect. */
export const HISTORY_LIMIT = 16;

/** The cues that a live client's frames would be in a lane that has not begun; nothing if they do not all fit. */
export function audition(history: readonly Heard[], lane: Lane, blank: Ledger, matcher: Matcher): Cue[] | undefined {
  const cues = new Set<Cue>();
  const undo: (() => void)[] = [];
  for (const heard of history) {
    const cue = matcher.find(heard, lane, blank, cues);
    if (!cue || blank.orderedBefore(cue).some((earlier) => !cues.has(earlier) && !earlier.step.request)) break;
    cues.add(cue);
    undo.unshift(matcher.bind(cue, heard));
  }
  for (const step of undo) step();
  return cues.size === history.length ? [...cues] : undefined;
}

/** The lanes in the order in which to try them: a client that kept its recorded name comes first. */
export function byLikeness(lanes: readonly Lane[], { step }: Heard): Lane[] {
  return lanes.toSorted((a, b) => Number(b.client === step.facts.client) - Number(a.client === step.facts.client));
}
