// Keeps the wire from getting far ahead of the disk, so that a SIGKILL loses little.
//
// Entries have positions, which count bytes in the order of recording. An entry is passed on to its receiver only when its
// position is at most `size` beyond what is stored. `size` is what the writer has lately stored in LEAD_MS. On a busy machine
// one quick answer promises nothing about the next, so `size` is zero at the start and for a while after each slow answer:
// then a frame is stored before its receiver gets it. What waits is passed on in order, and nothing overtakes it.

/** A quarter of the 250 ms that a kill may lose, since the next batch may take longer than the last. */
const LEAD_MS = 60;
/** How long `size` stays zero: this many times as long as the slow answer took, within bounds. */
const CAUTION = { factor: 10, leastMs: 1000, mostMs: 10_000 };
/** Small batches say little about the writer's speed, and this much costs it hardly more than one entry. */
const SMALLEST_BYTES = 8 * 1024;
/** The weight that earlier batches keep with each answer. */
const DECAY = 0.75;
/** The peers get their frames even if the writer hangs. On a swamped machine it may take seconds just to load. */
const PATIENCE_MS = 15_000;

export class StoreWindow {
  #size = 0;
  #stored = 0;
  #recent = { bytes: 0, ms: 0 };
  #answeredAt = 0;
  #cautiousUntil: number | undefined;
  readonly #waiting: { position: number; pass(): void }[] = [];
  #patience: NodeJS.Timeout | undefined;

  allows(position: number): boolean {
    return this.#waiting.length === 0 && position <= this.#stored + this.#size;
  }

  wait(position: number, pass: () => void): void {
    this.#waiting.push({ position, pass });
    this.#patience ??= setTimeout(() => ((this.#size = Infinity), this.release()), PATIENCE_MS);
  }

  /** The writer is done with a batch of `bytes` that ends at `position`. */
  stored(position: number, bytes: number, sentAt: number): void {
    const now = performance.now();
    const ms = now - Math.max(sentAt, this.#answeredAt);
    const recent = (this.#recent = { bytes: this.#recent.bytes * DECAY + bytes, ms: this.#recent.ms * DECAY + ms });
    if (ms > LEAD_MS || this.#cautiousUntil === undefined) {
      const cautionMs = Math.min(Math.max(CAUTION.factor * ms, CAUTION.leastMs), CAUTION.mostMs);
      this.#cautiousUntil = Math.max(this.#cautiousUntil ?? 0, now + cautionMs);
    }
    this.#size = now < this.#cautiousUntil ? 0 : Math.max(SMALLEST_BYTES, (LEAD_MS * recent.bytes) / recent.ms);
    [this.#stored, this.#answeredAt] = [position, now];
    this.release(position + this.#size);
  }

  /** Passes on what waits, up to a position. */
  release(until = Infinity): void {
    const firstKept = this.#waiting.findIndex(({ position }) => position > until);
    for (const { pass } of this.#waiting.splice(0, firstKept === -1 ? Infinity : firstKept)) pass();
    if (this.#waiting.length > 0) return void this.#patience!.refresh();
    clearTimeout(this.#patience);
    this.#patience = undefined;
  }
}
