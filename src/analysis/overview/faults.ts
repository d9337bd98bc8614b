// The entries that the overview marks as faults and as cuts.
import { isEdited, isLost, type Entry } from '../../core/entry.js';

/** A fault, or what a fault made, took, changed or closed. */
export function isFault(entry: Entry): boolean {
  return (
    entry.event === 'fault' || ('injected' in entry && Boolean(entry.injected)) || isLost(entry) || isEdited(entry)
  );
}

const ABNORMAL_CLOSURE = 1006;

/** A connection that broke, as against one that a side ended. */
export function isCut(entry: Entry): boolean {
  if (entry.event !== 'close') return entry.event === 'refused';
  return entry.by === 'network' || entry.code === ABNORMAL_CLOSURE || Boolean(entry.injected);
}
