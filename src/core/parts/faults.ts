// The part of a protocol that writes the frames which faults inject.
import type { Step } from '../step.js';
import type { Turn } from '../turns.js';

/** One serves all the connections to a host. A fault whose member is absent does nothing there. */
export interface FaultWriter {
  /** Every frame that is delivered, ours too. */
  see?(step: Step): void;
  cancel?(turn: Turn): string;
  /** With no text, it repeats the turn's own prompt. */
  preempt?(turn: Turn, text: string | undefined, now: Date): string;
  /** Whether a notification only answers one of ours, so that its receiver must not get it. */
  answersUs?(step: Step): boolean;
  /** A frame that the client needs, changed so that it no longer names one of ours as its cause. */
  disguise?(step: Step): string | undefined;
  /** The rejection of a dispatch. */
  reject?(dispatch: Step): string | undefined;
  /** The answer to a reconnect, as snapshots. Call `see` first. */
  asSnapshots?(step: Step): string | undefined;
}
