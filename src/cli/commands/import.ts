import { closeAfterWriting, openForWriting } from '../../recording/database.js';
import { importInto } from '../../recording/import.js';
import { Recording } from '../../recording/recording.js';
import { count } from '../../support/display.js';
import { writeNewFile } from '../new-file.js';
import { tell } from '../output.js';

const LOCK_WAIT_MS = 1000;

export async function run(paths: string[], { output }: { output: string }): Promise<void> {
  await writeNewFile(output, async () => {
    const db = openForWriting(output, LOCK_WAIT_MS);
    try {
      await importInto(db, paths);
      tell(`${count(new Recording(db, output).length, 'entry', 'entries')} in ${output}`);
    } finally {
      closeAfterWriting(db);
    }
  });
}
