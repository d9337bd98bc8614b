import { shortChannel } from '../../../support/display.js';
import { DISTURBED_ORDER } from '../../../core/parts/rule.js';
import { named } from '../../../core/wording.js';
import { Lanes } from './feeds.js';
import type { AhpRule } from './rule.js';

/** Two name a turn that has ended on purpose, and a cancel that crosses the end loses nothing. */
const HARMLESS = new Set(['chat/truncated', 'chat/turnResume', 'chat/turnCancelled']);
const ENDINGS = new Map([
  ['cancelled', 'was cancelled'],
  ['erased', 'was erased'],
  ['error', 'had failed'],
]);

export const actionAfterTurnEnd: AhpRule = {
  id: 'ahp/action-after-turn-end',
  severity: 'warning',
  firesWhen: 'The host sends an action for a turn that has ended or was erased.',
  explanation:
    'Clients ignore the action, so work that really happened, such as a command that ran to its end, shows nowhere. ' +
    "It usually means that a cancel did not stop the agent. The echo of a client's own late action does not count.",
  silencedBy: DISTURBED_ORDER,
  watch({ report, use }) {
    const lanes = use(Lanes);
    return {
      envelope({ envelope: { type, action, channel, origin, serverSeq } }, { entry }) {
        const { lane, order, isNews, activeBefore } = lanes.latest;
        const { turnId } = action;
        if (typeof turnId !== 'string' || turnId === activeBefore?.id) return;
        const end = lane.ended.get(turnId);
        if (!end || end.serverSeq === serverSeq || origin || !isNews || order !== 'next') return;
        if (!type.startsWith('chat/') || HARMLESS.has(type)) return;
        report({
          n: entry.n,
          channel,
          side: 'host',
          related: [end.n],
          cause: `${channel} ${turnId}`,
          serial: serverSeq,
          message: `The host sent ${named(type)} for turn ${named(turnId)} of ${shortChannel(channel)} after that turn ${ENDINGS.get(end.outcome) ?? 'had ended'}. Clients drop it, so the user never sees what the agent went on to do.`,
        });
      },
    };
  },
};
