// The agent's requests to the client that have no answer yet: permissions, files, terminals.
import { isInjected } from '../../frame-flags.js';
import type { Tracker } from '../../../core/parts/rule.js';
import type { AcpWatcher } from './rule.js';

export class Questions implements Tracker {
  /** By entry. */
  readonly #open = new Map<number, { conn: number; sessionId: string | undefined }>();

  readonly watcher: AcpWatcher = {
    request: ({ entry, facts }) => {
      if (entry.dir === 's2c' && !isInjected(entry))
        this.#open.set(entry.n, { conn: entry.conn, sessionId: facts.channel });
    },
    response: ({ request }) => void (request && this.#open.delete(request.entry.n)),
    close: ({ entry }) => {
      for (const [n, { conn }] of this.#open) if (conn === entry.conn) this.#open.delete(n);
    },
  };

  /** A question that names no session may hold up any. */
  areOpenIn(sessionId: string): boolean {
    return [...this.#open.values()].some((question) => (question.sessionId ?? sessionId) === sessionId);
  }
}
