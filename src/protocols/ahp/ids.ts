// Where AHP messages bring in new ids.
import { isResponse, type Message } from '../../core/message.js';
import type { Facts, Id } from '../../core/step.js';
import { arrayOf, objectOf, objectsOf, stringOf, type JsonObject } from '../../support/json.js';
import { chatsIn } from './frames.js';

const id = (kind: Id['kind'], value: unknown, scope?: string): Id => ({ kind, value: stringOf(value), scope });

export function ids(message: Message, { method, type, channel }: Facts): Id[] {
  const { params } = message;
  if (type !== undefined) return idsOfAction(objectOf(params.action), channel);
  if (isResponse(message) || message.method === 'channel/snapshot')
    return chatsIn(message).map((chat) => id('channel', chat));
  if (method === 'initialize' || method === 'reconnect') return [id('client', params.clientId)];
  const created =
    method === 'createChat'
      ? params.chat
      : method === 'createSession' || method === 'createTerminal'
        ? params.channel
        : undefined;
  const folders = [params.workingDirectory ?? params.cwd, ...arrayOf(params.workingDirectories)];
  return [id('channel', created), id('other', params.progressToken), ...folders.map((folder) => id('folder', folder))];
}

function idsOfAction(action: JsonObject, chat: string | undefined): Id[] {
  switch (action.type) {
    case 'chat/turnStarted':
      return [id('turn', action.turnId, chat), id('time', action.startedAt)];
    case 'chat/pendingMessageSet':
      return [id('message', action.id, chat)];
    case 'chat/toolCallStart':
      return [id('tool call', action.toolCallId, chat)];
    case 'chat/toolCallContentChanged':
      return objectsOf(action.content).map(({ resource }) => id('channel', resource));
    case 'chat/inputRequested':
      return [id('other', objectOf(action.request).id, chat)];
    case 'session/chatAdded':
      return [id('channel', objectOf(action.summary).resource)];
    default:
      return [];
  }
}
