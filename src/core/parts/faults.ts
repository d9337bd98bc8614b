// The part of a protocol that writes the frames which faults inject.
import type { Step } from '../step.js';
import type { Turn } from '../turns.js';

/** One serves all the connections to a host. A fault whose member is absent does nothing there. */
export interface FaultWriter {
  /** Every frame that is delivered, ours too. */
  see?(step: Step): void;
  /**
   * Every frame, with the text that its receiver is about to get, or with none if it is lost. Returns the text to deliver,
   * which differs where a flow control count has to be put right.
   */
  account?(step: Step, received: string | undefined): string | undefined;
  closed?(conn: number): void;
  cancel?(turn: Turn): string;
  /** A cancel in a channel where nothing runs. `last` is the turn that ended last there. */
  cancelIdle?(channel: string, last: Turn | undefined): string | undefined;
  /** A message for the running turn to read, or one that waits for its end. With no text, it repeats the prompt. */
  pend?(turn: Turn, kind: 'steering' | 'queued', text: string | undefined): string;
  /** The client's grant of a permission, turned into a refusal. */
  deny?(grant: Step): string | undefined;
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
