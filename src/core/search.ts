// Searches what was said: the text of a frame's strings, however JSON wrote it and wherever a stream was cut.
import { endOfPieces } from '../support/glob.js';
import type { Row } from './step.js';

/** A row's text of one stream, and the end of what that stream said before it. */
export interface Chunk {
  before: string;
  text: string;
  /** The stream spells JSON. */
  isJson: boolean;
}

export type ChunkReader = (row: Row) => readonly Chunk[];

/** JSON in a string of JSON is common, as a tool's input or a piece of a message. */
const ESCAPE_DEPTH = 3;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', b: '\b', f: '\f' };

/** Texts that differ only in case, or in how an accent is encoded, become the same. */
export function searchable(text: string): string {
  return text.toLowerCase().normalize().replaceAll('ς', 'σ');
}

/** Takes one level of JSON's escapes out of a text, which may start and end anywhere. */
export function unescaped(text: string): string {
  return text.replace(/\\(?:u([\da-fA-F]{4})|(["\\/nrtbf]))/g, (_, code: string | undefined, char: string) =>
    code ? String.fromCharCode(parseInt(code, 16)) : (ESCAPES[char] ?? char),
  );
}

/** Finds `phrases` in that order. Where they span chunks, the chunk that completes them matches. */
export function textSearch(phrases: readonly string[], chunksOf?: ChunkReader): (row: Row) => boolean {
  const pieces = phrases.map(searchable);
  const isIn = (text: string, depth = ESCAPE_DEPTH): boolean =>
    endOfPieces(searchable(text), pieces) !== -1 ||
    (depth > 0 && text.includes('\\') && isIn(unescaped(text), depth - 1));

  function completes({ before, text, isJson }: Chunk): boolean {
    if (pieces.length > 1 || isJson) return isIn(before + text) && !isIn(before);
    // A phrase that ended in an earlier chunk has matched there. Decomposed letters take more room than the phrase has.
    const [phrase = ''] = pieces;
    const tail = before.slice(-3 * phrase.length);
    return searchable(tail + text).includes(phrase, searchable(tail).length - phrase.length + 1);
  }
  return (row) =>
    isIn(row.entry.dir ? row.entry.line : JSON.stringify(row.entry)) || (chunksOf?.(row).some(completes) ?? false);
}
