// Which files of a folder may be recordings.
import { resolve } from 'node:path';
import { UserError } from '../support/errors.js';
import { isVscodeLog, kindOf } from './inputs.js';
import { filesUnder, logFilesUnder } from './log-files.js';

export interface FoundFile {
  path: string;
  /** It was only found in a folder, and may be something else. */
  isGuess: boolean;
}

const LOG_NAME = /\.(tape|jsonl|ndjson|json|log|txt|md)(\.gz)?$/i;
const RECORDING_NAME = /\.(tape|jsonl|ndjson)(\.gz)?$/i;

/** Each once. All of VS Code's logs in a folder make one recording, which the folder stands for. */
export async function recordingsAmong(paths: readonly string[]): Promise<FoundFile[]> {
  const found = new Map<string, FoundFile>();
  for (const path of paths) {
    for (const file of isFolder(path) ? await recordingsIn(path) : [{ path, isGuess: false }])
      if (!file.isGuess || !found.has(resolve(file.path))) found.set(resolve(file.path), file);
  }
  return [...found.values()];
}

async function recordingsIn(folder: string): Promise<FoundFile[]> {
  const vscodeLogs = new Set<string>();
  for (const path of logFilesUnder(folder)) if (await isVscodeLog(path).catch(() => false)) vscodeLogs.add(path);
  // VS Code keeps many other logs beside them, which have no traffic.
  const others = filesUnder(folder, vscodeLogs.size > 0 ? RECORDING_NAME : LOG_NAME).filter(
    (path) => !vscodeLogs.has(path),
  );
  const files = others.map((path) => ({ path, isGuess: true }));
  if (vscodeLogs.size > 0) return [{ path: folder, isGuess: false }, ...files];
  if (files.length === 0)
    throw new UserError(`${folder} is a folder with no recordings and none of VS Code's AHP logs in it`);
  return files;
}

/** What is wrong with a path is said when it is opened. */
function isFolder(path: string): boolean {
  try {
    return kindOf(path) === 'folder';
  } catch {
    return false;
  }
}
