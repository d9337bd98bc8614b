import { ANY_DISTURBANCE } from '../../core/parts/rule.js';
import type { Turn } from '../../core/turns.js';
import { closeText } from '../../core/wording.js';
import { duration } from '../../support/duration.js';
import { stopSubject, turnText, type TurnRule } from './rule.js';

const PATIENCE_MS = 3000;

export const stopUnanswered: TurnRule = {
  id: 'turn/stop-unanswered',
  severity: 'warning',
  firesWhen: `A turn is still running ${duration(PATIENCE_MS)} or more after its cancel, when the connection or the recording ends.`,
  explanation:
    'The user presses stop, nothing happens, and they give up. Look for a cancel that waits behind a model request, or ' +
    'that a bridge does not pass on.',
  silencedBy: ANY_DISTURBANCE,
  watch({ report, timeOn, connections }) {
    function judge(turns: readonly Turn[], conn: number, how: string, closedAt?: number): void {
      for (const turn of turns) {
        const { cancel, channel, key } = turn;
        if (cancel?.conn !== conn || timeOn(conn) - cancel.t < PATIENCE_MS) continue;
        report({
          n: cancel.n,
          channel,
          conn,
          side: 'host',
          related: [turn.start.n, closedAt],
          explains: [key],
          unlessExplained: [cancel.n, stopSubject(turn)],
          message: `The host had not ended ${turnText(turn)} ${duration(timeOn(conn) - cancel.t)} after this cancel, when ${how}. To the user, stop did nothing.`,
        });
      }
    }

    return {
      close({ entry, connection, ended }) {
        if (entry.event === 'close')
          judge([...ended, ...connection.turns.running()], entry.conn, closeText(entry), entry.n);
      },
      end() {
        for (const { turns, conn } of connections()) judge(turns.running(), conn, 'the recording ended');
      },
    };
  },
};
