import { statSync } from 'node:fs';
import { reasonOf, UserError } from '../support/errors.js';
import { isSqliteFile, openForReading, openTemporary } from './database.js';
import { importInto } from './import.js';
import { newestRecording } from './location.js';
import { Recording } from './recording.js';

/** Opens a SQLite recording, or any format that `import` reads. With no path, it opens the newest recording. */
export async function openRecording(path: string = newestRecording()): Promise<Recording> {
  if (isStored(path)) return new Recording(openForReading(path), path);
  const db = openTemporary();
  try {
    await importInto(db, [path]);
  } catch (error) {
    db.close();
    throw error;
  }
  return new Recording(db, path);
}

function isStored(path: string): boolean {
  try {
    return statSync(path).isFile() && isSqliteFile(path);
  } catch (error) {
    throw new UserError(`cannot read ${path}: ${reasonOf(error)}`);
  }
}
