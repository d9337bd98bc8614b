import type { Connection } from '../../../core/conversation.js';
import { isInjected } from '../../../core/entry.js';
import { ANY_DISTURBANCE, type Rule } from '../../../core/parts/rule.js';
import type { RequestStep, Step } from '../../../core/step.js';
import { named, otherSide, senderOfFrame } from '../../../core/wording.js';
import { duration } from '../../../support/duration.js';
import { mistypedRequests } from './unknown-response.js';

const PATIENCE_MS = 60_000;
/** These last as long as a turn, a command or a person takes. */
const MAY_TAKE_LONG = /prompt|permission|approval|elicit|input|wait|auth|login|resourceRequest|tools?\/call/i;

export const unanswered: Rule = {
  id: 'rpc/unanswered',
  severity: 'warning',
  firesWhen: `A request is open when its connection or the recording ends, or for more than ${duration(PATIENCE_MS)}.`,
  explanation:
    'Whoever asked was left waiting, which a user sees as a spinner that never stops. A request that waits on a turn, ' +
    'a command or a person may take any time, and a ping may cross with a close.',
  silencedBy: ANY_DISTURBANCE,
  watch({ report, timeOn, connections }) {
    /** Reported here, or answered in a way that another rule reports. */
    const settled = new WeakSet<Step>();

    function found(request: RequestStep, how: string, related?: number): void {
      const { entry, message: asked } = request;
      if (settled.has(request) || isInjected(entry)) return;
      settled.add(request);
      const { n, t, conn } = entry;
      const side = otherSide(senderOfFrame(entry));
      const message = `The ${side} had not answered ${named(asked.method)} ${how}, ${duration(timeOn(conn) - t)} after it was sent. The ${otherSide(side)} was left waiting.`;
      report({ n, conn, side, message, related: [related], cause: `${conn} ${side} ${asked.method}` });
    }

    function abandon({ requests }: Connection, how: string, related?: number): void {
      for (const request of requests.all()) if (request.role !== 'housekeeping') found(request, how, related);
    }

    return {
      response(step) {
        const { entry, message, connection } = step;
        const sameId = connection.requests.withId(entry.dir === 'c2s' ? 's2c' : 'c2s', message.id ?? null);
        // Where an id was used twice, nothing says which of the two requests this answers.
        for (const request of step.request ? sameId : mistypedRequests(step)) settled.add(request);
      },
      tick({ entry, connection, request: answered }) {
        for (const request of [...connection.requests.all(), ...(answered ? [answered] : [])]) {
          if (entry.t - request.entry.t > PATIENCE_MS && !MAY_TAKE_LONG.test(request.message.method))
            found(request, `until entry ${entry.n}`, entry.n);
        }
      },
      close({ entry, connection }) {
        const by = entry.event === 'close' && entry.by;
        abandon(connection, by ? `when the ${by} ended the connection` : 'when the connection ended', entry.n);
      },
      end() {
        for (const connection of connections()) abandon(connection, 'by the last entry of its connection');
      },
    };
  },
};
