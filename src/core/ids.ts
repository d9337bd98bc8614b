// The live run's ids, folders and times in place of the recorded ones.
import { unescape } from 'node:querystring';
import type { Particulars } from './parts/replay.js';
import { anyOf, ISO_TIME, UUID } from '../support/patterns.js';

/** A short id, such as `t1`, is replaced only where an id stands, and never in someone's text. */
const ID_MEMBER = /("(?:\w*(?:Id|_id|ID|Token)|id|channel|resource)" ?: ?")([^"\\]*)"/;
const SHORTEST_ANYWHERE = 12;
/** Older ones are still replaced where an id stands. */
const MOST_SPELLED_OUT = 200;
const LONGEST_HEAD = 1000;
const FILE_URI = 'file://';

export class IdMap {
  /** As spelled inside a JSON string. Only those that differ. */
  readonly #live = new Map<string, string>();
  readonly #folders = new Map<string, string>();
  /** Every id that has a counterpart, both ways. */
  readonly #bound = new Map<string, string>();
  readonly #taken = new Map<string, string>();
  #spelledOut: string[] = [];
  /** The chunks of a stream all begin alike, up to their last id, and that part is translated once. */
  #lastHead: { recorded: string; live: string } | undefined;
  #patterns: { anywhere: RegExp; inJson: RegExp } | undefined;

  isBound(recorded: string): boolean {
    return this.#bound.has(recorded);
  }

  /** Pairs up what two frames of one meaning use. Ids that are paired already stay. It returns the way to undo it. */
  learn(recorded: Particulars, live: Particulars): () => void {
    const undo: (() => void)[] = [];
    const pairs = (key: keyof Particulars): [string, string][] =>
      (recorded[key] ?? []).flatMap((value, index) => {
        const other = live[key]?.[index];
        return value && other ? [[value, other]] : [];
      });
    const set = (map: Map<string, string>, key: string, value: string): void => {
      const before = map.get(key);
      map.set(key, value);
      undo.push(() => (before === undefined ? map.delete(key) : map.set(key, before)));
    };

    for (const [from, to] of pairs('ids')) {
      if (this.#bound.has(from) || this.#taken.has(to)) continue;
      set(this.#bound, from, to);
      set(this.#taken, to, from);
      for (const [spelling, replacement] of spellings(from, to)) {
        set(this.#live, spelling, replacement);
        if (!needsSpellingOut(spelling)) continue;
        const before = this.#spelledOut;
        this.#spell([...before.slice(1 - MOST_SPELLED_OUT), spelling]);
        undo.push(() => this.#spell(before));
      }
    }
    for (const [from, to] of pairs('times')) if (from !== to) set(this.#live, inJson(from), inJson(to));
    for (const [from, to] of pairs('folders').flatMap(folderSpellings)) {
      if (!from || !to || (this.#folders.get(from) ?? from) === to) continue;
      set(this.#folders, from, to);
      this.#patterns = undefined;
      undo.push(() => (this.#patterns = undefined));
    }
    this.#lastHead = undefined;
    return () => {
      this.#lastHead = undefined;
      for (const step of undo.reverse()) step();
    };
  }

  /** One id. */
  value(recorded: string): string {
    return this.#bound.get(recorded) ?? (this.#live.size === 0 ? recorded : this.#inValue(recorded));
  }

  /** JSON text. Everything else in it stays byte for byte. */
  text(recorded: string): string {
    if (this.#live.size === 0 && this.#folders.size === 0) return recorded;
    const head = this.#lastHead;
    if (head && recorded.startsWith(head.recorded))
      return head.live + this.#replaceIn(recorded.slice(head.recorded.length));
    const end = recorded.indexOf('",', recorded.lastIndexOf('Id":')) + 2;
    if (end < 2 || end > LONGEST_HEAD) return this.#replaceIn(recorded);
    this.#lastHead = { recorded: recorded.slice(0, end), live: this.#replaceIn(recorded.slice(0, end)) };
    return this.#lastHead.live + this.#replaceIn(recorded.slice(end));
  }

  #replaceIn(json: string): string {
    return json.replace(this.#compiled().inJson, this.#replacement);
  }

  readonly #replacement = (match: string, member: string | undefined, value: string | undefined): string => {
    if (member === undefined) return this.#live.get(match) ?? this.#folders.get(match) ?? match;
    return `${member}${this.#live.get(value!) ?? this.#inValue(value!)}"`;
  };

  #inValue(value: string): string {
    if (value.length < SHORTEST_ANYWHERE && !value.includes('/')) return value;
    return value.replace(
      this.#compiled().anywhere,
      (match) => this.#live.get(match) ?? this.#folders.get(match) ?? match,
    );
  }

  #spell(spellings: string[]): void {
    this.#spelledOut = spellings;
    this.#patterns = undefined;
  }

  #compiled(): { anywhere: RegExp; inJson: RegExp } {
    if (this.#patterns) return this.#patterns;
    const [ids, folders] = [anyOf(this.#spelledOut), anyOf(this.#folders.keys())];
    const anywhere = [
      ids && `(?:${ids})(?!\\w)`,
      folders && `(?<=^|["'\\s=(\`]|\\\\n)(?:${folders})(?=$|["'\\s/\\\\);\`])`,
      UUID.source,
      ISO_TIME.source,
    ];
    const source = anywhere.filter(Boolean).join('|');
    return (this.#patterns = {
      anywhere: new RegExp(source, 'g'),
      inJson: new RegExp(`${ID_MEMBER.source}|${source}`, 'g'),
    });
  }
}

/** Hosts build other ids from a session's: with its UUID, or with the whole URI in base64. */
function spellings(from: string, to: string): [string, string][] {
  if (from === to) return [];
  const found: [string, string][] = [[inJson(from), inJson(to)]];
  const [fromUuid, toUuid] = [UUID.exec(from)?.[0], UUID.exec(to)?.[0] ?? inJson(to.split('/').at(-1)!)];
  if (fromUuid && fromUuid !== from) found.push([fromUuid, toUuid]);
  if (from.includes(':/')) found.push([Buffer.from(from).toString('base64url'), Buffer.from(to).toString('base64url')]);
  return found;
}

function needsSpellingOut(spelling: string): boolean {
  return (spelling.length >= SHORTEST_ANYWHERE || spelling.includes(':/')) && UUID.exec(spelling)?.[0] !== spelling;
}

/** As a path, and as a URI. */
function folderSpellings(pair: [string, string]): [string, string][] {
  const [from, to] = pair.map((folder) => {
    const given = folder.replace(/\/$/, '');
    if (!given.startsWith(FILE_URI)) return [given, FILE_URI + encodeURI(Buffer.from(given).toString())];
    return [unescape(given.slice(FILE_URI.length)), given];
  }) as [string[], string[]];
  return from[0]!.length > 1 ? [0, 1].map((form) => [inJson(from[form]!), inJson(to[form]!)]) : [];
}

function inJson(value: string): string {
  return JSON.stringify(value).slice(1, -1);
}
