import { isInjected, wireLength, type Side } from '../../../core/entry.js';
import { DISTURBED_ORDER } from '../../../core/parts/rule.js';
import { otherSide, senderOfFrame } from '../../../core/wording.js';
import { count, shortChannel } from '../../../support/display.js';
import { numberOf, objectOf } from '../../../support/json.js';
import { obtain } from '../../../support/maps.js';
import { countsAgainstWindow, limitsOf, windowCost, windowsOf, type WindowLimits } from '../frames.js';
import type { AhpRule } from './rule.js';

interface Flow {
  limits: WindowLimits | undefined;
  sent: number;
  credited: number;
  creditedAt?: number;
}

/** Each flow is under the name of its sender. */
type Window = Record<Side, Flow> & { n: number };

export const windowExceeded: AhpRule = {
  id: 'ahp/window-exceeded',
  severity: 'error',
  firesWhen: 'A sender breaks its window or frame limit.',
  explanation:
    'The receiver fails the channel, so it stops updating. A frame costs twice its length in UTF-16 units. A sender ' +
    'may send while less than `windowBytes` is outstanding, so its last frame may overshoot.',
  silencedBy: DISTURBED_ORDER,
  watch({ report }) {
    const connections = new Map<number, Map<string, Window>>();

    /** The counters go on when a channel that has a window is subscribed again. */
    function agree(conn: number, n: number, channel: string, flowControl: unknown): void {
      const windows = obtain(connections, conn, () => new Map<string, Window>());
      const window = obtain(windows, channel, () => ({ n, client: newFlow(), host: newFlow() }));
      window.host.limits = limitsOf(objectOf(flowControl).clientReceive);
      window.client.limits = limitsOf(objectOf(flowControl).hostReceive);
    }

    return {
      response({ entry: { n, conn }, facts, message }) {
        if (message.kind !== 'response') return;
        if (facts.method === 'subscribe' && facts.channel !== undefined)
          agree(conn, n, facts.channel, message.result.flowControl);
        if (facts.method !== 'reconnect') return;
        for (const [channel, { flowControl }] of windowsOf(message.result)) agree(conn, n, channel, flowControl);
      },
      frame({ entry, facts: { channel }, piece, message }) {
        const frame = piece ?? message;
        if (frame?.kind !== 'notification') return;
        const { method, params } = frame;
        const { n, conn } = entry;
        const window = channel !== undefined && connections.get(conn)?.get(channel);
        if (!window || isInjected(entry)) return;
        const side = senderOfFrame(entry);
        if (!countsAgainstWindow(method)) {
          const credited = window[otherSide(side)];
          credited.credited = Math.max(credited.credited, numberOf(params.consumedBytes) ?? 0);
          credited.creditedAt = n;
          if (method === 'unsubscribe') connections.get(conn)!.delete(channel);
          return;
        }

        const flow = window[side];
        const { limits } = flow;
        const outstanding = flow.sent - flow.credited;
        const cost = windowCost(wireLength(entry));
        flow.sent += cost;
        if (!limits || (cost <= limits.frameBytes && outstanding < limits.windowBytes)) return;
        const isTooLarge = cost > limits.frameBytes;
        const what = isTooLarge
          ? `a frame of ${count(cost, 'byte')} on ${shortChannel(channel)}, where the limit is ${count(limits.frameBytes, 'byte')}`
          : `on ${shortChannel(channel)} with ${count(outstanding, 'byte')} not yet credited, where the window is ${count(limits.windowBytes, 'byte')}`;
        report({
          n,
          channel,
          conn,
          side,
          related: [window.n, flow.creditedAt],
          cause: `${conn} ${channel} ${side} ${isTooLarge}`,
          message: `The ${side} sent ${what}. The ${otherSide(side)} may fail the channel, which then stops updating.`,
        });
      },
      close: ({ entry }) => void connections.delete(entry.conn),
    };
  },
};

function newFlow(): Flow {
  return { limits: undefined, sent: 0, credited: 0 };
}
