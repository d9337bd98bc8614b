import { CONNECTION_STREAM } from './messages.js';

const QUIET_MS = 40;
/** A session that is in the middle of a turn may never fall quiet. */
const MOST_WAITS = 50;

/**
 * Streams have no order among them, so the response to a load can overtake the history that the host sent before it.
 * Such a response, and whatever is behind it on the connection's stream, waits until the session's stream is quiet.
 */
export class StreamOrder {
  #waiting: { act(): void; behind: string | undefined }[] = [];
  #timer: NodeJS.Timeout | undefined;
  #wasActive = false;

  /** `isHeldUp` says that a stream is silent only because its reader is behind. */
  constructor(private readonly isHeldUp: (stream: string) => boolean) {}

  /** Runs `act`, which passes on something of `stream`, now or once the stream `behind` is quiet. */
  run(stream: string, act: () => void, behind?: string): void {
    if (stream === this.#waiting[0]?.behind) this.#wasActive = true;
    if (stream !== CONNECTION_STREAM || (this.#waiting.length === 0 && behind === undefined)) return act();
    if (this.#waiting.push({ act, behind }) === 1) this.#wait(MOST_WAITS);
  }

  flush(): void {
    clearTimeout(this.#timer);
    for (const { act } of this.#waiting.splice(0)) act();
  }

  #wait(waitsLeft: number): void {
    this.#wasActive = false;
    // Timers come before reads, so after a busy moment the stream would seem quiet with its bytes still unread.
    this.#timer = setTimeout(() => setImmediate(() => this.#check(waitsLeft)), QUIET_MS);
  }

  #check(waitsLeft: number): void {
    const [first] = this.#waiting;
    if (!first) return;
    if (this.isHeldUp(first.behind!)) return this.#wait(waitsLeft);
    if (this.#wasActive && waitsLeft > 0) return this.#wait(waitsLeft - 1);
    const next = this.#waiting.findIndex(({ behind }, index) => index > 0 && behind !== undefined);
    const due = this.#waiting.splice(0, next === -1 ? Infinity : next);
    if (next !== -1) this.#wait(MOST_WAITS);
    for (const { act } of due) act();
  }
}
