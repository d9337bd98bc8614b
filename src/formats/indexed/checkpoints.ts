// Moments of a large recording, kept in the index so that a later command need not fold from the start.
//
// A checkpoint is a fork of a moment, saved by `MomentGraph`. A moment that cannot be saved exactly, as with a fold that has
// `#private` members, ends the checkpoints, and that costs only time.
//
// Each checkpoint has the checksum of the entries since the one before. When the file has changed, the checkpoints stay for as
// far as those still hold: reading them is several times quicker than folding them.
import { Moment, foldEntries } from '../../analysis/moment.js';
import { MomentGraph } from '../../analysis/moment-graph.js';
import type { SavedMoments } from '../../analysis/overview/overview.js';
import { SliceSizer } from '../../analysis/overview/slices.js';
import type { Entry, Range } from '../../core/entry.js';
import type { Recording } from '../../store/recording.js';
import { obtain } from '../../support/maps.js';
import { UnsavableError, type GraphPart } from '../../support/object-graph.js';
import { finished } from '../../support/slices.js';
import { indexAfter } from '../../support/sorted.js';
import { Kept } from './kept.js';

interface Checkpoint {
  n: number;
  checksum: number;
  /** Its parts are put with this, so that those of another process are not taken for them. */
  key: string;
  /** The numbers of the objects that it adds to the folds' graph, from `first` and below `end`. */
  first: number;
  end: number;
  /** How many entries later the next one is worth its cost. */
  spacing: number;
}

interface Contents {
  /** That of the file for which all the checkpoints are known to hold. */
  stamp: string;
  checkpoints: Checkpoint[];
}

const LEAST_SPACING = 5000;
/** How much may be saved for each entry that is folded. It keeps the index smaller than the recording. */
const [CODES_PER_ENTRY, CHARS_PER_ENTRY] = [4, 100];
/** Folding more than this at once would block the inspector's keys. */
const MOST_AT_ONCE = 20_000;

class MissingPartError extends Error {}

export class Checkpoints implements SavedMoments {
  readonly #recording: Recording;
  readonly #kept: Kept;
  #list: Checkpoint[] = [];
  #graph = new MomentGraph();
  #parts = new Map<number, GraphPart>();
  #canSave = true;
  /** The checking or saving that is under way. */
  #job: Generator<void> | undefined;
  /** There were checkpoints already, so `work` goes on from the last, and `offer` is not needed. */
  readonly #isResumed: boolean;
  #tip: Moment | undefined;
  #lastSeek: Moment | undefined;
  readonly #slices = new SliceSizer();

  static of(recording: Recording): Checkpoints | undefined {
    const kept = Kept.of(recording);
    return kept && new Checkpoints(recording, kept);
  }

  private constructor(recording: Recording, kept: Kept) {
    this.#recording = recording;
    this.#kept = kept;
    const { stamp, checkpoints = [] } = kept.get<Contents>('checkpoints', '') ?? {};
    this.#isResumed = checkpoints.length > 0;
    if (stamp === kept.stamp) this.#list = checkpoints;
    else if (this.#isResumed) this.#job = this.#confirm(checkpoints);
  }

  /** The moment after entry `n`. Do not apply entries to it. It adds checkpoints on the way, if it gets past the last. */
  at(n: number, entries: (range: Required<Range>) => Iterable<Entry>): Moment {
    this.#finishJob();
    const moment = this.#startFor(n);
    for (const entry of entries({ from: moment.n + 1, to: n })) {
      moment.apply(entry);
      this.#saveIfDue(moment, entry.n === n);
      this.#finishJob();
    }
    return (this.#lastSeek = moment);
  }

  quicklyAt(n: number): Moment | undefined {
    if (this.#lastSeek?.n === n) return this.#lastSeek;
    if (n - Math.max(this.#list[this.#indexAt(n)]?.n ?? 0, this.#nearest(n)?.n ?? 0) > MOST_AT_ONCE) return undefined;
    const start = this.#startFor(n);
    // The checkpoint may have turned out to be damaged.
    if (n - start.n > MOST_AT_ONCE) return undefined;
    return (this.#lastSeek = foldEntries(this.#recording.entries({ from: start.n + 1, to: n }), start));
  }

  offer(moment: Moment, isLast: boolean): void {
    if (!this.#isResumed) this.#saveIfDue(moment, isLast);
  }

  get folded(): number {
    return this.#isResumed ? (this.#tip?.n ?? this.#list.at(-1)?.n ?? 0) : 0;
  }

  work(length: number): boolean {
    if (this.#job) {
      if (this.#job.next().done) this.#job = undefined;
      return true;
    }
    if (!this.#isResumed || this.folded >= length) return false;
    const tip = (this.#tip ??= this.#startFor(length));
    for (const entry of this.#recording.entries({
      from: tip.n + 1,
      to: Math.min(length, tip.n + this.#slices.next()),
    })) {
      this.#slices.saw(entry);
      tip.apply(entry);
    }
    this.#saveIfDue(tip, tip.n === length);
    return true;
  }

  #finishJob(): void {
    if (this.#job) finished(this.#job);
    this.#job = undefined;
  }

  #indexAt(n: number): number {
    return indexAfter(this.#list, n, (checkpoint) => checkpoint.n) - 1;
  }

  /** Of the moments in memory. */
  #nearest(n: number): Moment | undefined {
    return [this.#tip, this.#lastSeek].filter((moment) => moment && moment.n <= n).sort((a, b) => b!.n - a!.n)[0];
  }

  /** A moment at or before entry `n`, to which entries may be applied. */
  #startFor(n: number): Moment {
    const [index, near] = [this.#indexAt(n), this.#nearest(n) ?? new Moment()];
    return ((this.#list[index]?.n ?? 0) > near.n && this.#load(index)) || near.fork();
  }

  #load(index: number): Moment | undefined {
    const stored = (kind: 'folds' | 'conversation', at: number): GraphPart => {
      const part = this.#kept.get<GraphPart>(`${kind} ${at}`, this.#list[at]!.key);
      if (!part) throw new MissingPartError();
      return part;
    };
    const partOf = (number: number): GraphPart => {
      const at = indexAfter(this.#list, number, ({ first }) => first) - 1;
      return obtain(this.#parts, at, () => stored('folds', at));
    };
    try {
      return this.#graph.read(this.#list[index]!.first, stored('conversation', index), partOf);
    } catch (error) {
      if (!(error instanceof MissingPartError)) throw error;
      [this.#list, this.#graph, this.#parts, this.#job] = [[], new MomentGraph(), new Map(), undefined];
      this.#putContents();
      return undefined;
    }
  }

  #saveIfDue(moment: Moment, isLast: boolean): void {
    const last = this.#list.at(-1);
    // The last entry that was asked for is the likeliest to be asked for again.
    const spacing = (last?.spacing ?? LEAST_SPACING) / (isLast ? 10 : 1);
    if (this.#canSave && !this.#job && moment.n >= (last?.n ?? 0) + spacing)
      this.#job = this.#save(moment.fork(), last);
  }

  *#save(fork: Moment, last: Checkpoint | undefined): Generator<void> {
    const { n } = fork;
    const [index, key, first] = [this.#list.length, crypto.randomUUID(), last?.end ?? 0];
    try {
      const { conversation, folds } = yield* this.#graph.write(fork, first);
      const checksum = yield* this.#recording.checksum({ from: (last?.n ?? 0) + 1, to: n });
      this.#kept.put(`conversation ${index}`, key, conversation);
      this.#kept.put(`folds ${index}`, key, folds);
      // Nothing of a conversation is shared with the next checkpoint, so it counts double.
      const spacing = Math.max(LEAST_SPACING, Math.ceil(2 * entriesWorth(conversation) + entriesWorth(folds)));
      this.#list.push({ n, checksum, key, first, end: first + folds.starts.length, spacing });
      this.#putContents();
    } catch (error) {
      if (!(error instanceof UnsavableError)) throw error;
      this.#canSave = false;
    }
  }

  *#confirm(checkpoints: readonly Checkpoint[]): Generator<void> {
    for (const checkpoint of checkpoints) {
      const range = { from: (this.#list.at(-1)?.n ?? 0) + 1, to: checkpoint.n };
      if ((yield* this.#recording.checksum(range)) !== checkpoint.checksum) break;
      this.#list.push(checkpoint);
    }
    // What was said in entries that are gone must not stay in the index.
    for (let index = this.#list.length; index < checkpoints.length; index++)
      for (const kind of ['conversation', 'folds'] as const) this.#kept.put(`${kind} ${index}`, '', undefined);
    this.#putContents();
  }

  #putContents(): void {
    this.#kept.put('checkpoints', '', { stamp: this.#kept.stamp, checkpoints: this.#list } satisfies Contents);
  }
}

function entriesWorth({ codes, primitives, text }: GraphPart): number {
  const chars = primitives.reduce<number>((sum, value) => sum + (typeof value === 'string' ? value.length : 0), 0);
  return codes.length / CODES_PER_ENTRY + (chars + text.length) / CHARS_PER_ENTRY;
}
