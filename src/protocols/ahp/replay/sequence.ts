/** The fake host's `serverSeq`: the recorded numbers, moved up to make room for the envelopes that it makes up. */
export class Sequence {
  /** The recorded number that each made-up envelope follows, in ascending order. */
  #insertions: number[] = [];
  #base = 0;
  #highestRecorded = 0;

  get isAsRecorded(): boolean {
    return this.#base === 0 && this.#insertions.length === 0;
  }

  get current(): number {
    return this.#highestRecorded - this.#base + this.#insertions.length;
  }

  /** Notes a recorded number as played. */
  reach(recorded: number): void {
    if (recorded > this.#highestRecorded) this.#highestRecorded = recorded;
  }

  live(recorded: number): number {
    return Math.max(0, recorded - this.#base + this.#insertions.findLastIndex((after) => after < recorded) + 1);
  }

  next(): number {
    this.#insertions.push(this.#highestRecorded);
    return this.current;
  }

  /** Counts from the start again, from here on. */
  restart(): void {
    this.#insertions = [];
    this.#base = this.#highestRecorded;
  }

  /** The recorded host restarted, and its own numbers begin again. */
  rewind(): void {
    this.#insertions = [];
    this.#base = this.#highestRecorded = 0;
  }
}
