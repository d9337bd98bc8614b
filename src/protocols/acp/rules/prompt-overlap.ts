import { clip } from '../../../support/display.js';
import { errorText } from '../../../core/message.js';
import { DISTURBED_TIMING } from '../../../core/parts/rule.js';
import { named } from '../../../core/wording.js';
import { Prompts, type Prompt } from './prompts.js';
import type { AcpRule } from './rule.js';

export const promptOverlap: AcpRule = {
  id: 'acp/prompt-overlap',
  severity: 'info',
  firesWhen: 'Two prompts are open in one session.',
  explanation:
    'Updates do not say which prompt they belong to, and agents differ: some cancel the first, some queue the second, ' +
    'some fail one. The finding comes when both have ended, and says what became of each.',
  silencedBy: DISTURBED_TIMING,
  watch({ report, use }) {
    const prompts = use(Prompts);
    /** The earlier prompt under the later. */
    const overlaps = new Map<Prompt, Prompt>();

    function found(second: Prompt, first: Prompt): void {
      overlaps.delete(second);
      report({
        n: second.n,
        channel: second.sessionId,
        conn: second.conn,
        side: 'client',
        related: [first.n, first.cancel?.n, first.end?.n, second.end?.n],
        message: `The client sent a prompt while that of entry ${first.n} was open${first.cancel && first.cancel.n < second.n ? ', though cancelled' : ''}. The first ${fateOf(first)}; the second ${fateOf(second)}. Output in between may show under either.`,
      });
    }

    return {
      action({ sessionId, action }) {
        if (action.type === 'prompt') {
          const [first, second] = prompts.openIn(sessionId).slice(-2);
          if (first?.id !== undefined && second && !first.isOurs && !second.isOurs) overlaps.set(second, first);
        } else if (action.type === 'end') {
          for (const [second, first] of overlaps) if (first.outcome && second.outcome) found(second, first);
        }
      },
      end() {
        for (const [second, first] of overlaps) found(second, first);
      },
    };
  },
};

function fateOf({ outcome, end }: Prompt): string {
  if (!outcome) return 'was never answered';
  if (outcome.status === 'interrupted') return 'was cut off with its agent process';
  if (outcome.error) return `failed at entry ${end?.n} with ${clip(errorText(outcome.error), 100)}`;
  return `ended at entry ${end?.n} with ${outcome.stopReason === undefined ? 'no stop reason' : named(outcome.stopReason)}`;
}
