// Checks several recordings. Where one loads a session that another had, the two are also checked as one.
import type { Entry, EntrySource } from '../core/entry.js';
import type { Finding } from '../core/parts/rule.js';
import { obtain } from '../support/maps.js';
import { countUpTo } from '../support/sorted.js';
import { checkEntries } from './checker.js';

export interface CheckedFile {
  file: string;
  length: number;
  hasFrames: boolean;
  findings: FileFinding[];
  /** When `t` was zero, in milliseconds since 1970, if the recording says. */
  startedAt: number | undefined;
  sessions: Set<string>;
  /** The sessions that it took up before it did anything else with them. */
  loaded: Set<string>;
}

/** Its entry numbers are those of its own file. */
export interface FileFinding extends Finding {
  file: string;
  /** The related entries that lie in other files. */
  elsewhere?: { file: string; related: number[] }[];
}

export function checkAlone(file: string, entries: Iterable<Entry>, startedAt: number | undefined): CheckedFile {
  const [sessions, loaded] = [new Set<string>(), new Set<string>()];
  let [length, hasFrames] = [0, false];
  const findings = checkEntries(entries, ({ entry, facts, role, protocol }) => {
    length = entry.n;
    hasFrames ||= entry.dir === 'c2s' || entry.dir === 's2c';
    if (facts.channel === undefined || protocol.reconnects || sessions.has(facts.channel)) return;
    sessions.add(facts.channel);
    if (role === 'load') loaded.add(facts.channel);
  }).map((finding) => ({ ...finding, file }));
  return { file, length, hasFrames, findings, startedAt, sessions, loaded };
}

/**
 * The groups of two or more that share a session, each in the order in which its processes ran. Two recordings that both
 * made a session of one id are not of the same session, as test agents reuse ids. So a load joins only the latest
 * recording before it that had its session. Without times, those that load come last, in the order given.
 */
export function relatedGroups(files: readonly CheckedFile[]): CheckedFile[][] {
  const loaded = new Set(files.flatMap((file) => [...file.loaded]));
  const related = files.filter(({ sessions }) => [...sessions].some((session) => loaded.has(session)));
  const placeOf = areTimed(related)
    ? (file: CheckedFile) => file.startedAt!
    : (file: CheckedFile) => Math.sign(file.loaded.size);
  const ordered = related.sort((a, b) => placeOf(a) - placeOf(b));
  const groupOf = new Map<CheckedFile, CheckedFile[]>();
  const latest = new Map<string, CheckedFile>();
  for (const file of ordered) {
    const earlier = [...file.loaded].flatMap((session) => latest.get(session) ?? []);
    // A recording and its export are one process.
    if (
      earlier.some(
        ({ startedAt, length }) => startedAt && Math.abs(startedAt - file.startedAt!) < 2 && length === file.length,
      )
    )
      continue;
    const group = [...[...new Set(earlier.map((other) => groupOf.get(other)!))].flat(), file];
    for (const member of group) groupOf.set(member, group);
    for (const session of file.sessions) latest.set(session, file);
  }
  return [...new Set(groupOf.values())].filter((group) => group.length > 1);
}

/** Adds to each file's findings those that only the group shows. `sources` are the group's recordings. */
export function checkTogether(group: readonly CheckedFile[], sources: readonly EntrySource[]): void {
  const joined = new JoinedEntries(group, sources);
  for (const finding of checkEntries(joined)) {
    const { owner, n } = joined.placeOfEntry(finding.n);
    if (owner.findings.some((own) => own.rule === finding.rule && own.n === n)) continue;
    const byFile = new Map<CheckedFile, number[]>([[owner, []]]);
    for (const other of finding.related) {
      const place = joined.placeOfEntry(other);
      obtain(byFile, place.owner, () => []).push(place.n);
    }
    const [own, ...elsewhere] = Array.from(byFile, ([{ file }, related]) => ({ file, related }));
    const message = finding.message.replace(
      /\b(entry|entries|connection) \d+((, | and | to )\d+)*/gi,
      (phrase, noun: string) =>
        phrase.replace(/\d+/g, (digits) => {
          const place = /^c/i.test(noun)
            ? joined.placeOfConnection(Number(digits))
            : joined.placeOfEntry(Number(digits));
          return !place ? digits : place.owner === owner ? String(place.n) : `${place.n} of ${place.owner.file}`;
        }),
    );
    const logged = finding.logged?.flatMap(({ n: at, text }) => {
      const place = joined.placeOfEntry(at);
      return place.owner === owner ? [{ n: place.n, text }] : [];
    });
    owner.findings.push({ ...finding, ...own!, n, message, logged, ...(elsewhere.length > 0 && { elsewhere }) });
  }
  for (const { findings } of group) findings.sort((a, b) => a.n - b.n);
}

function areTimed(files: readonly CheckedFile[]): boolean {
  return files.every(({ startedAt }) => startedAt !== undefined);
}

interface FilePlace {
  owner: CheckedFile;
  n: number;
}

/** The entries of several recordings as those of one: by time if all have one, since processes overlap, and else in turn. */
class JoinedEntries {
  /** The joined number at which each run of one file's entries starts, and where that entry is from. */
  readonly #runStarts: number[] = [];
  readonly #runs: FilePlace[] = [];
  readonly #connections: FilePlace[] = [];

  constructor(
    private readonly group: readonly CheckedFile[],
    private readonly sources: readonly EntrySource[],
  ) {}

  *[Symbol.iterator](): Generator<Entry> {
    const isTimed = areTimed(this.group);
    let cursors = this.group.map((owner, index) => {
      const rest = this.sources[index]!.entries({ to: owner.length })[Symbol.iterator]();
      const shift = isTimed ? owner.startedAt! - this.group[0]!.startedAt! : 0;
      return { owner, rest, shift, head: rest.next().value as Entry, connections: new Map<number, number>() };
    });
    for (let n = 1; cursors.length > 0; n++) {
      const cursor = isTimed
        ? cursors.reduce((a, b) => (b.head.t + b.shift < a.head.t + a.shift ? b : a))
        : cursors[0]!;
      const { owner, head, connections } = cursor;
      if (this.#runs.at(-1)?.owner !== owner) {
        this.#runStarts.push(n);
        this.#runs.push({ owner, n: head.n });
      }
      const numberOf = (conn: number): number =>
        obtain(connections, conn, () => this.#connections.push({ owner, n: conn }));
      const entry = { ...head, n, t: head.t + cursor.shift, conn: numberOf(head.conn) };
      if (entry.event === 'open' && entry.parent !== undefined) entry.parent = numberOf(entry.parent);
      yield entry;

      const next = cursor.rest.next();
      if (!next.done) cursor.head = next.value;
      else cursors = cursors.filter((other) => other !== cursor);
      if (next.done && !isTimed && cursors[0]) cursors[0].shift = entry.t;
    }
  }

  placeOfEntry(n: number): FilePlace {
    const run = Math.max(countUpTo(this.#runStarts, n) - 1, 0);
    return { owner: this.#runs[run]!.owner, n: this.#runs[run]!.n + n - this.#runStarts[run]! };
  }

  placeOfConnection(conn: number): FilePlace | undefined {
    return this.#connections[conn - 1];
  }
}
