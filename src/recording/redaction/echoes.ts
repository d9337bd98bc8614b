// Removes later appearances of values that were once seen as credentials.
import { rewriteTokens, tokenText } from '../../support/json-text.js';
import { anyOf } from '../../support/patterns.js';
import { REDACTED } from './places.js';

/** Shorter values occur by chance, and removing them would shred the recording. */
const SHORTEST_CERTAIN = 4;
const SHORTEST_POSSIBLE = 8;
/** A plain word, such as "test" or "selected", needs more letters than that to be taken for a secret. */
const WORD = /^[A-Za-z][a-z]*$|^[A-Z]+$/;
const SHORTEST_CERTAIN_WORD = 6;
const SHORTEST_POSSIBLE_WORD = 13;
/** It could be part of a longer word or number, so it counts only where it stands alone. */
const EVERYDAY_SHAPE = /^([A-Za-z_-]{1,15}|\d{1,9})$/;
/** A stream is taken to be spelling out a secret once this many characters agree. */
const STREAM_HEAD = 8;
/** A longer value is remembered in parts, since a pattern has a size limit. */
const LONGEST_PART = 1000;
const MOST_PARTS = 64;
const SHORTEST_LINE = 16;
/** Past this the oldest are forgotten, the merely possible ones first, so that the cost per frame stays bounded. */
const MOST_SECRETS = 1000;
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
  'outcome',
  'state',
]);

export class KnownSecrets {
  /** Each with whether it is certain, oldest first. */
  readonly #secrets = new Map<string, boolean>();
  #patterns: { spelling: RegExp; probe: RegExp; heads: RegExp; streamed: string[] } | undefined;

  get isEmpty(): boolean {
    return this.#secrets.size === 0;
  }

  learn(value: string, certain: boolean): void {
    if (certain && this.#secrets.has(value)) this.#secrets.set(value, true);
    for (const part of partsOf(value)) this.#remember(part, certain);
    // A key of several lines reaches stderr a line at a time.
    const lines = certain && value.includes('\n') ? value.split(/\r?\n/, MOST_PARTS) : [];
    for (const line of lines) if (line.length >= SHORTEST_LINE) this.learn(line, true);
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
      if ((isKey || STRUCTURAL_KEYS.has(path.at(-1))) && /^[A-Za-z_/]{1,64}$|^2\.0$/.test(value)) return undefined;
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

  #remember(value: string, certain: boolean): void {
    if (value.length < (certain ? SHORTEST_CERTAIN : SHORTEST_POSSIBLE) || this.#secrets.has(value)) return;
    if (WORD.test(value) && value.length < (certain ? SHORTEST_CERTAIN_WORD : SHORTEST_POSSIBLE_WORD)) return;
    if (value.includes(REDACTED) || REDACTED.includes(value) || /^(true|false|null|none)$/i.test(value)) return;
    this.#secrets.set(value, certain);
    this.#patterns = undefined;
    if (this.#secrets.size <= MOST_SECRETS) return;
    const oldestFirst = [...this.#secrets];
    this.#secrets.delete((oldestFirst.find(([, isCertain]) => !isCertain) ?? oldestFirst[0]!)[0]);
  }

  #compiled(): { spelling: RegExp; probe: RegExp; heads: RegExp; streamed: string[] } {
    if (this.#patterns) return this.#patterns;
    const secrets = [...this.#secrets.keys()];
    const spellings = [...new Set(secrets.flatMap(spellingsOf))];
    const [anywhere, alone] = [false, true].map((isEveryday) =>
      anyOf(spellings.filter((text) => EVERYDAY_SHAPE.test(text) === isEveryday)),
    );
    // A name such as "analytics-prod" starts like an innocent word, and so do paths and URLs.
    const distinctive = secrets.filter(
      (secret) => (this.#secrets.get(secret) || /\d/.test(secret)) && !/^(\/|\w+:\/\/|bearer )/i.test(secret),
    );
    return (this.#patterns = {
      spelling: new RegExp(
        [anywhere, alone && `(?<![A-Za-z0-9](?<!\\\\.|%\\w\\w))(?:${alone})(?![A-Za-z0-9])`].filter(Boolean).join('|'),
        'g',
      ),
      probe: new RegExp(anyOf(secrets.map(probeOf))),
      heads: new RegExp(anyOf(spellings.map((spelling) => spelling.slice(0, STREAM_HEAD)))),
      streamed: distinctive.flatMap(spellingsOf),
    });
  }
}

/** As it is, inside JSON once and twice, and inside a URL. */
function spellingsOf(value: string): string[] {
  const once = JSON.stringify(value).slice(1, -1);
  const inForm = new URLSearchParams({ v: value }).toString().slice(2);
  // It throws on half a surrogate pair, which the round trip through bytes replaces.
  const inUrl = encodeURIComponent(Buffer.from(value).toString());
  return [value, once, JSON.stringify(once).slice(1, -1), inForm, inUrl];
}

/** Encoders differ in what they escape, but none touches this part. */
function probeOf(value: string): string {
  return value.split(/[^\w.-]+/).reduce((longest, run) => (run.length > longest.length ? run : longest));
}

function partsOf(value: string): string[] {
  const parts: string[] = [];
  for (let at = 0; at < value.length && parts.length < MOST_PARTS; at += LONGEST_PART / 2) {
    if (value.length - at <= LONGEST_PART) return [...parts, value.slice(at)];
    parts.push(value.slice(at, at + LONGEST_PART / 2));
  }
  return parts;
}

/** Where `text` ends in the first characters of `secret`, or Infinity. */
function unfinishedAt(text: string, secret: string, from: number): number {
  const head = secret.slice(0, STREAM_HEAD);
  let at = text.indexOf(head, Math.max(from, text.length - secret.length + 1));
  while (at !== -1 && !secret.startsWith(text.slice(at))) at = text.indexOf(head, at + 1);
  return at === -1 ? Infinity : at;
}
