import { protocolNamed } from '../protocols/index.js';
import type { Protocol } from '../core/protocol.js';
import type { Recording } from '../store/recording.js';
import { UserError } from '../support/errors.js';
import { obtain } from '../support/maps.js';

/** The recording's protocol, and its connections that speak it, grouped by client. `only` keeps one connection's group. */
export function castOf(
  recording: Recording,
  only?: number,
): { protocol: Protocol; groups: { client?: string; conns: number[] }[] } {
  const speaking = recording.connections().filter(({ protocol }) => protocol !== null);
  const first =
    speaking.find(({ conn, protocol }) => (only === undefined ? protocol !== 'jsonrpc' : conn === only)) ??
    (only === undefined ? speaking[0] : undefined);
  if (!first)
    throw new UserError(
      `${recording.name} has no JSON-RPC frames${only === undefined ? '' : ` on connection ${only}`} to play`,
    );
  const protocol = protocolNamed(first.protocol as Protocol['name']);
  const groups = new Map<unknown, { client?: string; conns: number[] }>();
  for (const { conn, client } of speaking.filter((connection) => connection.protocol === first.protocol)) {
    const key = protocol.replay.sharesState ? (client ?? conn) : conn;
    obtain(groups, key, () => ({ client: client ?? undefined, conns: [] })).conns.push(conn);
  }
  return { protocol, groups: [...groups.values()].filter(({ conns }) => only === undefined || conns.includes(only)) };
}
