import { duration } from '../../../support/duration.js';
import { ANY_DISTURBANCE, type Rule } from '../../../core/parts/rule.js';
import { named, otherSide } from '../../../core/wording.js';
import { Requests, type Asked } from './requests.js';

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
  watch({ report, use, timeOn }) {
    const requests = use(Requests);
    const settled = new WeakSet<Asked>();

    function found(asked: Asked, how: string, related?: number): void {
      if (settled.has(asked)) return;
      settled.add(asked);
      const { n, conn, method } = asked;
      const side = otherSide(asked.side);
      const message = `The ${side} had not answered ${named(method)} ${how}, ${duration(timeOn(conn) - asked.t)} after it was sent. The ${asked.side} was left waiting.`;
      report({ n, conn, side, message, related: [related], cause: `${conn} ${side} ${method}` });
    }

    function abandon(conn: number, how: string, related?: number): void {
      for (const asked of requests.openOn(conn)) if (asked.method !== 'ping') found(asked, how, related);
    }

    return {
      tick({ entry }) {
        for (const asked of requests.openOn(entry.conn)) {
          if (entry.t - asked.t <= PATIENCE_MS || settled.has(asked) || MAY_TAKE_LONG.test(asked.method)) continue;
          found(asked, `until entry ${entry.n}`, entry.n);
        }
      },
      close({ entry }) {
        const by = entry.event === 'close' && entry.by;
        abandon(entry.conn, by ? `when the ${by} ended the connection` : 'when the connection ended', entry.n);
      },
      end() {
        for (const conn of requests.openConnections) abandon(conn, 'by the last entry of its connection');
      },
    };
  },
};
