import { shortChannel } from '../../../support/display.js';
import { stringOf } from '../../../support/json.js';
import { DISTURBED_ORDER } from '../../../core/parts/rule.js';
import { named } from '../../../core/wording.js';
import { Lanes } from './feeds.js';
import type { AhpRule } from './rule.js';

export const turnOverwritten: AhpRule = {
  id: 'ahp/turn-overwritten',
  severity: 'error',
  firesWhen: 'A turn start is accepted while another turn is active, which erases that turn.',
  explanation:
    'A chat has one active turn, and a new start replaces it without moving it to the history. The host should ' +
    'reject or queue the second start, or end the first turn before it.',
  silencedBy: DISTURBED_ORDER,
  watch({ report, use }) {
    const lanes = use(Lanes);
    return {
      envelope({ envelope: { type, action, channel, serverSeq }, subscription }, { entry }) {
        const { activeBefore, order, isNews } = lanes.latest;
        if (type !== 'chat/turnStarted' || !isNews || order !== 'next') return;
        // Before its snapshot comes, a client may have missed the end of the turn that it knows.
        if (!activeBefore || activeBefore.id === action.turnId || subscription?.isRestoring) return;
        const [erased, started] = [named(activeBefore.id), named(stringOf(action.turnId))];
        report({
          n: entry.n,
          channel,
          side: 'host',
          related: [activeBefore.n],
          cause: `${channel} ${activeBefore.id}`,
          serial: serverSeq,
          message: `The host started turn ${started} while ${erased} was running, and ${erased} is gone from the chat ${shortChannel(channel)}: the user sees its message and its output vanish.`,
        });
      },
    };
  },
};
