import { duration } from '../../../support/duration.js';
import type { Step } from '../../../core/protocol.js';
import { DISTURBED_TIMING } from '../../../core/parts/rule.js';
import { isToolOver, isTurnContent } from '../parts.js';
import type { SessionAction } from '../reducer.js';
import { canceller, Prompts, type Prompt } from './prompts.js';
import { Questions } from './questions.js';
import type { AcpRule } from './rule.js';

const WIND_DOWN_MS = 5000;
const PATIENCE_MS = 30_000;

export const cancelIgnored: AcpRule = {
  id: 'acp/cancel-ignored',
  severity: 'warning',
  firesWhen: `Work goes on more than ${duration(WIND_DOWN_MS)} after a cancel, or the turn has not ended after ${duration(PATIENCE_MS)}.`,
  explanation:
    'The stop button seems to do nothing, and the agent may go on spending tokens and changing files. A bridge often ' +
    'fails to pass the cancel to its backend. Closing a tool call is not work.',
  silencedBy: DISTURBED_TIMING,
  watch({ report, use }) {
    const [prompts, questions] = [use(Prompts), use(Questions)];
    const reported = new WeakSet<Prompt>();

    function judge(prompt: Prompt, patience: number, what: string, { entry }: Step): void {
      const { n, cancel, conn } = prompt;
      if (!cancel || entry.t - cancel.t <= patience || reported.has(prompt)) return;
      reported.add(prompt);
      const message = `${canceller(cancel)} cancelled the prompt of entry ${n}, and ${duration(entry.t - cancel.t)} later the agent ${what}. To the user, stop did nothing.`;
      report({
        n: cancel.n,
        channel: prompt.sessionId,
        conn,
        side: 'host',
        since: cancel.n,
        related: [n, entry.n],
        message,
      });
    }

    return {
      action({ sessionId, action }, step) {
        const open = prompts.openIn(sessionId);
        // With a newer prompt open, the work may be that one's.
        if (!open.at(-1)?.cancel || !isWork(action)) return;
        judge(open[0]!, WIND_DOWN_MS, 'was still working on it', step);
      },
      tick(step) {
        for (const prompt of prompts.openOn(step.entry.conn)) {
          if (prompt.cancel && !questions.areOpenIn(prompt.sessionId))
            judge(prompt, PATIENCE_MS, 'had not ended it', step);
        }
      },
    };
  },
};

function isWork(action: SessionAction): boolean {
  if (action.type !== 'update') return action.type === 'permission';
  return isTurnContent(action.update) && !isToolOver(action.update);
}
