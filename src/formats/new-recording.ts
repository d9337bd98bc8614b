// Makes a new recording file in one go.
import { openNew, shrinkIfSmall, type Database } from '../store/database.js';
import type { Recording } from '../store/recording.js';
import { RecordingWriter } from '../store/writer.js';
import { writeNewFile } from '../support/new-file.js';
import { inBatches } from './inputs.js';

export function writeNewRecording(path: string, fill: (db: Database) => Promise<void>): Promise<void> {
  return writeNewFile(path, async (partial) => {
    const db = openNew(partial);
    try {
      await fill(db);
      shrinkIfSmall(db);
    } finally {
      db.close();
    }
  });
}

/** Keeps a temporary recording. */
export function saveCopy(recording: Recording, path: string): Promise<void> {
  return writeNewRecording(path, async (db) => {
    const writer = new RecordingWriter(db);
    for (const batch of inBatches(recording.entries())) writer.append(batch);
  });
}
