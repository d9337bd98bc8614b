// Where recordings live when the user names no file.
import { existsSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import envPaths from 'env-paths';
import { reasonOf, UserError } from '../support/errors.js';

const EXTENSION = '.tape';

export function recordingsFolder(): string {
  return process.env.AGENT_TAPE_HOME || envPaths('agent-tape', { suffix: '' }).log;
}

/** A name that no other process picks. */
export function newRecordingPath(label?: string): string {
  const folder = recordingsFolder();
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new UserError(`cannot write ${folder}: ${reasonOf(error)}`);
  }
  const time = new Date().toISOString().slice(0, 19).replaceAll(':', '');
  return join(folder, `${[time, process.pid, label].filter(Boolean).join('-')}${EXTENSION}`);
}

/** The most recently written first. */
export function storedRecordings(): string[] {
  const folder = recordingsFolder();
  if (!existsSync(folder)) return [];
  return readdirSync(folder)
    .filter((name) => name.endsWith(EXTENSION))
    .map((name) => join(folder, name))
    .map((path) => ({ path, time: Math.max(modifiedAt(path), modifiedAt(`${path}-wal`)) }))
    .sort((a, b) => b.time - a.time)
    .map(({ path }) => path);
}

export function newestRecording(): string {
  const [newest] = storedRecordings();
  if (!newest) throw new UserError(`no recordings in ${recordingsFolder()}: name a file, or make one with "record"`);
  return newest;
}

function modifiedAt(path: string): number {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats?.size ? stats.mtimeMs : 0;
}
