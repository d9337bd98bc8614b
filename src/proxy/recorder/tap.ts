// The forwarding path's side of a recording. It only copies and counts.
import type { EventBody, FrameBody } from '../../core/entry.js';
import type { Frame } from '../../wire/link.js';
import { BatchPacker, HEADER_BYTES } from './batch.js';
import type { StoreWindow } from './window.js';

const FLUSH_MS = 20;
/** While a peer waits for the batch. Pieces of a text that come together are still redacted together. */
const HURRIED_FLUSH_MS = 4;
/** For an entry that passes through another recorder on its way. */
const LATE_MS = 10;
/** It bounds memory. `StoreWindow` bounds what a SIGKILL can lose. */
export const IN_FLIGHT_LIMIT = 2 * 1024 * 1024;

/** Takes a batch, and calls `done` when it no longer needs the memory. */
export type BatchSink = (batch: Buffer<ArrayBuffer>, done: () => void) => void;

/** `at` is the time by `performance.now()`, where that is not now. */
export interface Tap {
  /** The disk is behind, and the peers should wait for `whenFree`. */
  readonly isFull: boolean;
  /** About when the latest entry came, in milliseconds since 1970. */
  readonly activeAt: number;
  whenFree(resume: () => void): void;
  frame(conn: number, dir: FrameBody['dir'], frame: Frame, isLost?: boolean, at?: number): void;
  /** A frame goes this slower way if it has keys that `frame` cannot carry. */
  event(conn: number, event: EventBody | FrameBody, at?: number): void;
  /** From now on, entries of other processes come a little after their time. */
  expectLate?(): void;
  /** The latest entry is too far ahead of the disk, and should be passed on from `afterStoring`. */
  readonly isAhead?: boolean;
  afterStoring?(pass: () => void): void;
  /** Passes on at once whatever waits for the disk. */
  release?(): void;
}

export class BatchTap implements Tap {
  readonly #packer = new BatchPacker(() => this.#send());
  readonly #waiting = new Set<() => void>();
  readonly #start = performance.now();
  /** When `t` was zero, in milliseconds since 1970. */
  readonly origin = Date.now();
  activeAt = this.origin;
  #timer: NodeJS.Timeout | undefined;
  #inFlight = 0;
  /** The window's positions of the latest entry, and of the latest that is in a batch. */
  #position = 0;
  #packed = 0;
  /** Present once entries may come late: those that an earlier one may still overtake. */
  #unordered: { at: number; pack(): void }[] | undefined;

  constructor(
    private readonly sink: BatchSink,
    private readonly window?: StoreWindow,
  ) {}

  get isAhead(): boolean {
    return this.window?.allows(this.#position) === false;
  }

  afterStoring(pass: () => void): void {
    this.window!.wait(this.#position, pass);
  }

  release(): void {
    this.window?.release();
  }

  get isFull(): boolean {
    return this.#inFlight > IN_FLIGHT_LIMIT;
  }

  whenFree(resume: () => void): void {
    this.#waiting.add(resume);
  }

  frame(conn: number, dir: FrameBody['dir'], frame: Frame, isLost = false, at = performance.now()): void {
    this.#position += HEADER_BYTES + frame.data.length;
    if (!this.#unordered) this.#packFrame(at, conn, dir, frame, isLost);
    else this.#unordered.push({ at, pack: () => this.#packFrame(at, conn, dir, frame, isLost) });
    this.#timer ??= this.#flushLater();
  }

  event(conn: number, event: EventBody | FrameBody, at = performance.now()): void {
    this.#position += HEADER_BYTES;
    const pack = (): void => {
      this.#packer.addEvent(at - this.#start, conn, event);
      this.#packed += HEADER_BYTES;
    };
    if (this.#unordered) this.#unordered.push({ at, pack });
    else pack();
    this.#timer ??= this.#flushLater();
  }

  expectLate(): void {
    this.#unordered ??= [];
  }

  /** Hands on all entries, or those up to a time. */
  flush(until = Infinity): void {
    clearTimeout(this.#timer);
    const waiting = this.#unordered?.sort((a, b) => a.at - b.at) ?? [];
    for (const { pack } of waiting.splice(0, waiting.findLastIndex(({ at }) => at <= until) + 1)) pack();
    this.#timer = waiting.length > 0 ? this.#flushLater() : undefined;
    this.#send();
  }

  #packFrame(at: number, conn: number, dir: FrameBody['dir'], frame: Frame, isLost: boolean): void {
    this.#packer.addFrame(at - this.#start, conn, dir, frame, isLost);
    this.#packed += HEADER_BYTES + frame.data.length;
  }

  /**
   * A recorder below writes an entry to us before it forwards the frame. So once the event loop has polled again, we have
   * all of its entries from before that poll, and with them the cause of anything that we had seen by then.
   */
  #flushLater(): NodeJS.Timeout {
    return setTimeout(
      () => {
        if (this.#unordered) setImmediate((until) => this.flush(until), performance.now() - LATE_MS);
        else this.flush();
      },
      this.isAhead ? HURRIED_FLUSH_MS : FLUSH_MS,
    );
  }

  #send(): void {
    const batch = this.#packer.take();
    if (!batch) return;
    this.activeAt = Date.now();
    const [size, position, sentAt] = [batch.length, this.#packed, performance.now()];
    this.#inFlight += size;
    this.sink(batch, () => {
      this.#inFlight -= size;
      this.window?.stored(position, size, sentAt);
      if (this.isFull) return;
      const waiting = [...this.#waiting];
      this.#waiting.clear();
      for (const resume of waiting) resume();
    });
  }
}
