import { renameSync, rmSync } from 'node:fs';
import { writeNewRecording } from '../../recording/new-recording.js';
import { importInto } from '../../recording/import.js';
import { Recording } from '../../recording/recording.js';
import { count } from '../../support/display.js';
import { terminalWatcher } from '../open.js';
import { writeNewFile } from '../../support/new-file.js';
import { STOP_SIGNALS } from '../live.js';
import { tell } from '../output.js';

export async function run(paths: string[], { output }: { output: string }): Promise<void> {
  // Written under another name, so that even a SIGKILL leaves nothing that passes for the whole recording.
  const partial = `${output}.${process.pid}.partial`;
  let entries = 0;
  function abandon(signal: NodeJS.Signals): void {
    for (const path of [output, partial, `${partial}-wal`, `${partial}-shm`]) rmSync(path, { force: true });
    process.kill(process.pid, signal);
  }

  await writeNewFile(output, async () => {
    for (const signal of STOP_SIGNALS) process.once(signal, abandon);
    try {
      await writeNewRecording(partial, async (db) => {
        await importInto(db, paths, terminalWatcher());
        entries = new Recording(db, output).length;
      });
      renameSync(partial, output);
    } finally {
      for (const signal of STOP_SIGNALS) process.off(signal, abandon);
    }
  });
  tell(`${count(entries, 'entry', 'entries')} in ${output}`);
}
