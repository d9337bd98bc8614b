// The forwarding path's side of a recording. It only copies and counts.
import type { EventBody, FrameBody } from '../../core/entry.js';
import type { Frame } from '../../wire/link.js';
import { BatchPacker } from './batch.js';

const FLUSH_MS = 20;
/** About a tenth of a second of the writer's work, which bounds both memory and what a SIGKILL can lose. */
const IN_FLIGHT_LIMIT = 2 * 1024 * 1024;

/** Takes a batch, and calls `done` when it no longer needs the memory. */
export type BatchSink = (batch: Buffer<ArrayBuffer>, done: () => void) => void;

export class Tap {
  readonly #packer = new BatchPacker(() => this.flush());
  readonly #waiting = new Set<() => void>();
  readonly #start = performance.now();
  /** When `t` was zero, in milliseconds since 1970. */
  readonly origin = Date.now();
  /** About when the latest entry came, on the same clock. */
  activeAt = this.origin;
  #timer: NodeJS.Timeout | undefined;
  #inFlight = 0;

  constructor(private readonly sink: BatchSink) {}

  /** The disk is behind, and the peers should wait for `whenFree`. */
  get isFull(): boolean {
    return this.#inFlight > IN_FLIGHT_LIMIT;
  }

  whenFree(resume: () => void): void {
    this.#waiting.add(resume);
  }

  frame(conn: number, dir: FrameBody['dir'], frame: Frame, isLost = false): void {
    this.#packer.addFrame(performance.now() - this.#start, conn, dir, frame, isLost);
    this.#timer ??= setTimeout(() => this.flush(), FLUSH_MS);
  }

  /** A frame goes this slower way if it has keys that `frame` cannot carry. */
  event(conn: number, event: EventBody | FrameBody): void {
    this.#packer.addEvent(performance.now() - this.#start, conn, event);
    this.#timer ??= setTimeout(() => this.flush(), FLUSH_MS);
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const batch = this.#packer.take();
    if (!batch) return;
    this.activeAt = Date.now();
    const size = batch.length;
    this.#inFlight += size;
    this.sink(batch, () => {
      this.#inFlight -= size;
      if (this.isFull) return;
      const waiting = [...this.#waiting];
      this.#waiting.clear();
      for (const resume of waiting) resume();
    });
  }
}
