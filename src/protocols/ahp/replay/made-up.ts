// The least that an editor needs of a state which the recording does not have.
import type { JsonObject } from '../../../support/json.js';

const LONG_AGO = '1970-01-01T00:00:00.000Z';
const IDLE = 1;
const IN_PROGRESS = 8;

export function madeUpRoot(providers: Iterable<string>, models: Iterable<string>): JsonObject {
  const agents = Array.from(providers, (provider) => ({
    provider,
    displayName: provider,
    description: 'Recorded by agent-tape',
    models: Array.from(models, (id) => ({ id, provider, name: id })),
  }));
  return { agents };
}

export function madeUpSession(provider: string, chats: readonly string[]): JsonObject {
  const summaries = chats.map((resource) => ({ resource, title: '', status: IDLE, modifiedAt: LONG_AGO }));
  return {
    provider,
    title: '',
    status: IDLE,
    lifecycle: 'ready',
    activeClients: [],
    chats: summaries,
    defaultChat: chats[0],
  };
}

/** `runningTurn` is one whose start is not recorded. */
export function madeUpChat(resource: string, runningTurn?: string): JsonObject {
  const chat = { resource, title: '', status: IDLE, modifiedAt: LONG_AGO, turns: [] };
  if (runningTurn === undefined) return chat;
  const message = { text: '(The prompt is not in the recording.)', origin: { kind: 'user' } };
  return { ...chat, status: IN_PROGRESS, activeTurn: { id: runningTurn, message, responseParts: [] } };
}
