import { isEdited, isLost, type Entry } from '../../core/entry.js';
import { Step, type Facts, type Role, type Row } from '../../core/step.js';
import { describeRow } from '../describe.js';

/** Tells each entry's role during a scan. */
export class RoleReader {
  /** Most of a long recording is chunks that look like the one before, and those need no parsing. */
  #lastChunk: Facts | undefined;

  roleOf(row: Row | Step): Role | undefined {
    const { facts } = row;
    const last = this.#lastChunk;
    if (last && last.type === facts.type && last.method === facts.method && last.kind === facts.kind) return 'chunk';
    const role = row instanceof Step ? row.role : describeRow(row).role;
    if (role === 'chunk') this.#lastChunk = facts;
    return role;
  }
}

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
