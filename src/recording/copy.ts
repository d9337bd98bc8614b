import { writeNewFile } from '../support/new-file.js';
import { closeAfterWriting, openForWriting } from './database.js';
import { inBatches } from './formats/tracks.js';
import type { Recording } from './recording.js';
import { RecordingWriter } from './writer.js';

const LOCK_WAIT_MS = 1000;

/** Keeps a temporary recording as a new file. */
export function saveCopy(recording: Recording, path: string): Promise<void> {
  return writeNewFile(path, async () => {
    const db = openForWriting(path, LOCK_WAIT_MS);
    try {
      const writer = new RecordingWriter(db);
      for (const batch of inBatches(recording.entries())) writer.append(batch);
    } finally {
      closeAfterWriting(db);
    }
  });
}
