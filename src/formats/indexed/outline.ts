// A large recording less the middle of each stream. Requests, turns and sessions read the same from it, in far less time.
import type { Entry, EntrySource } from '../../core/entry.js';
import type { Step } from '../../core/step.js';
import { newConversation } from '../../protocols/index.js';
import type { Recording } from '../../store/recording.js';
import { finished } from '../../support/slices.js';
import { Kept } from './kept.js';

export interface Outline {
  entries(): Iterable<Entry>;
  /** By connection, if they are known without reading. */
  lastEntries?: ReadonlyMap<number, number>;
}

interface KeptOutline {
  stamp: string;
  /** It covers this many entries, which have this checksum. */
  length: number;
  checksum: number;
  /** The first and the last entry of each stretch that is not left out. */
  bounds: Float64Array;
  lastEntries: ReadonlyMap<number, number>;
}

/** A shorter gap costs more to jump than to read. */
const SHORTEST_GAP = 4;
const NO_OUTLINE: KeptOutline = {
  stamp: '',
  length: 0,
  checksum: 0,
  bounds: new Float64Array(),
  lastEntries: new Map(),
};

export function outlineOf(recording: Recording): Outline {
  const kept = Kept.of(recording);
  if (!kept) return { entries: () => recording.entries() };
  let outline = kept.get<KeptOutline>('outline', '') ?? NO_OUTLINE;
  if (outline.stamp !== kept.stamp) {
    const holds = finished(recording.checksum({ to: outline.length })) === outline.checksum;
    outline = { ...extended(holds ? outline : NO_OUTLINE, recording), stamp: kept.stamp };
    kept.put('outline', '', outline);
  }
  return { entries: () => recording.batched(entriesOf(outline, recording)), lastEntries: outline.lastEntries };
}

function* entriesOf({ bounds }: KeptOutline, source: EntrySource): Generator<Entry> {
  for (let at = 0; at < bounds.length; at += 2) yield* source.entries({ from: bounds[at]!, to: bounds[at + 1]! });
}

/** Of each run of like chunks in a channel, the first and the last stay. */
function extended(outline: KeptOutline, recording: Recording): Omit<KeptOutline, 'stamp'> {
  const { length } = recording;
  const range = { from: outline.length + 1, to: length };
  const conversation = newConversation();
  for (const entry of entriesOf(outline, recording)) conversation.read(entry);

  const isLeftOut = new Uint8Array(length + 1);
  const lastEntries = new Map(outline.lastEntries);
  const runs = new Map<string | undefined, { first: Step; hadOutput: boolean | undefined; last: number }>();
  for (const step of conversation.steps(recording.entries(range))) {
    const { entry, facts, turn } = step;
    if (entry.event !== 'mark') lastEntries.set(entry.conn, entry.n);
    const run = runs.get(facts.channel);
    if (!isPlainChunk(step)) {
      // An entry of no channel, such as a reconnect's answer, may be about any.
      if (facts.channel === undefined) runs.clear();
      else runs.delete(facts.channel);
    } else if (run && isAlike(run.first, step) && run.hadOutput === turn?.hasOutput) {
      if (run.last !== run.first.entry.n) isLeftOut[run.last] = 1;
      run.last = entry.n;
    } else runs.set(facts.channel, { first: step, hadOutput: turn?.hasOutput, last: entry.n });
  }

  const bounds = [...outline.bounds];
  for (let n = range.from; n <= length; n++) {
    if (isLeftOut[n]) continue;
    if (n - (bounds.at(-1) ?? -Infinity) <= SHORTEST_GAP) bounds[bounds.length - 1] = n;
    else bounds.push(n, n);
  }
  const checksum = finished(recording.checksum(range, outline.checksum));
  return { length, checksum, bounds: Float64Array.from(bounds), lastEntries };
}

function isPlainChunk({ entry, message, role, piece, started, ended }: Step): boolean {
  const isChunk = entry.dir === 's2c' && !entry.lost && message?.kind === 'notification' && role === 'chunk';
  return isChunk && !piece && started.length + ended.length === 0;
}

function isAlike(a: Step, b: Step): boolean {
  return a.entry.conn === b.entry.conn && a.facts.type === b.facts.type && a.facts.turn === b.facts.turn;
}
