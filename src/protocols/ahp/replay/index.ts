import { preview } from '../../../support/display.js';
import { arrayOf, objectOf, objectsOf, stringOf, type JsonObject } from '../../../support/json.js';
import { isResponse, type Message } from '../../../core/message.js';
import type { Particulars, ReplayRules, Scopes, Weight } from '../../../core/parts/replay.js';
import { roleOf } from '../describe.js';
import { ROOT } from '../frames.js';
import { chatsIn, isUiDispatch } from './frames.js';
import { AhpFakeClient } from './client.js';
import { AhpHost } from './host.js';
import { withOwnSessions } from './own-sessions.js';
import { AhpGuard, isHarmless } from './safety.js';

const CALL = /^(create|dispose|move|invoke|run|fetch)[A-Z]|^resource(Write|Copy|Delete|Move|Mkdir)$/;
const INCIDENTAL = new Set(
  `_meta clientSeq serverSeq fromSeq lastSeenServerSeq startedAt modifiedAt createdAt timestamp duration durationMs
   flowControl windows delivery view subscriptions initialSubscriptions
   protocolVersions clientInfo locale workingDirectories workingDirectory cwd defaultDirectory`.split(/\s+/),
);

function weigh(message: Message): Weight {
  if (isResponse(message)) return 'ordered';
  const { method, params } = message;
  if (method === 'dispatchAction') return isUiDispatch(params) ? 'chore' : 'ordered';
  if (message.kind === 'notification' || method === 'ping') return 'chore';
  if (method === 'initialize' || method === 'reconnect') return 'opening';
  return method === 'subscribe' ? 'watch' : CALL.test(method) ? 'call' : 'query';
}

/** A chat belongs with its session. Terminals and changesets are their own scope only once a client acts on them. */
function scopes(): Scopes {
  const scopeOf = new Map<string, string>();
  return {
    see({ step: { entry, facts }, message }) {
      const { channel } = facts;
      if (channel === undefined || channel === ROOT) return;
      if (entry.dir === 'c2s' && !scopeOf.has(channel) && /^create(Session|Terminal)$/.test(message.method ?? ''))
        scopeOf.set(channel, channel);
      if (entry.dir !== 's2c' || (facts.type && facts.type !== 'session/chatAdded')) return;
      for (const chat of chatsIn(message))
        if (typeof chat === 'string') scopeOf.set(channel, channel).set(chat, channel);
    },
    of: (channel) => scopeOf.get(channel ?? ''),
  };
}

function actionParticulars(action: JsonObject): Particulars {
  switch (action.type) {
    case 'chat/turnStarted':
      return { ids: [stringOf(action.turnId)], times: [stringOf(action.startedAt)] };
    case 'chat/pendingMessageSet':
      return { ids: [stringOf(action.id)] };
    case 'chat/toolCallStart':
      return { ids: [stringOf(action.toolCallId)] };
    case 'chat/toolCallContentChanged':
      return { ids: objectsOf(action.content).map(({ resource }) => stringOf(resource)) };
    case 'chat/inputRequested':
      return { ids: [stringOf(objectOf(action.request).id)] };
    case 'session/chatAdded':
      return { ids: [stringOf(objectOf(action.summary).resource)] };
    default:
      return {};
  }
}

function particulars(message: Message, method: string | undefined): Particulars {
  const { params } = message;
  if (message.method === 'action' || message.method === 'dispatchAction')
    return actionParticulars(objectOf(params.action));
  if (isResponse(message) || message.method === 'channel/snapshot') return { ids: chatsIn(message).map(stringOf) };
  if (method === 'initialize' || method === 'reconnect') return { ids: [stringOf(params.clientId)] };
  const created =
    method === 'createChat'
      ? params.chat
      : method === 'createSession' || method === 'createTerminal'
        ? params.channel
        : undefined;
  return {
    ids: [stringOf(created), stringOf(params.progressToken)],
    folders: [params.workingDirectory ?? params.cwd, ...arrayOf(params.workingDirectories)].map(stringOf),
  };
}

export const replay: ReplayRules = {
  sharesState: true,
  reconnectMethod: 'reconnect',
  weigh,
  scopes,
  particulars,
  isIncidental: (key, method) =>
    INCIDENTAL.has(key) ||
    (method === 'initialize' && key === 'capabilities') ||
    // What this editor offers, and how large its window is.
    (method === 'createSession' && (key === 'activeClient' || key === 'progressToken')) ||
    (method === 'createTerminal' && (key === 'cols' || key === 'rows')),
  answerMayDiffer: (method) => method.startsWith('resource'),
  isHousekeeping: ({ step: { facts }, message }) =>
    roleOf(facts.method, facts.type) === 'housekeeping' ||
    (message.kind === 'notification' && message.method.startsWith('vscode/')),
  isSnapshot: ({ method }) => method === 'channel/snapshot',
  replyKey({ step: { entry, facts }, message }) {
    if (!facts.clientSeq || facts.channel === ROOT) return undefined;
    return `${facts.clientSeq} ${entry.dir === 'c2s' ? facts.client : stringOf(objectOf(message.params.origin).clientId)}`;
  },
  isHarmless,
  guard: () => new AhpGuard(),
  withOwnSessions,
  reportsSideEffect: ({ params }) =>
    /^chat\/toolCall(Complete|ContentChanged)$/.test(stringOf(objectOf(params.action).type) ?? ''),
  turnFailure({ params }) {
    const { type, error, part } = objectOf(params.action);
    if (params.rejectionReason)
      return type === 'chat/turnStarted' ? `the rejection ${preview(params.rejectionReason)}` : undefined;
    return type === 'chat/error' ? `the error ${preview(objectOf(error ?? objectOf(part).error).message)}` : undefined;
  },
  landmark: ({ step: { facts }, message }) =>
    /^chat\/(turnStarted|toolCall(Start|Ready|Complete|Confirmed|AuthRequired)|inputRequested)$/.test(facts.type ?? '')
      ? { name: facts.type!, subject: objectOf(message.params.action).toolCallId }
      : undefined,
  host: (stage) => new AhpHost(stage),
  client: (stage) => new AhpFakeClient(stage),
};
