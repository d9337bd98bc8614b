// Both directions of each window, as they stand after the frame that the rules are now seeing.
import { isInjected, wireLength, type Side } from '../../../core/entry.js';
import type { Tracker } from '../../../core/parts/rule.js';
import type { Step } from '../../../core/step.js';
import { otherSide, senderOfFrame } from '../../../core/wording.js';
import { numberOf, objectOf } from '../../../support/json.js';
import { obtain } from '../../../support/maps.js';
import { countsAgainstWindow, limitsOf, windowCost, windowsOf, type WindowLimits } from '../frames.js';
import type { AhpWatcher } from './rule.js';

/** What one side has sent on a channel, in the bytes of a window. */
export interface WindowFlow {
  /** The answer that agreed the window. */
  n: number;
  limits: WindowLimits | undefined;
  sent: number;
  credited: number;
  creditedAt?: number;
}

export class Windows implements Tracker {
  /** Set when the frame takes from a window, or gives credit for one. */
  latest: { channel: string; flow: WindowFlow; cost?: number } | undefined;
  /** By connection and channel. Each flow is under the name of its sender. */
  readonly #windows = new Map<number, Map<string, Record<Side, WindowFlow>>>();

  readonly watcher: AhpWatcher = {
    response: (step) => {
      const { facts, message } = step;
      if (message.kind !== 'response') return;
      if (facts.method === 'subscribe' && facts.channel !== undefined)
        this.#agree(step, facts.channel, message.result.flowControl);
      if (facts.method !== 'reconnect') return;
      for (const [channel, { flowControl }] of windowsOf(message.result)) this.#agree(step, channel, flowControl);
    },
    frame: (step) => void (this.latest = this.#count(step)),
    close: ({ entry }) => void this.#windows.delete(entry.conn),
  };

  /** The counters go on when a channel that has a window is subscribed again. */
  #agree({ entry: { n, conn } }: Step, channel: string, flowControl: unknown): void {
    const newFlow = (): WindowFlow => ({ n, limits: undefined, sent: 0, credited: 0 });
    const window = obtain(
      obtain(this.#windows, conn, () => new Map()),
      channel,
      () => ({ client: newFlow(), host: newFlow() }),
    );
    window.host.limits = limitsOf(objectOf(flowControl).clientReceive);
    window.client.limits = limitsOf(objectOf(flowControl).hostReceive);
  }

  #count({ entry, facts: { channel }, piece, message }: Step): Windows['latest'] {
    const frame = piece ?? message;
    if (frame?.kind !== 'notification' || channel === undefined || isInjected(entry)) return undefined;
    const windows = this.#windows.get(entry.conn);
    const window = windows?.get(channel);
    if (!window) return undefined;
    const side = senderOfFrame(entry);
    if (countsAgainstWindow(frame.method)) {
      const cost = windowCost(wireLength(entry));
      window[side].sent += cost;
      return { channel, flow: window[side], cost };
    }
    if (frame.method === 'unsubscribe') windows!.delete(channel);
    const flow = window[otherSide(side)];
    flow.credited = Math.max(flow.credited, numberOf(frame.params.consumedBytes) ?? 0);
    flow.creditedAt = entry.n;
    return { channel, flow };
  }
}
