// The list of sessions at the current position, for a `listSessions` that the recording does not have there.
import type { Message } from '../../../core/message.js';
import { objectOf, objectsOf, type JsonObject } from '../../../support/json.js';
import type { PlayedState } from './played-state.js';

export class SessionList {
  #summaries = new Map<unknown, JsonObject>();
  readonly #removed = new Set<unknown>();

  see(message: Message, request: Message | undefined): void {
    const { method, params } = message;
    if (method === 'root/sessionAdded') this.#add(objectOf(params.summary));
    else if (method === 'root/sessionRemoved') this.#removed.add(params.session);
    else if (method === 'root/sessionSummaryChanged' && this.#summaries.has(params.session)) {
      this.#add({ ...this.#summaries.get(params.session), ...objectOf(params.changes) });
    } else if (message.kind === 'response' && request?.method === 'disposeSession')
      this.#removed.add(request.params.channel);
    else if (message.kind === 'response' && request?.method === 'listSessions') {
      if (request.params.cursor === undefined) this.#summaries = new Map();
      for (const summary of objectsOf(message.result.items)) this.#add(summary);
    }
  }

  /** A session that the host has not announced yet is summed up from its state. */
  items(playedStates: Iterable<PlayedState>): JsonObject[] {
    const items = new Map(this.#summaries);
    for (const [resource, state] of [...playedStates].flatMap((played) => played.sessions())) {
      const { provider, title, status, workingDirectories, defaultChat } = state;
      const { modifiedAt } = objectsOf(state.chats)[0] ?? {};
      const fromState = {
        resource,
        provider,
        createdAt: modifiedAt,
        modifiedAt,
        workingDirectories,
        defaultChat,
        status,
      };
      items.set(resource, { ...fromState, ...items.get(resource), title });
    }
    return [...items.values()].filter(({ resource }) => !this.#removed.has(resource));
  }

  #add(summary: JsonObject): void {
    this.#summaries.set(summary.resource, summary);
    this.#removed.delete(summary.resource);
  }
}
