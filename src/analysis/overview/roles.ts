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
