import { ErrorCode } from '../../core/message.js';
import type { Report } from '../../core/parts/rule.js';
import type { EndedTurn, Turn } from '../../core/turns.js';
import { preview } from '../../support/display.js';
import { overlapSubject, turnText, type TurnRule } from './rule.js';

/** A prompt that is refused this soon after the end of a cancelled turn is taken to have met that turn. */
const WIND_DOWN_MS = 5000;

export const failed: TurnRule = {
  id: 'turn/failed',
  severity: 'warning',
  firesWhen: 'A prompt is refused, or its turn ends with an error.',
  explanation:
    "The finding quotes the host. A prompt that is refused just after a cancel has usually met the old turn's lock, and " +
    'the host should hold it until that turn has wound down. A host may refuse a second prompt while the first runs, or ' +
    'fail the first for it, so that is only a note.',
  judgesOneSide: true,
  silencedBy: ['tampering', 'reordering'],
  watch: ({ report }) => ({
    turnEnded(turn, { entry, connection, message }) {
      const { channel, start, end, cancel, outcome, key } = turn;
      if ((outcome.ending !== 'failed' && outcome.ending !== 'rejected') || cancel) return;
      const rival = connection.turns.running(channel).find((other) => !other.cancel);
      if (rival && (rival.start.isInjected || start.isInjected)) return;
      const words = preview(outcome.error, 240);
      const stopped = stoppedJustBefore(turn);
      const what =
        outcome.ending === 'rejected' || stopped
          ? `refused the prompt of ${turnText(turn)}`
          : `failed ${turnText(turn)}`;
      const verdict: Pick<Report, 'message' | 'side' | 'severity' | 'related'> = rival
        ? {
            severity: 'info',
            side: 'client',
            related: [start.n, rival.start.n],
            message: `The host ${what}, while the prompt of entry ${rival.start.n} was open too: ${words}.`,
          }
        : {
            side:
              !stopped && message?.kind === 'error' && message.error.code === ErrorCode.invalidParams
                ? 'client'
                : 'host',
            related: [start.n, stopped?.cancel?.n],
            message: stopped
              ? `The host ${what}, which came just after the cancel of entry ${stopped.cancel!.n}: ${words}. The user stops the agent, and the next message is lost.`
              : `The host ${what}: ${words}. The user gets an error in place of an answer.`,
          };
      report({
        ...verdict,
        n: entry.n,
        channel,
        conn: entry.conn,
        cause: `${channel} ${outcome.error}`,
        serial: end.serial,
        unlessExplained: [start.n, rival ? overlapSubject(turn) : undefined],
        explains: rival ? [] : [key],
      });
    },
  }),
};

function stoppedJustBefore({ previous, start, hasOutput }: EndedTurn): Turn | undefined {
  const isSoon = previous?.cancel && start.t - (previous.end?.t ?? start.t) < WIND_DOWN_MS;
  return isSoon && !hasOutput ? previous : undefined;
}
