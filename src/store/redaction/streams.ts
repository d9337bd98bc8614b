// Text that comes in pieces. The pieces of one batch are searched as one text, behind the end of what came before.
// Earlier batches are stored by then, so only what is found in the new pieces can be removed.
import type { PlacedPiece } from '../../core/parts/sharing.js';
import { LONGEST_PART } from './echoes.js';
import { bytesIn, merged, type SecretSpan } from './spans.js';

/** Takes the spans of one piece's text. */
export type SpanSink = (spans: SecretSpan[]) => void;

export interface PendingPiece {
  length: number;
  receive: SpanSink;
}

/** This is enough to reach back from a value to the name, the flag or the header before it. */
const CONTEXT_CHARS = 160;
/** If an unfinished credential is longer than this, only its start and its end are kept. */
const LONGEST_KEPT = 4 * LONGEST_PART;

export class TextStream {
  /** The text to search: the end of the earlier pieces, and then the new ones. */
  text = '';
  /** Where the new pieces start in the text. */
  #offset = 0;
  #parts: PendingPiece[] = [];
  /** The characters of base64 that an earlier piece left short of a group of four. */
  #openGroup = '';

  add({ text, isBase64 }: Pick<PlacedPiece, 'text' | 'isBase64'>, receive: SpanSink): void {
    if (!isBase64) return this.#append(text, receive);
    const base64 = this.#openGroup + text;
    const bytes = bytesIn(base64).slice(bytesIn(this.#openGroup).length);
    const standsAlone = this.#openGroup === '' && text.length % 4 === 0;
    this.#openGroup = base64.endsWith('=') ? '' : base64.slice(base64.length - (base64.length % 4));
    this.#append(bytes, (spans) => {
      // A piece that shares a group with its neighbour cannot be encoded again, so all its bytes become zero.
      const change = standsAlone ? { encoded: { bytes, spans } } : { text: text.replace(/[^=]/g, 'A') };
      receive([{ start: 0, end: text.length, ...change }]);
    });
  }

  /** Hands the spans of `text` to the new pieces, and keeps what the next batch needs. */
  finish(spans: readonly SecretSpan[]): void {
    const sorted = merged(spans);
    distribute(sorted, this.#parts, this.#offset, false);
    const last = sorted.at(-1);
    const from = last && last.end > this.text.length - CONTEXT_CHARS ? last.start : this.text.length;
    let kept = this.text.slice(Math.max(0, from - CONTEXT_CHARS));
    if (kept.length > LONGEST_KEPT) kept = kept.slice(0, LONGEST_PART) + kept.slice(-2 * LONGEST_PART);
    // A slice would keep the text of the whole batch in memory.
    this.text = Buffer.from(kept, 'utf16le').toString('utf16le');
    this.#offset = kept.length;
    this.#parts = [];
  }

  /** A copy, as the last batch left it. */
  fork(): TextStream {
    const copy = new TextStream();
    copy.text = this.text.slice(0, this.#offset);
    copy.#offset = this.#offset;
    copy.#openGroup = this.#openGroup;
    return copy;
  }

  #append(text: string, receive: SpanSink): void {
    this.text += text;
    this.#parts.push({ length: text.length, receive });
  }
}

/**
 * Gives each part, of those that lie end to end from `offset`, its share of the sorted spans.
 * With `marksOnce`, a span leaves its mark in the first part only, so that the parts add up to what the whole would be.
 */
export function distribute(
  spans: readonly SecretSpan[],
  parts: readonly PendingPiece[],
  offset: number,
  marksOnce: boolean,
): void {
  let [first, start] = [0, offset];
  for (const { length, receive } of parts) {
    const end = start + length;
    while (first < spans.length && spans[first]!.end <= start) first++;
    const own: SecretSpan[] = [];
    for (let at = first; length > 0 && at < spans.length && spans[at]!.start < end; at++) {
      const span = spans[at]!;
      const isRest = span.start < start && (span.encoded !== undefined || span.text !== undefined || marksOnce);
      const clipped = { start: Math.max(span.start, start) - start, end: Math.min(span.end, end) - start };
      own.push({ ...span, ...clipped, ...(isRest && { text: '' }) });
    }
    if (own.length > 0) receive(own);
    start = end;
  }
}
