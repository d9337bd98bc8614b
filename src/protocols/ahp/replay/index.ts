import type { ReplayPart, Sessions } from '../../../core/parts/replay.js';
import { objectOf, stringOf } from '../../../support/json.js';
import { chatsIn, ROOT } from '../frames.js';
import { AhpAutoplay } from './autoplay.js';
import { AhpFakeClient } from './client.js';
import { AhpHost } from './host.js';
import { clientPart } from './client-part.js';
import { isAutomatic } from './moves.js';
import { opening } from './opening.js';
import { withOwnSessions } from './own-sessions.js';
import { AhpGuard, isHarmless } from './safety.js';

/** A chat belongs with its session. Terminals and changesets count as sessions only once a client acts on them. */
function sessions(): Sessions {
  const sessionOf = new Map<string, string>();
  return {
    see({ entry, facts, message }) {
      const { channel } = facts;
      if (channel === undefined || channel === ROOT) return;
      if (entry.dir === 'c2s' && !sessionOf.has(channel) && /^create(Session|Terminal)$/.test(message.method ?? ''))
        sessionOf.set(channel, channel);
      if (entry.dir !== 's2c' || (facts.type && facts.type !== 'session/chatAdded')) return;
      for (const chat of chatsIn(message))
        if (typeof chat === 'string') sessionOf.set(channel, channel).set(chat, channel);
    },
    of: (channel) => sessionOf.get(channel ?? ''),
  };
}

export const replay: ReplayPart = {
  ...clientPart,
  reconnectMethod: 'reconnect',
  sessions,
  answerMayDiffer: (method) => method.startsWith('resource'),
  replyKey({ entry, facts, message }) {
    if (!facts.clientSeq || facts.channel === ROOT) return undefined;
    return `${facts.clientSeq} ${entry.dir === 'c2s' ? facts.client : stringOf(objectOf(message.params.origin).clientId)}`;
  },
  landmark: ({ facts, message }) =>
    /^chat\/(turnStarted|toolCall(Start|Ready|Complete|Confirmed|AuthRequired)|inputRequested)$/.test(facts.type ?? '')
      ? { name: facts.type!, subject: objectOf(message.params.action).toolCallId }
      : undefined,
  isHarmless,
  isAutomatic,
  opening,
  guard: () => new AhpGuard(),
  withOwnSessions,
  host: (context) => new AhpHost(context),
  autoplay: (context) => new AhpAutoplay(context),
  client: (context) => new AhpFakeClient(context),
};
