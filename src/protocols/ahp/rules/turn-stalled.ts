import { shortChannel } from '../../../support/display.js';
import { duration } from '../../../support/duration.js';
import { objectOf, objectsOf, type JsonObject } from '../../../support/json.js';
import { STALL_MS, STALLED_TURN } from '../../stalled-turn.js';
import { named } from '../../../core/wording.js';
import { Lanes, type Lane } from './feeds.js';
import type { AhpRule } from './rule.js';

const NOT_WAITED_ON = new Set<unknown>(['streaming', 'completed', 'cancelled']);

export const turnStalled: AhpRule = {
  id: 'ahp/turn-stalled',
  ...STALLED_TURN,
  explanation:
    "The user sees a spinner and nothing else. Look in the host's log for a model request that hung, or for an end " +
    'of the turn that was never passed on.',
  watch({ report, use }) {
    const lanes = use(Lanes);
    /** The chat's state at its last sign of life. By the time of a tick, the fold has moved on. */
    const running = new Map<Lane, JsonObject>();

    function note(lane: Lane, state: JsonObject | undefined): void {
      if (lane.active && state) running.set(lane, state);
      else running.delete(lane);
    }

    return {
      envelope: ({ subscription }) => note(lanes.latest.lane, subscription?.confirmed),
      snapshot: ({ client, snapshot, subscription }) =>
        note(lanes.of(client, snapshot.channel), subscription.confirmed),
      tick({ entry }, fold) {
        for (const [lane, state] of running) {
          const silence = entry.t - lane.t;
          if (lane.conn !== entry.conn || silence < STALL_MS) continue;
          running.delete(lane);
          const view = fold.clients.get(lane.client)?.subscriptions.get(lane.channel);
          if (!lane.active || view?.status !== 'live' || view.uncertain || isWaiting(state)) continue;
          report({
            n: lane.n,
            channel: lane.channel,
            side: 'host',
            since: lane.active.n,
            related: [lane.active.n, entry.n],
            cause: `${lane.channel} ${lane.active.id}`,
            serial: lane.highestSeq,
            message: `The host sent nothing for turn ${named(lane.active.id)} of ${shortChannel(lane.channel)} for ${duration(silence)}, with no tool running and no question open. The user sees a spinner and no progress.`,
          });
        }
      },
    };
  },
};

function isWaiting(chat: JsonObject): boolean {
  return objectsOf(objectOf(chat.activeTurn).responseParts).some(({ kind, toolCall, response }) =>
    kind === 'toolCall'
      ? !NOT_WAITED_ON.has(objectOf(toolCall).status)
      : kind === 'inputRequest' && response === undefined,
  );
}
