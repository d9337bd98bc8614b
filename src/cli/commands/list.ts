import { statSync } from 'node:fs';
import { openRecording } from '../../formats/open.js';
import { logFilesUnder, recordingsFolder, storedRecordings, vscodeLogFolders } from '../../store/location.js';
import { SqliteLoadError } from '../../store/sqlite.js';
import { safeJson, safeLine } from '../../support/display.js';
import { duration } from '../../support/duration.js';
import { reasonOf } from '../../support/errors.js';
import { printLines, table, tell } from '../output.js';

interface Listing {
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

export async function run(options: { json?: boolean }): Promise<void> {
  const listings: Listing[] = [];
  for (const path of storedRecordings()) listings.push(await listingOf(path));
  listings.push(
    ...vscodeLogFolders()
      .map(listingOfLogs)
      .sort((a, b) => b.started.localeCompare(a.started)),
  );
  if (options.json) return printLines([safeJson(listings, 2)]);
  if (listings.length === 0) return tell(`no recordings in ${recordingsFolder()}`);
  const rows = listings.map(({ path, started, protocols, connections, entries, milliseconds, problem }) =>
    [
      started ? new Date(started).toLocaleString('sv') : '',
      protocols?.join('+') ?? 'unreadable',
      String(connections ?? ''),
      String(entries ?? ''),
      milliseconds === undefined ? '' : duration(milliseconds),
      problem ?? path,
    ].map(safeLine),
  );
  await printLines(table([['STARTED', 'PROTOCOL', 'CONNECTIONS', 'ENTRIES', 'LENGTH', 'FILE'], ...rows]));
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
