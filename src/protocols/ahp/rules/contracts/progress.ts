import { preview } from '../../../../support/display.js';
import { isInjected, isRedacted } from '../../../frame-flags.js';
import { Recent } from '../../../recent.js';
import { named } from '../../../../core/wording.js';
import type { Contract } from './contract.js';

export const progress: Contract = (breach) => {
  /** By the entry of its request. */
  const open = new Recent<number, { conn: number; token: string }>(1000);
  const given = new Recent<string, true>(1000);
  const openOn = (conn: number): [number, { token: string }][] =>
    [...open].filter(([, request]) => request.conn === conn);
  return {
    request({ entry, message: { method, params } }) {
      const token = params.progressToken;
      if (typeof token !== 'string' || entry.dir !== 'c2s' || isInjected(entry) || isRedacted(token)) return;
      const { n, conn } = entry;
      const holder = openOn(conn).find(([, request]) => request.token === token);
      open.set(n, { conn, token });
      given.set(token, true);
      if (!holder) return;
      const text = `gave ${named(method)} the progressToken ${preview(token)}, which an open request has. Their progress gets mixed up.`;
      breach({ n, side: 'client', clause: 'token reused', text, related: [holder[0]] });
    },
    response: ({ request }) => void (request && open.delete(request.entry.n)),
    notification({ entry, message: { method, params } }) {
      if (method !== 'root/progress') return;
      const token = params.progressToken;
      // With no request waiting for progress, it may be about work that the host took on by itself.
      const waiting = openOn(entry.conn).map(([n]) => n);
      if (waiting.length === 0 || isRedacted(token) || (typeof token === 'string' && given.has(token))) return;
      const text = `reported progress under the token ${preview(token)}, which no request gave. The user sees no progress.`;
      breach({ n: entry.n, side: 'host', clause: 'token unknown', text, related: waiting });
    },
  };
};
