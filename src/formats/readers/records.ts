// Streams the JSON values of a file, whether they stand one to a line or in one array.
import { createReadStream } from 'node:fs';
import { reasonOf, UserError } from '../../support/errors.js';
import { parseJson } from '../../support/json.js';
import { FRAME_LIMIT_BYTES } from '../../support/limits.js';
import { LineSplitter } from '../../support/lines.js';

/** The largest frame with every character escaped, and room for the keys around it. */
export const LINE_LIMIT_BYTES = 2 * FRAME_LIMIT_BYTES + 1024 * 1024;

export interface FileRecord {
  value: unknown;
  text: string;
  path: string;
  /** Where it starts, from 1. */
  line: number;
}

/** Hears how an import goes. */
export interface ReadWatcher {
  read(bytes: number): void;
  /** Something that the user should know, and that does not stop the import. */
  note(text: string): void;
}

interface Piece {
  bytes: Buffer;
  line: number;
  /** The file ended before it did. */
  isOpen?: boolean;
}

interface Splitter {
  readonly heldBytes: number;
  readonly line: number;
  push(chunk: Buffer): Piece[];
  end(): Piece[];
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** It never quotes the line, which may hold a credential. */
export function badLine({ path, line }: Pick<FileRecord, 'path' | 'line'>, problem: string): UserError {
  return new UserError(`${path}, line ${line}: ${problem}`);
}

/** Yields batches, none of them empty. It reads the file once, so a pipe will do. */
export async function* readRecords(path: string, watcher: ReadWatcher): AsyncGenerator<FileRecord[]> {
  let splitter: Splitter = new Lines();
  let hasStarted = false;
  let hasRecords = false;

  function recordsOf({ bytes, line, isOpen }: Piece): FileRecord[] {
    const text = textOf(bytes);
    if (text === '') return [];
    const value = text === undefined ? undefined : parseJson(text);
    if (value !== undefined) {
      hasRecords = true;
      return [{ value, text: text!, path, line }];
    }
    const problem = text === undefined ? 'not UTF-8' : 'not JSON';
    if (!hasRecords) throw new UserError(`${path} is not a recording: line ${line} is ${problem}`);
    if (!isOpen) throw badLine({ path, line }, `this is ${problem}`);
    watcher.note(`${path}, line ${line}: the file ends inside this entry, which is left out`);
    return [];
  }

  function* batchOf(pieces: readonly Piece[]): Generator<FileRecord[]> {
    const records: FileRecord[] = [];
    try {
      for (const piece of pieces) records.push(...recordsOf(piece));
    } finally {
      // What precedes a bad line goes out first, since it can explain that line: it may name a newer format.
      if (records.length > 0) yield records;
    }
  }

  for await (const chunk of chunksOf(path)) {
    watcher.read(chunk.length);
    const first: string | undefined = hasStarted ? undefined : /\S/.exec(chunk.toString())?.[0];
    if (first === '[') splitter = new ArrayItems(splitter.line);
    hasStarted ||= first !== undefined;
    yield* batchOf(splitter.push(chunk));
    if (splitter.heldBytes > LINE_LIMIT_BYTES) {
      throw badLine({ path, line: splitter.line }, `it is longer than ${LINE_LIMIT_BYTES / 1024 / 1024} MiB`);
    }
  }
  yield* batchOf(splitter.end());
}

async function* chunksOf(path: string): AsyncGenerator<Buffer> {
  try {
    yield* createReadStream(path) as AsyncIterable<Buffer>;
  } catch (error) {
    throw new UserError(`cannot read ${path}: ${reasonOf(error)}`);
  }
}

function textOf(bytes: Buffer): string | undefined {
  try {
    return utf8.decode(bytes).trim();
  } catch {
    return undefined;
  }
}

class Lines implements Splitter {
  line = 1;
  readonly #splitter = new LineSplitter();

  get heldBytes(): number {
    return this.#splitter.heldBytes;
  }

  push(chunk: Buffer): Piece[] {
    return this.#splitter.push(chunk).map((bytes) => ({ bytes, line: this.line++ }));
  }

  end(): Piece[] {
    const bytes = this.#splitter.end();
    return bytes ? [{ bytes, line: this.line, isOpen: true }] : [];
  }
}

const [NEWLINE, SPACE, QUOTE, COMMA, BACKSLASH, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] =
  Buffer.from('\n ",\\[]{}');

/** Cuts at the commas of the outermost array. Whatever follows that array is one more item. */
class ArrayItems implements Splitter {
  heldBytes = 0;
  #held: Buffer[] = [];
  #depth = 0;
  #inString = false;
  #isEscaped = false;
  #currentLine: number;
  #itemLine: number | undefined;

  constructor(line: number) {
    this.#currentLine = line;
  }

  get line(): number {
    return this.#itemLine ?? this.#currentLine;
  }

  push(chunk: Buffer): Piece[] {
    const pieces: Piece[] = [];
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      if (!this.#separates(chunk[at]!)) continue;
      pieces.push(this.#release(chunk.subarray(start, at)));
      start = at + 1;
    }
    this.#held.push(chunk.subarray(start));
    this.heldBytes += chunk.length - start;
    return pieces;
  }

  end(): Piece[] {
    // With a bracket at the start of a line, the array did end: the item has lost a brace, and was not cut short.
    const piece = this.#release(Buffer.alloc(0));
    return [{ ...piece, isOpen: this.#depth > 0 && !piece.bytes.includes('\n]') }];
  }

  #separates(byte: number): boolean {
    if (byte === NEWLINE) this.#currentLine++;
    if (this.#inString) {
      this.#inString = this.#isEscaped || byte !== QUOTE;
      this.#isEscaped = !this.#isEscaped && byte === BACKSLASH;
      // No JSON string has a line break. Without this, a lost quote would pass for a file that was cut short.
      return byte === NEWLINE;
    }
    const depth = this.#depth;
    if (byte === OPEN_LIST || byte === OPEN_OBJECT) this.#depth++;
    else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) this.#depth--;
    else if (byte === QUOTE) this.#inString = true;
    if (depth === 0 ? byte === OPEN_LIST : depth === 1 && (byte === COMMA || byte === CLOSE_LIST)) return true;
    if (byte > SPACE!) this.#itemLine ??= this.#currentLine;
    return false;
  }

  #release(tail: Buffer): Piece {
    const piece = { bytes: Buffer.concat([...this.#held, tail]), line: this.line };
    this.#held = [];
    this.heldBytes = 0;
    this.#itemLine = undefined;
    return piece;
  }
}
