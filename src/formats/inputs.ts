// Recognises each input by its content, and opens it as a stream of entries.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Draft } from '../core/entry.js';
import { isSqliteFile, openForReading } from '../store/database.js';
import { logFilesUnder } from '../store/location.js';
import { Recording } from '../store/recording.js';
import { reasonOf, UserError } from '../support/errors.js';
import { isPartialPath } from '../support/new-file.js';
import { isPlainMessage, readPlain } from './readers/plain.js';
import { readRecords, type FileRecord, type ReadWatcher } from './readers/records.js';
import { isVscodeLogLine, readVscodeLogs, startOfLogs, type LogFile } from './readers/vscode.js';
import { isZedMessage, readZedMessage } from './readers/zed.js';
import { isTextEntry, readTextEntry } from './text.js';

/** Entries that share a clock and a set of connection numbers. */
export interface Input {
  /** When `t` was zero, in milliseconds since 1970, if the input says. */
  startedAt: number | undefined;
  batches: AsyncIterable<Draft[]>;
}

const BATCH_ENTRIES = 1000;
const BATCH_CHARS = 1024 * 1024;

/** Opens inputs, and closes all of them when one turns out to be bad. */
export class Inputs {
  /** Of the files opened so far. */
  bytes = 0;
  readonly #watcher: ReadWatcher;
  readonly #closers: (() => unknown)[] = [];

  constructor(watcher: ReadWatcher) {
    this.#watcher = watcher;
  }

  /** In the order given. All of VS Code's logs make one track, because a client's connections span files. */
  async open(paths: readonly string[]): Promise<Input[]> {
    const tracks: Input[] = [];
    const logs = new Map<string, LogFile>();
    let placeOfLogs: number | undefined;
    for (const path of paths) {
      for (const input of kindOf(path) === 'folder' ? await this.#openFolder(path) : [await this.#openFile(path)]) {
        if ('batches' in input) {
          tracks.push(input);
        } else {
          placeOfLogs ??= tracks.length;
          logs.set(resolve(input.path), input);
        }
      }
    }
    if (placeOfLogs === undefined) return tracks;
    const files = [...logs.values()];
    return tracks.toSpliced(placeOfLogs, 0, { startedAt: startOfLogs(files), batches: readVscodeLogs(files) });
  }

  async close(): Promise<void> {
    for (const close of this.#closers.splice(0)) await close();
  }

  async #openFolder(folder: string): Promise<LogFile[]> {
    const logs: LogFile[] = [];
    for (const path of logFilesUnder(folder)) {
      const file = await this.#openRecords(path);
      if (file && isVscodeLogLine(file.first.value)) logs.push(file);
    }
    if (logs.length === 0) throw new UserError(`${folder} is a folder with none of VS Code's AHP logs in it`);
    return logs;
  }

  async #openFile(path: string): Promise<Input | LogFile> {
    if (kindOf(path) === 'stored') return this.#openStored(path);
    const file = await this.#openRecords(path);
    if (!file) throw new UserError(`${path} is not a recording: it is empty`);
    const { first, records } = file;
    if (isVscodeLogLine(first.value)) return file;
    if (isZedMessage(first.value)) return { startedAt: undefined, batches: readEach(records, readZedMessage) };
    if (isTextEntry(first.value)) {
      return { startedAt: startOf(readTextEntry(first)[0]), batches: readEach(records, readTextEntry) };
    }
    if (isPlainMessage(first)) return { startedAt: undefined, batches: readPlain(records, this.#watcher) };
    throw new UserError(`${path} is not a recording: line ${first.line} is JSON, but of no format that we read`);
  }

  async #openRecords(path: string): Promise<LogFile | undefined> {
    const rest = readRecords(path, this.#watcher);
    this.#closers.push(() => rest.return(undefined));
    const head = await rest.next();
    if (head.done) return undefined;
    this.bytes += statSync(path).size;
    async function* records(): AsyncGenerator<FileRecord[]> {
      yield head.value as FileRecord[];
      yield* rest;
    }
    return { path, first: head.value[0]!, records: records() };
  }

  #openStored(path: string): Input {
    const recording = new Recording(openForReading(path), path);
    this.#closers.push(() => recording.close());
    const { size } = statSync(path);
    this.bytes += size;
    const bytesPerEntry = size / recording.length;
    return {
      startedAt: recording.startedAt?.getTime() ?? startOf(recording.row(1)?.entry),
      batches: readStored(recording, (entries) => this.#watcher.read(entries * bytesPerEntry)),
    };
  }
}

export function kindOf(path: string): 'folder' | 'stored' | 'text' {
  if (isPartialPath(path)) throw new UserError(`${path} is an unfinished file, from a write that was interrupted`);
  try {
    const stats = statSync(path);
    return stats.isDirectory() ? 'folder' : stats.isFile() && isSqliteFile(path) ? 'stored' : 'text';
  } catch (error) {
    throw new UserError(`cannot read ${path}: ${reasonOf(error)}`);
  }
}

function startOf(first: Draft | undefined): number | undefined {
  return first?.event === 'open' && first.at !== undefined ? Date.parse(first.at) - first.t : undefined;
}

async function* readEach(
  batches: AsyncIterable<FileRecord[]>,
  read: (record: FileRecord) => Draft[],
): AsyncGenerator<Draft[]> {
  for await (const records of batches) yield records.flatMap(read);
}

async function* readStored(recording: Recording, onRead: (entries: number) => void): AsyncGenerator<Draft[]> {
  for (const batch of inBatches(recording.entries())) {
    onRead(batch.length);
    yield batch;
  }
}

/** Entries without their numbers, a few at a time. */
export function* inBatches(entries: Iterable<Draft & { n?: number }>): Generator<Draft[]> {
  let batch: Draft[] = [];
  let chars = 0;
  for (const { n: _number, ...draft } of entries) {
    chars += draft.dir ? draft.line.length : 0;
    if (batch.push(draft) < BATCH_ENTRIES && chars < BATCH_CHARS) continue;
    yield batch;
    [batch, chars] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}
