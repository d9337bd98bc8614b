import { closeSync, openSync, rmSync } from 'node:fs';
import { codeOf, reasonOf, UserError } from './errors.js';

/** Creates a private file for `fill`. It never overwrites one, and leaves none behind if `fill` fails. */
export async function writeNewFile(path: string, fill: () => Promise<void>): Promise<void> {
  try {
    closeSync(openSync(path, 'wx', 0o600));
  } catch (error) {
    throw new UserError(`cannot write ${path}: ${reasonOf(error)}`);
  }
  try {
    await fill();
  } catch (error) {
    for (const suffix of ['', '-wal', '-shm']) rmSync(path + suffix, { force: true });
    throw error instanceof UserError || !codeOf(error)
      ? error
      : new UserError(`cannot write ${path}: ${reasonOf(error)}`);
  }
}
