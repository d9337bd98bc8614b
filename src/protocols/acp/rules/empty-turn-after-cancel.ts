import { duration } from '../../../support/duration.js';
import { DISTURBED_ORDER } from '../../../core/parts/rule.js';
import { Prompts, wasCancelled } from './prompts.js';
import type { AcpRule } from './rule.js';

export const emptyTurnAfterCancel: AcpRule = {
  id: 'acp/empty-turn-after-cancel',
  severity: 'warning',
  firesWhen: 'The prompt after a cancel ends normally with nothing in it.',
  explanation:
    'The user stops the agent, asks something else and gets no answer. Usually the end of the cancelled turn was ' +
    'taken for the end of the new one, or the new prompt was taken as a steer and dropped.',
  silencedBy: DISTURBED_ORDER,
  watch({ report, use }) {
    const prompts = use(Prompts);
    return {
      action(_, { entry }) {
        for (const { n, t, conn, sessionId, previous, cancel, hasOutput, outcome } of prompts.justEnded) {
          if (hasOutput || cancel || outcome?.stopReason !== 'end_turn' || outcome.prompt.length === 0) continue;
          if (previous?.conn !== conn || !wasCancelled(previous)) continue;
          report({
            n: entry.n,
            channel: sessionId,
            conn,
            side: 'host',
            since: n,
            related: [previous.n, previous.cancel?.n, n],
            message: `The agent ended the prompt of entry ${n}, the first after a cancelled one, in ${duration(entry.t - t)} with no output at all. The user's message gets no answer.`,
          });
        }
      },
    };
  },
};
