// Lets the user change a text in their own editor.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { shellWord } from '../support/display.js';
import { reasonOf, UserError } from '../support/errors.js';

/** The editor has the terminal until it ends. Its file is in a private folder, which goes with all that the editor put there. */
export async function editText(text: string): Promise<string> {
  const isWindows = process.platform === 'win32';
  const editor = process.env.VISUAL || process.env.EDITOR || (isWindows ? 'notepad' : 'vi');
  let folder: string | undefined;
  try {
    folder = mkdtempSync(join(tmpdir(), 'agent-tape-edit-'));
    const file = join(folder, 'frame.json');
    writeFileSync(file, text, { mode: 0o600 });
    // The variable may hold arguments, as in "code --wait".
    const child = spawn(`${editor} ${isWindows ? `"${file}"` : shellWord(file)}`, { shell: true, stdio: 'inherit' });
    const [status, signal] = (await once(child, 'close')) as [number | null, string | null];
    if (status !== 0) throw new Error(`"${editor}" ended with ${signal ?? `status ${status}`}`);
    return readFileSync(file, 'utf8');
  } catch (error) {
    throw new UserError(`The frame is not changed: ${reasonOf(error)}.`);
  } finally {
    if (folder) rmSync(folder, { recursive: true, force: true });
  }
}
