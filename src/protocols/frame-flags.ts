// What a rule must know about how a frame came to be in the recording.
import type { Entry } from '../core/entry.js';
import { REDACTED } from '../store/redaction/places.js';

export function isInjected(entry: Entry): boolean {
  return entry.dir !== undefined && entry.injected === true;
}

export function isLost(entry: Entry): boolean {
  return entry.dir !== undefined && entry.lost === true;
}

/** In UTF-16 units, before any redaction. */
export function wireLength(entry: Entry): number {
  return entry.dir ? (entry.chars ?? entry.line.length) : 0;
}

/** Such a text may have been anything, so it contradicts nothing. */
export function isRedacted(value: unknown): boolean {
  return typeof value === 'string' && value.includes(REDACTED);
}
