import { DISTURBED_TIMING } from '../../../core/parts/rule.js';
import { named } from '../../../core/wording.js';
import { shortChannel } from '../../../support/display.js';
import { duration } from '../../../support/duration.js';
import { objectOf, objectsOf, stringOf } from '../../../support/json.js';
import { obtain } from '../../../support/maps.js';
import { isTurnEnd } from '../frames.js';
import { Feeds, type Feed } from './feeds.js';
import type { AhpRule } from './rule.js';

const IDLE_MS = 5000;

interface Waiting {
  n: number;
  isSteering: boolean;
  text: unknown;
  /** Since when no turn has stood in its way. */
  freeSince: number | undefined;
  /** A turn that did not come from the queue has started since. */
  isPassedOver?: boolean;
}

export const steeringStuck: AhpRule = {
  id: 'ahp/steering-stuck',
  severity: 'warning',
  firesWhen: `A steering or queued message is still there when its chat has been idle for ${duration(IDLE_MS)}, or after a whole later turn.`,
  explanation:
    'The user sees the message wait for ever, and the agent never reads it. A message is consumed when it is removed ' +
    'or when it starts a turn. A queue may rest after a turn that was cancelled or failed.',
  silencedBy: DISTURBED_TIMING,
  watch({ report, use }) {
    const feeds = use(Feeds);
    const queues = new Map<Feed, Map<unknown, Waiting>>();

    function found(feed: Feed, id: unknown, { n, isSteering }: Waiting, why: string, at: number): void {
      queues.get(feed)!.delete(id);
      const message = `The host never consumed the ${isSteering ? 'steering' : 'queued'} message ${named(stringOf(id))} in ${shortChannel(feed.channel)}, although ${why}. The user sees it wait, and the agent never reads it.`;
      report({
        n,
        channel: feed.channel,
        side: 'host',
        related: [at],
        cause: `${feed.channel} ${stringOf(id)}`,
        serial: 0,
        message,
      });
    }

    return {
      envelope({ envelope: { type, action } }, { entry: { n, t }, connection: { turns } }) {
        const { feed, isNews } = feeds.latest;
        if (!isNews) return;
        if (type === 'chat/pendingMessageSet') {
          const queue = obtain(queues, feed, () => new Map<unknown, Waiting>());
          const isSteering = action.kind === 'steering';
          // There is one steering message at a time.
          if (isSteering) for (const [id, other] of queue) if (other.isSteering) queue.delete(id);
          queue.set(action.id, {
            n,
            isSteering,
            text: objectOf(action.message).text,
            freeSince: turns.active(feed.channel) ? undefined : t,
          });
        }
        const queue = queues.size > 0 && queues.get(feed);
        if (!queue) return;

        if (type === 'chat/pendingMessageRemoved') {
          queue.delete(action.id);
        } else if (type === 'chat/turnStarted' || type === 'chat/turnResume') {
          const byText = [...queue].find(([, { text }]) => text === objectOf(action.message).text)?.[0];
          const isFromQueue = queue.delete(action.queuedMessageId ?? byText);
          for (const waiting of queue.values()) {
            waiting.freeSince = undefined;
            waiting.isPassedOver = waiting.isSteering || (!isFromQueue && waiting.isPassedOver === false);
          }
        } else if (isTurnEnd(type) && !turns.active(feed.channel)) {
          const isComplete = type === 'chat/turnComplete';
          for (const [id, waiting] of queue) {
            if (waiting.isPassedOver && isComplete) found(feed, id, waiting, 'a whole later turn has run', n);
            else if (isComplete || waiting.isSteering) Object.assign(waiting, { freeSince: t, isPassedOver: false });
          }
        }
        if (queue.size === 0) queues.delete(feed);
      },
      snapshot({ client, snapshot, subscription: { confirmed } }, { entry, connection: { turns } }) {
        const feed = feeds.of(client, snapshot.channel);
        const ids = objectsOf([...objectsOf(confirmed?.queuedMessages), confirmed?.steeringMessage]).map(
          ({ id }) => id,
        );
        for (const [id, waiting] of queues.get(feed) ?? []) {
          if (!ids.includes(id)) queues.get(feed)!.delete(id);
          else if (turns.active(feed.channel)) waiting.freeSince = undefined;
          else if (waiting.isSteering) waiting.freeSince ??= entry.t;
        }
      },
      tick({ entry }, fold) {
        for (const [feed, queue] of queues) {
          const view = fold.clients.get(feed.client)?.subscriptions.get(feed.channel);
          if (feed.conn !== entry.conn || (view && (view.status !== 'live' || view.isRestoring))) continue;
          for (const [id, waiting] of queue) {
            // A reconnect moves `feed.t` on: the time away proves nothing.
            const idle = entry.t - Math.max(waiting.freeSince ?? Infinity, feed.t);
            if (idle >= IDLE_MS) found(feed, id, waiting, `the chat was idle for ${duration(idle)}`, feed.n);
          }
        }
      },
    };
  },
};
