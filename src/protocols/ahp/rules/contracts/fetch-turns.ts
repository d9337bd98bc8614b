import { preview, shortChannel } from '../../../../support/display.js';
import { arrayOf, objectOf, stringOf } from '../../../../support/json.js';
import { isRedacted } from '../../../frame-flags.js';
import { ErrorCode } from '../../../jsonrpc/message.js';
import { Recent } from '../../../recent.js';
import { clientOf } from '../../fold.js';
import { Lanes, type Lane } from '../lanes.js';
import { reliableView, wrongAnswer, type Contract } from './contract.js';

export const fetchTurns: Contract = (breach, { use }) => {
  const lanes = use(Lanes);
  const cursors = new Recent<string, true>(5000);
  const loadedAt = new WeakMap<Lane, number>();
  /** What each request found: whether its cursor was the chat's next one, an earlier one or one never given. */
  const asked = new WeakMap<object, 'next' | 'unknown'>();
  const noteCursor = (cursor: unknown): void => void (typeof cursor === 'string' && cursors.set(cursor, true));
  return {
    snapshot: ({ snapshot }) => noteCursor(objectOf(snapshot.state).turnsNextCursor),
    envelope({ envelope: { type, action } }, { entry }) {
      if (type !== 'chat/turnsLoaded') return;
      loadedAt.set(lanes.latest.lane, entry.n);
      noteCursor(action.turnsNextCursor);
    },
    request(step, fold) {
      const chat = step.message.method === 'fetchTurns' && reliableView(step, fold, step.facts.channel)?.confirmed;
      const cursor = stringOf(step.message.params.cursor);
      if (!chat || isRedacted(cursor)) return;
      if (cursor !== undefined && !cursors.has(cursor)) asked.set(step.entry, 'unknown');
      else if (chat.turnsNextCursor !== undefined && (cursor ?? chat.turnsNextCursor) === chat.turnsNextCursor)
        asked.set(step.entry, 'next');
    },
    response(step, fold) {
      const { entry, facts, message, request } = step;
      if (request?.message.method !== 'fetchTurns' || facts.channel === undefined) return;
      const chat = shortChannel(facts.channel);
      const found = (clause: string, text: string): void =>
        breach({ n: entry.n, side: 'host', clause, text, related: [request.entry.n] });
      const wrong = asked.get(request.entry) === 'unknown' && wrongAnswer(message, ErrorCode.invalidParams);
      const hasLoaded = (loadedAt.get(lanes.of(clientOf(step), facts.channel)) ?? 0) > request.entry.n;

      if (message.kind === 'response' && arrayOf(message.result.turns).length > 0) {
        found(
          'turns in result',
          `put turns in the result of fetchTurns for ${chat}. Clients take them only from chat/turnsLoaded, so the user sees no older turns.`,
        );
      } else if (wrong) {
        found(
          'cursor',
          `got fetchTurns for ${chat} with the cursor ${preview(request.message.params.cursor)}, which it never gave, and ${wrong}. The client cannot tell that its place in the history is lost.`,
        );
      } else if (
        message.kind === 'response' &&
        asked.has(request.entry) &&
        !hasLoaded &&
        reliableView(step, fold, facts.channel)
      ) {
        found(
          'early answer',
          `answered fetchTurns for ${chat} before it sent chat/turnsLoaded. The client looks for the older turns and finds none.`,
        );
      }
    },
  };
};
