import { duration } from '../../../support/duration.js';
import { isInjected } from '../../frame-flags.js';
import { ANY_DISTURBANCE } from '../../../core/parts/rule.js';
import { Prompts, type Mark } from './prompts.js';
import type { AcpRule } from './rule.js';

/** An answer may still be on its way for this long. */
const IN_FLIGHT_MS = 1000;

interface Permission {
  conn: number;
  sessionId: string;
  cancel: Pick<Mark, 'n' | 't'> | undefined;
  /** Its turn has ended, or the client has sent another prompt. */
  isLeftBehind?: boolean;
}

export const permissionLeftOpen: AcpRule = {
  id: 'acp/permission-left-open',
  severity: 'error',
  firesWhen: 'The client never answers a permission request after cancelling.',
  explanation:
    'A client that cancels must answer every open permission request with the outcome `cancelled`. An agent that ' +
    'waits for it never ends the turn. An answer that comes after the turn has ended is fine.',
  silencedBy: ANY_DISTURBANCE,
  watch({ report, use, timeOn }) {
    const prompts = use(Prompts);
    /** By entry. */
    const open = new Map<number, Permission>();

    function judge(n: number, { conn, sessionId, cancel, isLeftBehind }: Permission, hasClientLeft: boolean): void {
      open.delete(n);
      if (!cancel) return;
      const waited = timeOn(conn) - cancel.t;
      // A request that came after the cancel may not have been read yet, whatever else has happened.
      if (waited < IN_FLIGHT_MS && (cancel.n < n || (!isLeftBehind && !hasClientLeft))) return;
      const message = `The client cancelled the turn at entry ${cancel.n} and never answered this permission request, in the ${duration(waited)} that followed. An agent that waits for the answer hangs, and the session with it.`;
      report({ n, channel: sessionId, conn, side: 'client', related: [cancel.n], message });
    }

    return {
      action({ sessionId, action }, { entry }) {
        if (action.type === 'update' || isInjected(entry)) return;
        if (action.type === 'permission') {
          const cancel = prompts.openIn(sessionId).at(-1)?.cancel;
          open.set(entry.n, { conn: entry.conn, sessionId, cancel: cancel?.isOurs ? undefined : cancel });
        }
        for (const permission of open.values()) {
          if (permission.sessionId !== sessionId || permission.conn !== entry.conn) continue;
          if (action.type === 'cancel') permission.cancel ??= { n: entry.n, t: entry.t };
          if (entry.dir && (action.type === 'end' || action.type === 'prompt')) permission.isLeftBehind = true;
        }
      },
      response: ({ request }) => void (request && open.delete(request.entry.n)),
      close({ entry }) {
        const hasClientLeft = entry.event === 'close' && entry.by === 'client';
        for (const [n, permission] of open) if (permission.conn === entry.conn) judge(n, permission, hasClientLeft);
      },
      end() {
        for (const [n, permission] of open) judge(n, permission, false);
      },
    };
  },
};
