import type { Step } from '../protocol.js';

/** Writes the frames that protocol faults inject. One follows all the connections of a run. */
export interface Meddler {
  /** Every frame that is delivered, ours too, and the answers that are kept from the client. */
  see(step: Step, isHidden: boolean): void;
  /** Each gives nothing when no turn is running where `at` happens. */
  cancel(at: Step): string | undefined;
  preempt(at: Step, text: string | undefined, now: Date): string | undefined;
  /** Whether a frame only answers one of ours, so that its receiver must not get it. */
  answersUs(step: Step): boolean;
  /** A frame that the client needs, but that names one of ours as its cause, without that. */
  disguise?(step: Step): string | undefined;
  /** The rejection of a dispatch. */
  reject?(dispatch: Step): string | undefined;
  /** The answer to a reconnect, as snapshots. Call `see` first. */
  asSnapshots?(step: Step): string | undefined;
}

/** The response to a request that we made or copied. */
export function answersInjectedRequest({ request }: Step): boolean {
  return request?.entry.dir !== undefined && request.entry.injected === true;
}
