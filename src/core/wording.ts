// Pieces that the messages of all rules share.
import { clip } from '../support/display.js';
import { duration } from '../support/duration.js';
import type { CloseBody } from './entry.js';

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

/** Such as "2s later". A log with no times has 0 between all its entries, and then no time is claimed. */
export function later(milliseconds: number): string {
  return milliseconds > 0 ? `${duration(milliseconds)} later` : 'then';
}

/** Who ended a connection, and why, as a clause. */
export function closeText({ by, code, reason, signal }: CloseBody): string {
  const why = [signal ?? (code !== undefined && `code ${code}`), reason && `"${clip(reason, 120)}"`].filter(Boolean);
  const what =
    by === 'network' ? 'the connection broke' : by ? `the ${by} ended the connection` : 'the connection ended';
  return why.length > 0 ? `${what} (${why.join(', ')})` : what;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
