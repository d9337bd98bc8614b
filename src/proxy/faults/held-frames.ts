// The frames of one connection that breakpoints hold, until the user says what becomes of each.
import type { Direction } from '../../core/entry.js';
import type { Step } from '../../core/step.js';
import type { Frame } from '../../wire/link.js';
import type { Relay } from '../relay.js';

export interface FrameEdit {
  /** What the receiver gets. */
  sent: string;
  /** The same, less the credentials that the user was not shown. */
  recorded: string;
}

export interface HeldFrame {
  dir: Direction;
  step: Step;
  frame: Frame;
  release(edit?: FrameEdit): void;
  drop(): void;
}

export interface Breakpoint {
  /** The filter, as the user wrote it. */
  text: string;
  matches(step: Step): boolean;
  onHeld(held: HeldFrame): void;
  /** It was released or dropped, or its connection ended. */
  onGone(held: HeldFrame): void;
}

/** Past either of these in one direction, its sender is not read until some are let go. */
const MOST_FRAMES = 1000;
const MOST_BYTES = 32 * 1024 * 1024;

interface Side {
  frames: Map<HeldFrame, Breakpoint>;
  bytes: number;
  /** The sender's close, or the end of its input. They wait, or the frames could never be delivered. */
  endings: (() => void)[];
}

export class HeldFrames {
  readonly #sides: Record<Direction, Side> = {
    c2s: { frames: new Map(), bytes: 0, endings: [] },
    s2c: { frames: new Map(), bytes: 0, endings: [] },
  };

  constructor(private readonly relay: Relay) {}

  get all(): HeldFrame[] {
    return Object.values(this.#sides).flatMap(({ frames }) => [...frames.keys()]);
  }

  add(held: HeldFrame, breakpoint: Breakpoint): void {
    const side = this.#sides[held.dir];
    side.frames.set(held, breakpoint);
    side.bytes += held.frame.data.length;
    if (isFull(side)) this.relay.wait(held.dir, this);
    this.#note(held, 'break', `break on ${breakpoint.text}, holding`);
    breakpoint.onHeld(held);
  }

  /** Runs `settle`, which delivers or loses the frame, unless the frame is gone already. */
  remove(held: HeldFrame, action: 'release' | 'discard', settle: () => void): void {
    const side = this.#sides[held.dir];
    const breakpoint = side.frames.get(held);
    if (!breakpoint) return;
    side.frames.delete(held);
    side.bytes -= held.frame.data.length;
    this.#note(held, action, action);
    breakpoint.onGone(held);
    settle();
    if (!isFull(side)) this.relay.proceed(held.dir, this);
    if (side.frames.size === 0) for (const ending of side.endings.splice(0)) ending();
  }

  afterAll(dir: Direction, ending: () => void): void {
    if (this.#sides[dir].frames.size === 0) ending();
    else this.#sides[dir].endings.push(ending);
  }

  /** The connection is ending. */
  loseAll(): void {
    for (const side of Object.values(this.#sides)) {
      for (const [held, breakpoint] of side.frames) {
        this.relay.lose(held.dir, held.frame);
        breakpoint.onGone(held);
      }
      side.frames.clear();
    }
  }

  #note({ step: { facts } }: HeldFrame, action: string, words: string): void {
    const name = facts.type ?? facts.method ?? 'a frame';
    const fault = `${words} ${facts.request === undefined ? name : `the answer to ${name}`}`;
    this.relay.note({ event: 'fault', fault, action });
  }
}

function isFull({ frames, bytes }: Side): boolean {
  return frames.size >= MOST_FRAMES || bytes >= MOST_BYTES;
}
