import { DISTURBED_ORDER } from '../../../core/parts/rule.js';
import { wasCancelled } from '../../../core/turns.js';
import { named } from '../../../core/wording.js';
import { duration } from '../../../support/duration.js';
import { stringOf } from '../../../support/json.js';
import { isTurnContent, isUserMessage } from '../parts.js';
import { Loads } from './loads.js';
import type { AcpRule } from './rule.js';

export const updateAfterTurn: AcpRule = {
  id: 'acp/update-after-turn',
  severity: 'warning',
  firesWhen: 'Turn content arrives with no turn or load open. It is an error if the last turn was cancelled.',
  explanation:
    'Editors drop such content, or show it under the wrong message. The agent answered the prompt before it had ' +
    'sent everything, or went on after a cancel. Commands, modes, config and usage may change at any time.',
  silencedBy: DISTURBED_ORDER,
  watch({ report, use }) {
    const loads = use(Loads);
    return {
      action({ sessionId, action, before }, { entry: { n, t, conn }, connection }, fold) {
        if (action.type !== 'update' || before.running.length > 0 || before.loading || loads.lateFor) return;
        const { update } = action;
        if (!isTurnContent(update)) return;
        // In version 2, a user message may begin a turn from elsewhere, and a tool may go on in the background.
        if (fold.versions.get(conn) === 2 && (isUserMessage(update) || update.toolCallId !== undefined)) return;
        const ended = connection.turns.lastEnded(sessionId);
        const last = ended?.start.conn === conn ? ended : undefined;
        // A turn may have been open before the recording began.
        if (!last && fold.sessions.get(sessionId)?.uncertain) return;

        const isCancelled = last !== undefined && wasCancelled(last);
        const when = last
          ? `${duration(t - last.end!.t)} after it had ended the ${isCancelled ? 'cancelled ' : ''}prompt of entry ${last.start.n}`
          : 'before any prompt';
        report({
          n,
          channel: sessionId,
          conn,
          side: 'host',
          severity: isCancelled ? 'error' : 'warning',
          // A prompt that is missing may have overlapped the last one.
          since: last?.previous?.start.n ?? 0,
          related: [last?.start.n, last?.cancel?.n, last?.end?.n],
          cause: `${sessionId} ${last?.start.n}`,
          message: `The agent sent ${named(stringOf(update.sessionUpdate))} ${when}. ${isCancelled ? 'The user sees output go on after stop.' : 'The editor drops it, or shows it outside any turn.'}`,
        });
      },
    };
  },
};
