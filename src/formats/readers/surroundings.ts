// What the text or the record around a message says of its time, direction and connection.
import { isObject, type JsonObject } from '../../support/json.js';
import { timeInMembers, timeInText, type LogTime } from './times.js';

export interface Surroundings {
  /** Words, of which some may mark the direction. */
  marks: string[];
  time?: LogTime | undefined;
  /** The log's own name for the connection. */
  stream?: string | undefined;
}

export const NO_SURROUNDINGS: Surroundings = { marks: [] };

const MARKED_CHARS = 200;
const WORD =
  /\p{L}+|(?<![\d.:])\d(?![\d.:])|[-=]{0,3}[<>\u2190-\u21ff\u2794-\u27bf\u27f5\u27f6\u2b05-\u2b07«»◀▶]+|\p{Emoji_Presentation}/gu;
/** These go with a direction in most of a log, and still do not mark it. */
const KINDS = /^(request|response|notification|result|error)s?$/i;

/** Pairs of words count too, since `a → b` and `b → a` have the same words. */
export function marksIn(text: string): string[] {
  const words = (text.slice(-MARKED_CHARS).match(WORD) ?? []).filter((word) => !KINDS.test(word));
  return [...words, ...words.slice(1).map((word, index) => `${words[index]} ${word}`)];
}

export function aroundText(text: string): Surroundings {
  return { marks: marksIn(text), time: timeInText(text.slice(0, MARKED_CHARS)) };
}

/** A member such as `meta` counts too, if it holds only scalars. */
export function aroundMembers(record: JsonObject): Surroundings {
  const stream = record.conn ?? record.connection ?? record.connectionId ?? record.connection_id;
  const isName = typeof stream === 'string' || typeof stream === 'number';
  const own: Surroundings = { marks: [], time: timeInMembers(record), stream: isName ? String(stream) : undefined };
  let nested = NO_SURROUNDINGS;
  for (const [key, member] of Object.entries(record)) {
    if (isLabel(key, member)) own.marks.push(...marksIn(`${key} ${String(member)}`));
    else if (isObject(member) && isFlat(member)) nested = within(nested, aroundMembers(member));
  }
  return within(nested, own);
}

export function within(outer: Surroundings, inner: Surroundings): Surroundings {
  return {
    marks: outer.marks.length === 0 ? inner.marks : [...outer.marks.slice(-MARKED_CHARS), ...inner.marks],
    time: inner.time ?? outer.time,
    stream: inner.stream ?? outer.stream,
  };
}

function isLabel(key: string, member: unknown): boolean {
  if (typeof member === 'number') return /^(dir|fd)/i.test(key);
  if (typeof member !== 'string') return typeof member === 'boolean';
  return member.length <= MARKED_CHARS && !/^\d|\{/.test(member) && !/method$/i.test(key);
}

function isFlat(member: JsonObject): boolean {
  return !('jsonrpc' in member) && Object.values(member).every((item) => typeof item !== 'object' || item === null);
}
