// A JSON message that comes in pieces, some of which are stored before the rest is seen.
//
// Until its last piece, the new pieces are searched behind a short text that puts them in the same place in the JSON.
// With the last piece the whole message is searched once. Either way the stored pieces must still add up to JSON: a credential
// leaves one mark however many pieces it crosses, and an escape that is cut in two is kept whole or removed whole.
import { DEPTH_LIMIT } from '../../core/message.js';
import { rewriteTokens, unfinishedEscape, type JsonPath } from '../../support/json-text.js';
import { merged, type SecretSpan } from './spans.js';
import { distribute, type PendingPiece, type SpanSink } from './streams.js';

/** This is enough to reach back from a value to the name or the flag before it. */
const CONTEXT_TOKENS = 7;
const CONTEXT_TOKEN_CHARS = 4096;

export class SplitMessage {
  #earlier = '';
  /** The end of the earlier text, behind brackets and keys that put it in the same place. */
  #context = '';
  #new = '';
  #parts: PendingPiece[] = [];
  #endedInSecret = false;
  #isWhole = false;

  /** The text to search. */
  get text(): string {
    return (this.#isWhole ? this.#earlier : this.#context) + this.#new;
  }

  add(piece: string, isLast: boolean, receive: SpanSink): void {
    this.#new += piece;
    this.#parts.push({ length: piece.length, receive });
    this.#isWhole = isLast;
  }

  /** A copy, as the last batch left it. */
  fork(): SplitMessage {
    const copy = new SplitMessage();
    copy.#earlier = this.#earlier;
    copy.#context = this.#context;
    copy.#endedInSecret = this.#endedInSecret;
    return copy;
  }

  /** Hands the spans of `text` to the new pieces. */
  finish(found: readonly SecretSpan[]): void {
    const { text } = this;
    const offset = text.length - this.#new.length;
    const cut = unfinishedEscape(this.#context);
    const escapeStart = offset - cut.length;
    const afterEscape = cut === '' ? offset : escapeStart + (text[escapeStart + 1] === 'u' ? 6 : 2);
    const wholeEnd = text.length - unfinishedEscape(text).length;

    const spans = found.flatMap((span): SecretSpan[] => {
      const end = span.end >= wholeEnd ? text.length : span.end;
      const start = this.#endedInSecret ? span.start : Math.max(span.start, afterEscape);
      return start < end ? [{ ...span, start, end }] : [];
    });
    if (this.#endedInSecret) spans.push({ start: offset - 1, end: Math.min(afterEscape, text.length) });
    const sorted = merged(spans);
    distribute(sorted, this.#parts, offset, true);
    if (this.#isWhole) return;

    this.#endedInSecret = sorted.at(-1)?.end === text.length;
    this.#earlier += this.#new;
    this.#context = contextOf(text);
    this.#new = '';
    this.#parts = [];
  }
}

function contextOf(text: string): string {
  const tokens: { start: number; end: number; path: JsonPath; isKey: boolean }[] = [];
  rewriteTokens(text, (token, path, isKey, start) => {
    const count = tokens.push({ start, end: start + token.length, path: path.slice(-DEPTH_LIMIT), isKey });
    if (count > CONTEXT_TOKENS) tokens.shift();
    return undefined;
  });
  const [first] = tokens;
  if (!first) return text.slice(-CONTEXT_TOKEN_CHARS);
  const opening = first.path.map((place, level) => {
    if (typeof place === 'number') return '[';
    return first.isKey && level === first.path.length - 1 ? '{' : `{${JSON.stringify(place.slice(0, 100))}:`;
  });
  const rest = tokens.map(
    ({ start, end }, index) => shortened(text.slice(start, end)) + text.slice(end, tokens[index + 1]?.start),
  );
  return opening.join('') + rest.join('');
}

/** A long string keeps its end, from a point that is not inside an escape. */
function shortened(token: string): string {
  if (token.length <= CONTEXT_TOKEN_CHARS || !token.startsWith('"')) return token;
  const tail = token.slice(-CONTEXT_TOKEN_CHARS);
  const start = tail.search(/[^\\"]/);
  return start === -1 ? token : `"${tail.slice(start)}`;
}
