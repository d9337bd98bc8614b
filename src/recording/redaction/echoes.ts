// Removes later appearances of values that were once seen as credentials.
import { rewriteTokens, tokenText } from '../../support/json-text.js';
import { REDACTED } from './places.js';

/** Shorter values occur by chance, and removing them would shred the recording. */
const SHORTEST_CERTAIN = 4;
const SHORTEST_POSSIBLE = 8;
/** A stream is taken to be spelling out a secret once this many characters agree. */
const STREAM_HEAD = 8;
/** A value such as "terminal" must not turn the protocol's own words into something else. */
const STRUCTURAL_KEYS = new Set<unknown>([
  'jsonrpc',
  'method',
  'type',
  'kind',
  'status',
  'sessionUpdate',
  'stopReason',
  'event',
  'by',
]);

export class KnownSecrets {
  /** Every spelling of every secret. */
  readonly #spellings = new Set<string>();
  readonly #probes = new Set<string>();
  #patterns: { spelling: RegExp; probe: RegExp; heads: RegExp; streamed: string[] } | undefined;

  get isEmpty(): boolean {
    return this.#spellings.size === 0;
  }

  learn(value: string, certain: boolean): void {
    if (value.length < (certain ? SHORTEST_CERTAIN : SHORTEST_POSSIBLE)) return;
    if (this.#spellings.has(value) || value.includes(REDACTED) || REDACTED.includes(value)) return;
    if (/^(true|false|null|none)$/i.test(value)) return;
    const once = JSON.stringify(value).slice(1, -1);
    const inUrl = new URLSearchParams({ v: value }).toString().slice(2);
    for (const spelling of [value, once, JSON.stringify(once).slice(1, -1), inUrl, inUrl.replaceAll('+', '%20')]) {
      this.#spellings.add(spelling);
    }
    // Encoders differ in what they escape, but none touches this part.
    this.#probes.add(value.split(/[^\w.-]+/).reduce((longest, run) => (run.length > longest.length ? run : longest)));
    this.#patterns = undefined;

    const credential = /^(?:bearer|basic|token) +(\S+)$/i.exec(value)?.[1];
    if (credential) this.learn(credential, true);
  }

  removeFromText(text: string): string {
    return this.isEmpty ? text : text.replace(this.#compiled().spelling, REDACTED);
  }

  /** Changes only strings, so the frame stays the JSON that it was. */
  removeFromJson(text: string): string {
    if (this.isEmpty) return text;
    const { probe } = this.#compiled();
    if (!probe.test(text)) return text;
    return rewriteTokens(text, (token, path, isKey) => {
      const value = probe.test(token) ? tokenText(token) : undefined;
      if (value === undefined) return undefined;
      if ((isKey || STRUCTURAL_KEYS.has(path.at(-1))) && /^[A-Za-z_/]{1,24}$|^2\.0$/.test(value)) return undefined;
      const redacted = this.removeFromText(value);
      return redacted === value ? undefined : JSON.stringify(redacted);
    });
  }

  /**
   * Handles a secret that is cut across the pieces of a stream. `carry` is what the previous piece's call returned.
   * Earlier pieces are stored by then, so up to STREAM_HEAD - 1 leading characters can remain.
   */
  removeFromStream(carry: string, piece: string): { piece: string; carry: string } {
    const { spelling, heads, streamed } = this.#compiled();
    const text = carry + piece;
    if (!heads.test(text)) return { piece, carry: text.slice(1 - STREAM_HEAD) };

    let start = carry.length;
    let lastEnd = 0;
    for (const match of text.matchAll(spelling)) {
      lastEnd = match.index + match[0].length;
      if (match.index < carry.length) start = Math.max(start, lastEnd);
    }
    const unfinished = Math.min(text.length, ...streamed.map((secret) => unfinishedAt(text, secret, lastEnd)));
    const head = start > carry.length ? REDACTED : '';
    const tail = unfinished < text.length && piece !== '' ? REDACTED : '';
    return {
      piece: head + text.slice(start, Math.max(start, unfinished)) + tail,
      carry: text.slice(Math.max(lastEnd, Math.min(unfinished, text.length + 1 - STREAM_HEAD))),
    };
  }

  #compiled(): { spelling: RegExp; probe: RegExp; heads: RegExp; streamed: string[] } {
    if (this.#patterns) return this.#patterns;
    const spellings = [...this.#spellings].sort((a, b) => b.length - a.length);
    return (this.#patterns = {
      spelling: anyOf(spellings, 'g'),
      probe: anyOf([...this.#probes]),
      heads: anyOf(spellings.map((spelling) => spelling.slice(0, STREAM_HEAD))),
      // Innocent paths and URLs start like secret ones.
      streamed: spellings.filter((spelling) => !/^(\/|\w+:\/\/|bearer )/i.test(spelling)),
    });
  }
}

/** Where `text` ends in the first characters of `secret`, or Infinity. */
function unfinishedAt(text: string, secret: string, from: number): number {
  const head = secret.slice(0, STREAM_HEAD);
  let at = text.indexOf(head, Math.max(from, text.length - secret.length + 1));
  while (at !== -1 && !secret.startsWith(text.slice(at))) at = text.indexOf(head, at + 1);
  return at === -1 ? Infinity : at;
}

function anyOf(texts: readonly string[], flags?: string): RegExp {
  return new RegExp(texts.map((text) => text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')).join('|'), flags);
}
