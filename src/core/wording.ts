// Pieces that the messages of all rules share.
import { clip } from '../support/display.js';
import { senderOf, type Entry, type Side } from './entry.js';

const NAME_LIMIT = 60;
const LIST_LIMIT = 5;

/** An id or a method that a peer chose, and that may be of any length. */
export function named(name: string | undefined): string {
  return clip(name ?? '(unnamed)', NAME_LIMIT);
}

export function listed(items: readonly (string | number)[]): string {
  const shown = items.slice(0, LIST_LIMIT).map(String);
  const last = items.length > LIST_LIMIT ? `${items.length - LIST_LIMIT} more` : shown.pop();
  return shown.length > 0 ? `${shown.join(', ')} and ${last}` : (last ?? '');
}

export function senderOfFrame({ dir }: Entry): Side {
  return senderOf(dir === 'c2s' ? dir : 's2c');
}

export function otherSide(side: Side): Side {
  return side === 'client' ? 'host' : 'client';
}
