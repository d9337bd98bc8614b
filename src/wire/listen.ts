// Takes clients over WebSocket.
import { once } from 'node:events';
import { createServer, STATUS_CODES, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { WebSocketServer } from 'ws';
import { reasonOf, UserError } from '../support/errors.js';
import { ABRUPT, Refusal, type Accepted, type Link, type UpgradeRequest } from './link.js';
import { SOCKET_OPTIONS, WebSocketLink } from './websocket.js';

export interface ListenOptions {
  host?: string;
  port: number;
  /** Web origins that may connect, such as `https://vscode.dev`. */
  allowedOrigins?: readonly string[];
  /** Throws a Refusal for a client that may not connect. The host never hears of it. */
  admit?(upgrade: UpgradeRequest): void;
  /** Called before the client is accepted, so that it gets the host's own answer. Rejects with a Refusal. */
  reach(upgrade: UpgradeRequest): Promise<Accepted>;
  onConnected(client: Link, answer: Accepted, upgrade: UpgradeRequest): void;
  onRefused(refusal: Refusal): void;
}

export interface Listener {
  url: string;
  /** Stops listening, and ends the sockets that are still open after a moment. */
  close(): Promise<void>;
}

const LOOPBACK = '127.0.0.1';
const FORBIDDEN = 403;
const CLOSE_GRACE_MS = 1000;
const EDITOR_ORIGIN = /^vscode-(file|app):\/\//;

export async function listen(options: ListenOptions): Promise<Listener> {
  const { host = LOOPBACK, allowedOrigins = [] } = options;
  const answers = new WeakMap<IncomingMessage, Accepted>();
  const sockets = new Set<Duplex>();
  const webSockets = new WebSocketServer({
    ...SOCKET_OPTIONS,
    noServer: true,
    clientTracking: false,
    handleProtocols: (_offered, request) => answers.get(request)?.subprotocol ?? false,
  });
  webSockets.on('headers', (headers, request) => headers.push(...(answers.get(request)?.headers ?? [])));

  const server = createServer((_request, response) => response.writeHead(426, { Upgrade: 'websocket' }).end());
  server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  server.on('upgrade', (request, socket, head) => void onUpgrade(request, socket, head));
  server.listen(options.port, host);
  await once(server, 'listening').catch((error: unknown) => {
    throw new UserError(`cannot listen on ${host}:${options.port}: ${reasonOf(error)}`);
  });
  const { port } = server.address() as AddressInfo;
  // Some libraries send the address that they dial as their origin. We serve no web page, so that origin is safe.
  const origins = new Set([
    ...allowedOrigins.map((origin) => origin.replace(/\/$/, '')),
    `http://${LOOPBACK}:${port}`,
    `http://localhost:${port}`,
  ]);

  async function onUpgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    socket.on('error', () => {});
    const upgrade = upgradeRequestOf(request);
    const { origin } = request.headers;
    let answer: Accepted;
    try {
      if (origin !== undefined && !EDITOR_ORIGIN.test(origin) && !origins.has(origin)) {
        throw new Refusal(FORBIDDEN, `refused a web page from ${origin}; --allow-origin lets it in`);
      }
      options.admit?.(upgrade);
      answer = await options.reach(upgrade);
    } catch (error) {
      const refusal = error instanceof Refusal ? error : new Refusal(502, reasonOf(error));
      options.onRefused(refusal);
      return refuse(socket, refusal);
    }
    answers.set(request, answer);
    let client: Link | undefined;
    if (server.listening)
      webSockets.handleUpgrade(request, socket, head, (ws) => (client = new WebSocketLink(ws, socket)));
    // The client may have left meanwhile, or sent a broken handshake.
    if (client) options.onConnected(client, answer, upgrade);
    else answer.link.close({ code: ABRUPT });
  }

  return {
    url: `ws://${host.includes(':') ? `[${host}]` : host}:${port}`,
    async close() {
      const timer = setTimeout(() => sockets.forEach((socket) => socket.destroy()), CLOSE_GRACE_MS);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(timer);
    },
  };
}

function upgradeRequestOf({ url = '/', headers }: IncomingMessage): UpgradeRequest {
  return {
    target: url,
    headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, String(value)])),
    subprotocols: headers['sec-websocket-protocol']?.split(',').map((name) => name.trim()) ?? [],
  };
}

function refuse(socket: Duplex, { status, headers, body }: Refusal): void {
  const head = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ''}`,
    ...headers,
    `Content-Length: ${body.length}`,
    'Connection: close',
  ];
  socket.end(Buffer.concat([Buffer.from(`${head.join('\r\n')}\r\n\r\n`, 'latin1'), body]), () => socket.destroy());
}
