// Joins a client to a host: forwards, copies to the tap, and makes each wait when the other or the disk is behind.
import {
  opposite,
  senderOf,
  type CloseBody,
  type Direction,
  type EventBody,
  type FrameBody,
  type StreamEndBody,
} from '../core/entry.js';
import type { Step } from '../core/step.js';
import { LineSplitter } from '../support/lines.js';
import { ABRUPT, type Ending, type Frame, type Link, type LinkListener, type StreamEnd } from '../wire/link.js';
import type { Tap } from './recorder/tap.js';

/** Stands between arrival and delivery when there are faults. */
export interface Interceptor {
  frame(dir: Direction, frame: Frame): void;
  /** Runs `act` once the frames that came before it in this direction are through, and never on a stalled line. */
  afterFrames(dir: Direction, act: () => void): void;
  /** Hears how many entries the recording has just gained. */
  recorded(entries: number): void;
  readonly isStalled: boolean;
  dispose(): void;
}

/** Present when one end of a connection is a player. */
export interface PlayerEnd {
  /** The recorded entry that a live client's frame stands for. */
  entryFor(frame: Frame): number | undefined;
  /** A fault took a live client's frame. */
  lost?(frame: Frame): void;
  /** A fault sent this frame in a fake client's name, or kept the answer to such a frame from it. */
  overheard?(dir: Direction, frame: Frame): void;
  /** A fault turned this grant of a fake client's into a refusal. */
  refused?(grant: Step): void;
  /** The player does not react to anything that happens in `work` until all of it has. */
  together?(work: () => void): void;
}

export interface RelayOptions {
  conn: number;
  client: Link;
  host: Link;
  player?: PlayerEnd;
  tap?: Tap;
  intercept?(relay: Relay): Interceptor;
  onProblem(text: string): void;
}

export class Relay {
  readonly conn: number;
  /** Resolves with how it ended, when both links are closed. */
  readonly ended: Promise<CloseBody>;
  /** By the direction of what each sends. */
  readonly links: Record<Direction, Link>;
  readonly player: PlayerEnd | undefined;
  readonly #options: RelayOptions;
  #interceptor: Interceptor | undefined;
  readonly #waitsFor = { c2s: new Set<unknown>(), s2c: new Set<unknown>() };
  /** Only to count them, as the recorder does. */
  readonly #stderrLines = new LineSplitter();
  #close: CloseBody | undefined;
  #closeRecorded!: (close: CloseBody) => void;
  readonly #recorded = new Promise<CloseBody>((resolve) => (this.#closeRecorded = resolve));

  constructor(options: RelayOptions) {
    this.#options = options;
    this.conn = options.conn;
    this.player = options.player;
    this.links = { c2s: options.client, s2c: options.host };
    this.#interceptor = options.intercept?.(this);
    const closes = (['s2c', 'c2s'] as const).map(
      (dir) => new Promise<void>((done) => this.links[dir].listen(this.#listener(dir, done))),
    );
    this.ended = Promise.all(closes).then(() => this.#recorded);
  }

  get isClosed(): boolean {
    return this.#close !== undefined;
  }

  /**
   * Puts an interceptor into a running connection, or with none takes an idle one out. It resolves once the frames that were
   * half forwarded are through, and the interceptor hears all that follow.
   */
  async setInterceptor(interceptor: Interceptor | undefined): Promise<void> {
    this.#interceptor = interceptor;
    await Promise.all(Object.values(this.links).map((link) => link.needWholeFrames?.(interceptor !== undefined)));
  }

  /** `recorded` is stored in the frame's place. */
  deliver(dir: Direction, frame: Frame, recorded?: FrameBody): void {
    if (this.#close) return;
    const { tap } = this.#options;
    // Tapped before it is sent, because a fake peer in this process answers within `send`.
    if (recorded) tap?.event(this.conn, recorded);
    else tap?.frame(this.conn, dir, frame);
    this.#interceptor?.recorded(1);
    // A POST that is not passed on at once gets our answer, and not the host's.
    if (this.#isAhead && !frame.post) tap!.afterStoring!(() => this.#send(dir, frame));
    else this.#send(dir, frame);
    if (tap?.isFull) this.#waitForDisk(dir, tap);
  }

  /** Records a frame that a fault keeps from its receiver. */
  lose(dir: Direction, frame: Frame): void {
    if (this.#close) return;
    const { tap } = this.#options;
    tap?.frame(this.conn, dir, frame, true);
    this.#interceptor?.recorded(1);
    if (dir === 'c2s') this.player?.lost?.(frame);
    if (tap?.isFull) this.#waitForDisk(dir, tap);
  }

  note(event: EventBody): void {
    if (this.#close) return;
    this.#options.tap?.event(this.conn, event);
    this.#interceptor?.recorded(1);
  }

  /** Stops reading from a sender until every reason is withdrawn. */
  wait(dir: Direction, reason: unknown): void {
    if (this.#waitsFor[dir].size === 0) this.links[dir].pause();
    this.#waitsFor[dir].add(reason);
  }

  proceed(dir: Direction, reason: unknown): void {
    if (this.#waitsFor[dir].delete(reason) && this.#waitsFor[dir].size === 0) this.links[dir].resume();
  }

  /** Ends both links from the middle. `first` runs once the end is recorded, before they close. */
  cut(close: Omit<CloseBody, 'event'>, first?: () => void): void {
    if (!this.#record({ event: 'close', ...close })) return;
    this.#options.tap?.release?.();
    first?.();
    for (const link of Object.values(this.links)) link.close(close);
  }

  /** Ends one event stream of an HTTP connection from the middle. `first` runs before that is recorded, if there is one. */
  dropStream(stream: string, first: () => void): void {
    const end = { stream, isAbrupt: false };
    this.#options.tap?.release?.();
    if (!Object.values(this.links).some((link) => link.endStream?.(end))) return;
    first();
    this.note({ ...streamEndOf(end, 'network'), injected: true });
  }

  /** A player's run can be made again, and its order must not depend on the disk. */
  get #isAhead(): boolean {
    return !this.player && this.#options.tap?.isAhead === true;
  }

  #send(dir: Direction, frame: Frame): void {
    if (!this.links[opposite(dir)].send(frame)) this.wait(dir, 'peer');
  }

  /** Passes on what was just recorded, behind the frames that wait for the disk. */
  #pass(act: () => void): void {
    if (this.#isAhead) this.#options.tap!.afterStoring!(act);
    else act();
  }

  #listener(dir: Direction, onClosed: () => void): LinkListener {
    const other = this.links[opposite(dir)];
    const inOrder = (act: () => void): void => (this.#interceptor ? this.#interceptor.afterFrames(dir, act) : act());
    return {
      frame: (frame) =>
        this.#interceptor && frame.shape !== 'chunk' ? this.#interceptor.frame(dir, frame) : this.deliver(dir, frame),
      stderr: (data) => {
        if (this.#close) return;
        const { tap } = this.#options;
        tap?.frame(this.conn, 'stderr', { data, shape: 'chunk' });
        this.#pass(() => other.sendStderr?.(data) === false && this.wait(dir, 'peer'));
        this.#interceptor?.recorded(this.#stderrLines.push(data).length);
        if (tap?.isFull) this.#waitForDisk(dir, tap);
      },
      heartbeat: (kind, data) => this.#interceptor?.isStalled || this.#pass(() => other.sendHeartbeat?.(kind, data)),
      inputEnded: () =>
        inOrder(() => {
          this.note({ event: 'eof' });
          this.#pass(() => other.endInput?.());
        }),
      streamEnded: (end) =>
        inOrder(() => {
          this.note(streamEndOf(end, senderOf(dir)));
          this.#pass(() => other.endStream?.(end));
        }),
      rejected: (status, reason) => inOrder(() => this.note({ event: 'rejected', status, reason })),
      drained: () => this.proceed(opposite(dir), 'peer'),
      closed: (ending) => {
        onClosed();
        if (ending.problem && !this.#close)
          this.#options.onProblem(`connection ${this.conn} is closed: ${ending.problem}, from the ${senderOf(dir)}`);
        inOrder(() => this.#mirror(dir, ending));
      },
    };
  }

  #mirror(dir: Direction, ending: Ending): void {
    const { code, reason, signal, wasAsked, injected } = ending;
    const by = senderOf(wasAsked && !ending.problem ? opposite(dir) : dir);
    if (this.#record({ event: 'close', by, code, reason, signal, injected }))
      this.#pass(() => this.links[opposite(dir)].close(ending));
  }

  /** False if the end is recorded already. */
  #record(close: CloseBody): boolean {
    if (this.#close) return false;
    this.#interceptor?.recorded(this.#stderrLines.heldBytes > 0 ? 1 : 0);
    this.#interceptor?.dispose();
    this.note(close);
    this.#closeRecorded((this.#close = close));
    return true;
  }

  #waitForDisk(dir: Direction, tap: Tap): void {
    if (this.#waitsFor[dir].has(tap)) return;
    this.wait(dir, tap);
    tap.whenFree(() => this.proceed(dir, tap));
  }
}

function streamEndOf({ stream, isAbrupt }: StreamEnd, by: StreamEndBody['by']): StreamEndBody {
  return { event: 'stream-end', by, channels: stream ? [stream] : undefined, code: isAbrupt ? ABRUPT : undefined };
}
