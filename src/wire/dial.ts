// Connects to a host over WebSocket.
import type { IncomingMessage } from 'node:http';
import { connect } from 'node:net';
import { WebSocket } from 'ws';
import { reasonOf, UserError } from '../support/errors.js';
import { Refusal, type Accepted, type UpgradeRequest } from './link.js';
import { SOCKET_OPTIONS, WebSocketLink } from './websocket.js';

export interface Upstream {
  url: URL;
  socketPath?: string;
}

const HANDSHAKE_LIMIT_MS = 30_000;
const REFUSAL_BODY_LIMIT = 64 * 1024;
const BAD_GATEWAY = 502;
/** Headers that belong to one hop. */
const OWN_HEADER =
  /^(host|connection|upgrade|keep-alive|content-length|transfer-encoding|sec-websocket-(key|version|accept|extensions|protocol))$/i;

/** The error does not repeat the text, which may hold a token. */
export function parseUpstream(text: string): Upstream {
  const [, socketPath, target] = /^(?:(?:ws\+)?unix:(?:\/\/)?|(?=\/))([^:?]+):?(.*)$/.exec(text) ?? [];
  const address = socketPath ? `ws://localhost/${target!.replace(/^\//, '')}` : text.replace(/^http/, 'ws');
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^wss?:$/.test(url.protocol)) {
    throw new UserError(
      '--upstream takes ws://HOST:PORT, wss://HOST or ws+unix:///path/to.sock, with any path and query',
    );
  }
  return { url, socketPath };
}

export function isLocal({ url }: Upstream): boolean {
  return /^(localhost|127\.[\d.]+|\[::1\])$/.test(url.hostname);
}

/** The name has no path, query or user, so it holds no credential and is safe to print. */
export function upstreamName({ url, socketPath }: Upstream): string {
  return socketPath ?? `${url.protocol}//${url.host}`;
}

/** The client's path goes under the upstream's, and its query members replace those of the same name. */
export function mergedUrl({ url }: Upstream, target: string): string {
  const [, path = '', query = ''] = /^([^?#]*)\??([^#]*)/.exec(target)!;
  const base = url.pathname.replace(/\/$/, '');
  const fullPath = path === '/' || path === '' ? url.pathname : `${path}/`.startsWith(`${base}/`) ? path : base + path;
  const own = url.search.slice(1).split('&').filter(Boolean);
  const theirs = query.split('&').filter(Boolean);
  const replaced = new Set(theirs.map((member) => member.split('=')[0]));
  const merged = new URL(url);
  merged.pathname = fullPath;
  merged.search = [...own.filter((member) => !replaced.has(member.split('=')[0])), ...theirs].join('&');
  merged.hash = '';
  return merged.href;
}

/** Rejects with a Refusal. */
export function dial(upstream: Upstream, upgrade: UpgradeRequest): Promise<Accepted> {
  const { socketPath } = upstream;
  return new Promise((resolve, reject) => {
    const ws = new WebSocket(mergedUrl(upstream, upgrade.target), {
      ...SOCKET_OPTIONS,
      handshakeTimeout: HANDSHAKE_LIMIT_MS,
      headers: Object.fromEntries(Object.entries(upgrade.headers).filter(([name]) => !OWN_HEADER.test(name))),
      ...(socketPath && { createConnection: (() => connect(socketPath)) as typeof connect }),
      finishRequest(request) {
        // We set the header ourselves, because `ws` would fail a handshake in which the host picks no subprotocol.
        if (upgrade.subprotocols.length > 0)
          request.setHeader('Sec-WebSocket-Protocol', upgrade.subprotocols.join(', '));
        request.end();
      },
    });
    ws.on('error', (error) =>
      reject(new Refusal(BAD_GATEWAY, `cannot reach ${upstreamName(upstream)}: ${reasonOf(error)}`)),
    );
    ws.on('upgrade', (response) => {
      const subprotocol = response.headers['sec-websocket-protocol'];
      delete response.headers['sec-websocket-protocol'];
      ws.on('open', () =>
        resolve({ link: new WebSocketLink(ws, response.socket), subprotocol, headers: passedHeaders(response) }),
      );
    });
    ws.on('unexpected-response', (request, response) => {
      let body = Buffer.alloc(0);
      response.on('data', (chunk: Buffer) => {
        body = Buffer.concat([body, chunk]);
        if (body.length > REFUSAL_BODY_LIMIT) response.destroy();
      });
      response.on('error', () => {});
      response.on('close', () => {
        const reason = `${upstreamName(upstream)} refused the connection with HTTP ${response.statusCode}`;
        reject(new Refusal(response.statusCode!, reason, passedHeaders(response), body));
        request.destroy();
      });
    });
  });
}

function passedHeaders({ rawHeaders }: IncomingMessage): string[] {
  return rawHeaders.flatMap((name, index) =>
    index % 2 === 0 && !OWN_HEADER.test(name) ? [`${name}: ${rawHeaders[index + 1]}`] : [],
  );
}
