// Where recordings live when the user names no file.
import { existsSync, mkdirSync, readdirSync, realpathSync, statSync, type Stats } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import envPaths from 'env-paths';
import { cannotWrite, codeOf, UserError } from '../support/errors.js';

const EXTENSION = '.tape';

export function recordingsFolder(): string {
  return process.env.AGENT_TAPE_HOME || envPaths('agent-tape', { suffix: '' }).log;
}

/** A name that no other process picks. */
export function newRecordingPath(label?: string): string {
  const folder = recordingsFolder();
  makeFolder(folder);
  const time = new Date().toISOString().slice(0, 19).replaceAll(':', '');
  return join(folder, `${[time, process.pid, label].filter(Boolean).join('-')}${EXTENSION}`);
}

/** Makes a private folder and its parents. Node's `recursive` loops for ever where a parent takes no children, as in /proc. */
export function makeFolder(folder: string): void {
  if (existsSync(folder)) return;
  if (dirname(folder) !== folder) makeFolder(dirname(folder));
  try {
    mkdirSync(folder, { mode: 0o700 });
  } catch (error) {
    // Another recorder may be starting at the same moment.
    if (codeOf(error) !== 'EEXIST') throw cannotWrite(folder, error);
  }
}

export interface StoredFile {
  name: string;
  path: string;
  /** With its write-ahead log. */
  bytes: number;
  modifiedAt: number;
  /** It changes whenever the content may have. */
  stamp: string;
}

/** The most recently written first. */
export function storedFiles(): StoredFile[] {
  const folder = recordingsFolder();
  if (!existsSync(folder)) return [];
  const names = new Set(readdirSync(folder));
  // `join` for each of thousands of names would take a good part of a list's time.
  const prefix = join(folder, sep);
  return [...names]
    .filter((name) => name.endsWith(EXTENSION))
    .map((name) => storedFile(name, prefix + name, names.has(`${name}-wal`) ? ['', '-wal'] : ['']))
    .sort((a, b) => b.modifiedAt - a.modifiedAt);
}

/** A recording anywhere. Its name is its whole path. */
export function storedFileAt(path: string): StoredFile {
  // SQLite puts the write-ahead log beside the file that a link leads to.
  const real = realpathSync(path);
  return storedFile(real, real, ['', '-wal']);
}

function storedFile(name: string, path: string, suffixes: readonly string[]): StoredFile {
  const file = { name, path, bytes: 0, modifiedAt: 0, stamp: '' };
  for (const suffix of suffixes) {
    const stats = statsOf(path + suffix);
    if (!stats?.size || !stats.isFile()) continue;
    file.bytes += stats.size;
    file.modifiedAt = Math.max(file.modifiedAt, stats.mtimeMs);
    file.stamp += `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs};`;
  }
  return file;
}

export function newestRecording(): string {
  const newest = storedFiles()[0]?.path;
  if (!newest) throw new UserError(`no recordings in ${recordingsFolder()}: name a file, or make one with "record"`);
  return newest;
}

/** None for a file that has gone, or a link that leads nowhere. */
function statsOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}
