// Seeks to any entry from checkpoints. They live in memory only, so reading never changes a recording.
import type { EntrySource } from '../core/entry.js';
import { foldEntries, Moment, type Applied } from './moment.js';

/**
 * When there are more, every other one is dropped: a seek then costs at most 2/MOST_CHECKPOINTS of a whole fold.
 * A checkpoint costs something for each channel and client, so they are kept at least that many entries apart, even
 * where a seek then costs more.
 */
const MOST_CHECKPOINTS = 256;

export class Timeline {
  readonly #source: EntrySource;
  readonly #head = new Moment();
  /** Checkpoint `i` is the moment after entry `i * spacing`. */
  #checkpoints = [new Moment()];
  #spacing: number;
  readonly #channelsAndClients = new Set<string | undefined>();
  /** Stepping forward from the last seek is the common move. */
  #lastSeek = new Moment();

  constructor(source: EntrySource, spacing = 16) {
    this.#source = source;
    this.#spacing = spacing;
  }

  /** The last entry that has been indexed. */
  get indexed(): number {
    return this.#head.n;
  }

  /** The moment after the last indexed entry. It changes as the index grows. */
  get head(): Moment {
    return this.#head;
  }

  /** Indexes up to entry `to`. A caller that must stay responsive calls this for a slice at a time. */
  indexTo(to: number, onApplied?: (applied: Applied) => void): void {
    for (const entry of this.#source.entries({ from: this.#head.n + 1, to })) {
      const applied = this.#head.apply(entry);
      onApplied?.(applied);
      this.#channelsAndClients.add(applied.step.facts.channel).add(applied.step.facts.client);
      if (entry.n === this.#checkpoints.length * this.#spacing) this.#addCheckpoint();
    }
  }

  /** The moment after entry `n`. Do not apply entries to it. */
  at(n: number): Moment {
    this.indexTo(n);
    if (this.#lastSeek.n === n) return this.#lastSeek;
    const checkpoint = this.#checkpoints[Math.floor(n / this.#spacing)] ?? this.#checkpoints.at(-1)!;
    const start = [this.#head, this.#lastSeek].find((moment) => moment.n <= n && moment.n > checkpoint.n) ?? checkpoint;
    return (this.#lastSeek = foldEntries(this.#source.entries({ from: start.n + 1, to: n }), start.fork()));
  }

  #addCheckpoint(): void {
    this.#checkpoints.push(this.#head.fork());
    if (this.#checkpoints.length <= MOST_CHECKPOINTS && this.#channelsAndClients.size <= this.#spacing) return;
    this.#checkpoints = this.#checkpoints.filter((_, index) => index % 2 === 0);
    this.#spacing *= 2;
  }
}
