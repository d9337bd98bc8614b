import { count, shortChannel } from '../../../support/display.js';
import { obtain } from '../../../support/maps.js';
import { isInjected } from '../../frame-flags.js';
import { Recent } from '../../recent.js';
import { named } from '../../../core/wording.js';
import type { AcpRule } from './rule.js';

interface Early {
  n: number;
  type: string | undefined;
  amount: number;
}

export const updateBeforeSession: AcpRule = {
  id: 'acp/update-before-session',
  severity: 'warning',
  firesWhen: 'An update names a session before the response that creates it.',
  explanation:
    'The client does not know the id yet, and may drop the update. Slash commands or modes are then missing. The ' +
    'agent should send its response first.',
  silencedBy: ['tampering', 'reordering'],
  watch({ report }) {
    /** For each connection with a `session/new` open: how many are, and the updates since, by session. */
    const creating = new Map<number, { open: number; updates: Recent<string, Early> }>();
    return {
      request({ entry, facts }) {
        if (facts.method === 'session/new')
          obtain(creating, entry.conn, () => ({ open: 0, updates: new Recent(1000) })).open++;
      },
      notification({ entry, facts: { method, channel, type } }) {
        const updates = creating.size > 0 && creating.get(entry.conn)?.updates;
        if (!updates || method !== 'session/update' || channel === undefined || isInjected(entry)) return;
        obtain(updates, channel, () => ({ n: entry.n, type, amount: 0 })).amount++;
      },
      response({ entry: { n, conn }, facts: { method, channel = '', request } }) {
        const pending = method === 'session/new' && creating.get(conn);
        if (!pending) return;
        if (--pending.open === 0) creating.delete(conn);
        const early = pending.updates.get(channel);
        if (!early) return;
        const more = early.amount > 1 ? ` and ${count(early.amount - 1, 'more update')}` : '';
        const message = `The agent sent ${named(early.type)}${more} for session ${shortChannel(channel)} before the response that gives the client that id. The editor may drop it, and the user never sees it.`;
        report({ n: early.n, conn, side: 'host', related: [request, n], cause: `${conn} ${early.type}`, message });
      },
      close: ({ entry }) => void creating.delete(entry.conn),
    };
  },
};
