// What is known of each recording that has been kept, and of VS Code's logs.
import { statSync } from 'node:fs';
import { logFilesUnder, storedRecordings, vscodeLogFolders } from '../store/location.js';
import { SqliteLoadError } from '../store/sqlite.js';
import { reasonOf } from '../support/errors.js';
import { openRecording } from './open.js';

export interface Listing {
  path: string;
  /** Absent for our own recordings. */
  source?: 'vscode';
  started?: string;
  protocols?: string[];
  connections?: number;
  entries?: number;
  milliseconds?: number;
  bytes?: number;
  problem?: string;
}

/** Our own recordings first, and the newest of each kind first. */
export async function listRecordings(): Promise<Listing[]> {
  const listings: Listing[] = [];
  for (const path of storedRecordings()) listings.push(await listingOf(path));
  const logs = vscodeLogFolders().map(listingOfLogs);
  return [...listings, ...logs.sort((a, b) => b.started.localeCompare(a.started))];
}

async function listingOf(path: string): Promise<Listing> {
  try {
    const recording = await openRecording(path);
    const connections = recording.connections();
    const { size, mtime } = statSync(path);
    const listing = {
      path,
      started: (recording.startedAt ?? mtime).toISOString(),
      protocols: [...new Set(connections.flatMap(({ protocol }) => protocol ?? []))],
      connections: connections.length,
      entries: recording.length,
      milliseconds: recording.row(recording.length)?.entry.t ?? 0,
      bytes: size,
    };
    recording.close();
    return listing;
  } catch (error) {
    if (error instanceof SqliteLoadError) throw error;
    return { path, problem: reasonOf(error) };
  }
}

/** From the files' sizes and times alone: VS Code keeps up to 500 MB of logs for each run. */
function listingOfLogs(folder: string): Listing & { started: string } {
  const files = logFilesUnder(folder, 0).flatMap((path) => statSync(path, { throwIfNoEntry: false }) ?? []);
  const times = files.map(({ birthtimeMs, mtimeMs }) => Math.min(birthtimeMs || Infinity, mtimeMs));
  return {
    path: folder,
    source: 'vscode',
    started: new Date(Math.min(Date.now(), ...times)).toISOString(),
    protocols: ['ahp'],
    bytes: files.reduce((sum, { size }) => sum + size, 0),
  };
}
