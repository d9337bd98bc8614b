// Stretches of a text that are to be removed. Every search gives spans, so that what is found in a nested or joined
// text can be carried back to the frame, whose other characters stay exactly as they were.
import { REDACTED } from '../../core/entry.js';

export interface SecretSpan {
  start: number;
  end: number;
  /** The replacement, if it is not REDACTED. */
  text?: string;
  /** The span is base64 for these bytes, one to a character, and only `spans` are removed from them. */
  encoded?: { bytes: string; spans: SecretSpan[] };
}

/** Is called with each value that is removed. `certain` is false for one that only sits where secrets can, such as an env value. */
export type OnSecret = (value: string, certain: boolean) => void;

/** Marks `value`, which lies at `start` in the text, for removal. */
export type Hide = (start: number, value: string) => void;

const BASE64_KEYS = 'data|blob|chunk|contents?|bytes|body|ase64';
const BASE64_KEY = new RegExp(`(${BASE64_KEYS})$`);
const BASE64 = /^[A-Za-z\d+/]+={0,2}$/;
const SHORTEST_BASE64 = 8;

/** Any JSON text with a member that `inBase64` reads has this in it. */
export const BASE64_HINT = new RegExp(
  `(?:${BASE64_KEYS})\\\\*"\\s*:\\s*\\\\*"(?:[A-Za-z\\d+/]{16}|[A-Za-z\\d+/=]{${SHORTEST_BASE64},16}\\\\*")`,
);

export function without(text: string, spans: readonly SecretSpan[]): string {
  let output = '';
  let copied = 0;
  for (const { start, end, text: replacement, encoded } of merged(spans)) {
    output += text.slice(copied, start);
    output += replacement ?? (encoded ? btoa(without(encoded.bytes, encoded.spans)) : REDACTED);
    copied = end;
  }
  return output + text.slice(copied);
}

/** Sorts the spans, and joins those that overlap. */
export function merged(spans: readonly SecretSpan[]): SecretSpan[] {
  const result: SecretSpan[] = [];
  for (const span of spans.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    const last = result.at(-1);
    if (!last || span.start >= last.end) result.push({ ...span });
    else {
      last.end = Math.max(last.end, span.end);
      if (!last.encoded) continue;
      // Encoding the bytes again would bring back what another search removed from the base64 itself.
      if (!span.encoded) Object.assign(last, { encoded: undefined, text: span.text });
      else last.encoded = { bytes: last.encoded.bytes, spans: [...last.encoded.spans, ...span.encoded.spans] };
    }
  }
  return result;
}

/** Adds `spans`, which count from `offset`, to `into`. */
export function addShifted(into: SecretSpan[], spans: readonly SecretSpan[], offset: number): void {
  for (const span of spans) into.push({ ...span, start: span.start + offset, end: span.end + offset });
}

/** Spans of a JSON string's `value`, as spans of the `token` that spells it. */
export function inToken(token: string, value: string, spans: readonly SecretSpan[]): SecretSpan[] {
  // A string that cannot be read is its own value, escapes included.
  const isLiteral = value.length === token.length - 1 || !token.includes('\\');
  let [read, at] = [0, 1];
  const placeOf = (offset: number): number => {
    if (isLiteral) return offset + 1;
    for (; read < offset; read++) at += token[at] !== '\\' ? 1 : token[at + 1] === 'u' ? 6 : 2;
    return at;
  };
  return merged(spans).map((span) => ({
    ...span,
    start: placeOf(span.start),
    end: placeOf(span.end),
    text: span.text && JSON.stringify(span.text).slice(1, -1),
  }));
}

export function isBase64(text: string): boolean {
  return BASE64.test(text);
}

export function bytesIn(base64: string): string {
  return Buffer.from(base64, 'base64').toString('latin1');
}

/** What `find` finds in the bytes of a member that is base64. Nothing for any other member. */
export function inBase64(key: unknown, value: string, find: (bytes: string) => SecretSpan[]): SecretSpan[] {
  if (value.length < SHORTEST_BASE64 || typeof key !== 'string' || !BASE64_KEY.test(key) || !isBase64(value)) return [];
  const bytes = bytesIn(value);
  const spans = find(bytes);
  return spans.length === 0 ? [] : [{ start: 0, end: value.length, encoded: { bytes, spans } }];
}
