import { renameSync, rmSync } from 'node:fs';
import { closeAfterWriting, openForWriting } from '../../recording/database.js';
import { importInto } from '../../recording/import.js';
import { Recording } from '../../recording/recording.js';
import { count } from '../../support/display.js';
import { terminalWatcher } from '../open.js';
import { writeNewFile } from '../../support/new-file.js';
import { tell } from '../output.js';

const LOCK_WAIT_MS = 1000;
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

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
      await writeNewFile(partial, async () => {
        entries = await store(paths, partial);
        renameSync(partial, output);
      });
    } finally {
      for (const signal of STOP_SIGNALS) process.off(signal, abandon);
    }
  });
  tell(`${count(entries, 'entry', 'entries')} in ${output}`);
}

async function store(paths: string[], path: string): Promise<number> {
  const db = openForWriting(path, LOCK_WAIT_MS);
  try {
    await importInto(db, paths, terminalWatcher());
    return new Recording(db, path).length;
  } finally {
    closeAfterWriting(db);
  }
}
