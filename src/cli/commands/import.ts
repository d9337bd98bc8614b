import { importInto } from '../../formats/import.js';
import { writeNewRecording } from '../../formats/new-recording.js';
import { Recording } from '../../store/recording.js';
import { count } from '../../support/display.js';
import { loadDescription } from '../description-file.js';
import { terminalWatcher } from '../open.js';
import { tell } from '../output.js';
import { cleanUpOnSignal } from '../signals.js';

export async function run(paths: string[], { output, protocol }: { output: string; protocol?: string }): Promise<void> {
  const description = protocol === undefined ? undefined : loadDescription(protocol);
  let entries = 0;
  cleanUpOnSignal();
  await writeNewRecording(output, async (db) => {
    await importInto(db, paths, terminalWatcher(), description);
    entries = new Recording(db, output).length;
  });
  tell(`${count(entries, 'entry', 'entries')} in ${output}`);
}
