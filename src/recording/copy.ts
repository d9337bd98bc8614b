import { writeNewFile } from '../support/new-file.js';
import { closeAfterWriting, openForWriting } from './database.js';
import type { Recording } from './recording.js';
import { RecordingWriter } from './writer.js';

const LOCK_WAIT_MS = 1000;
const BATCH_ENTRIES = 1000;

/** Keeps a temporary recording as a new file. */
export function saveCopy(recording: Recording, path: string): Promise<void> {
  return writeNewFile(path, async () => {
    const db = openForWriting(path, LOCK_WAIT_MS);
    try {
      const writer = new RecordingWriter(db);
      for (let from = 1; from <= recording.length; from += BATCH_ENTRIES) {
        writer.append([...recording.entries({ from, to: from + BATCH_ENTRIES - 1 })]);
      }
    } finally {
      closeAfterWriting(db);
    }
  });
}
