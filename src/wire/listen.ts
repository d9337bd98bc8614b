// Takes clients over WebSocket, and on the same port over streamable HTTP.
import { once } from 'node:events';
import { createServer, STATUS_CODES, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { WebSocketServer } from 'ws';
import { reasonOf, UserError } from '../support/errors.js';
import { HttpEndpoint, METHODS } from './http/endpoint.js';
import { emptyAnswer, respond, Status, type Routing } from './http/messages.js';
import { ABRUPT, Refusal, type Accepted, type Link, type UpgradeRequest } from './link.js';
import { SOCKET_OPTIONS, WebSocketLink } from './websocket.js';

export type NetworkTransport = 'websocket' | 'http';

export interface ListenOptions {
  host?: string;
  port: number;
  /** Web origins that may connect, such as `https://vscode.dev`. */
  allowedOrigins?: readonly string[];
  /** Without it, only WebSocket is served. */
  routing?: Routing;
  /** The transport that the listener's `url` names. */
  transport?: NetworkTransport;
  /** Throws a Refusal for a request that may not be made. The host never hears of it. */
  admit?(upgrade: UpgradeRequest): void;
  /** Called before the client is accepted, so that it gets the host's own answer. Rejects with a Refusal. */
  reach(upgrade: UpgradeRequest, transport: NetworkTransport): Promise<Accepted>;
  onConnected(client: Link, answer: Accepted, upgrade: UpgradeRequest, transport: NetworkTransport): void;
  onRefused(refusal: Refusal): void;
}

export interface Listener {
  url: string;
  /** Stops listening, and ends the sockets that are still open after a moment. */
  close(): Promise<void>;
}

const LOOPBACK = '127.0.0.1';
const CLOSE_GRACE_MS = 1000;
const HEADERS_LIMIT_MS = 60_000;
const EDITOR_ORIGIN = /^vscode-(file|app):\/\//;

export async function listen(options: ListenOptions): Promise<Listener> {
  const { host = LOOPBACK, allowedOrigins = [], routing } = options;
  const answers = new WeakMap<IncomingMessage, Accepted>();
  const sockets = new Set<Duplex>();
  const webSockets = new WebSocketServer({
    ...SOCKET_OPTIONS,
    noServer: true,
    clientTracking: false,
    handleProtocols: (_offered, request) => answers.get(request)?.subprotocol ?? false,
  });
  webSockets.on('headers', (headers, request) => headers.push(...(answers.get(request)?.headers ?? [])));

  const endpoint =
    routing &&
    new HttpEndpoint({
      routing,
      reach: (request) => options.reach(request, 'http'),
      onConnected: (...connection) => options.onConnected(...connection, 'http'),
    });

  // A POST waits unread for as long as the other side is behind.
  const server = createServer({ requestTimeout: 0, headersTimeout: HEADERS_LIMIT_MS }, (request, response) => {
    if (endpoint) void onRequest(endpoint, request, response);
    else response.writeHead(426, { Upgrade: 'websocket' }).end();
  });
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

  function checkOrigin({ headers: { origin } }: UpgradeRequest): void {
    if (origin !== undefined && !EDITOR_ORIGIN.test(origin) && !origins.has(origin))
      throw new Refusal(Status.forbidden, `refused a web page from ${origin}; --allow-origin lets it in`);
  }

  async function onRequest(http: HttpEndpoint, message: IncomingMessage, response: ServerResponse): Promise<void> {
    const request = upgradeRequestOf(message);
    try {
      checkOrigin(request);
      allowPage(request, response);
      // A browser's preflight has no credentials, and never reaches the host.
      if (message.method === 'OPTIONS') return respond(response, emptyAnswer(Status.noContent));
      options.admit?.(request);
      await http.serve(request, message, response);
    } catch (error) {
      if (response.destroyed) return;
      const refusal = refusalOf(error);
      // A client's last requests on a connection that has ended are no news.
      if (refusal.status !== Status.notFound) options.onRefused(refusal);
      respond(response, refusal);
    }
  }

  async function onUpgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    socket.on('error', () => {});
    const upgrade = upgradeRequestOf(request);
    let answer: Accepted;
    try {
      checkOrigin(upgrade);
      options.admit?.(upgrade);
      answer = await options.reach(upgrade, 'websocket');
    } catch (error) {
      const refusal = refusalOf(error);
      options.onRefused(refusal);
      return refuse(socket, refusal);
    }
    answers.set(request, answer);
    let client: Link | undefined;
    if (server.listening)
      webSockets.handleUpgrade(request, socket, head, (ws) => (client = new WebSocketLink(ws, socket, true)));
    // The client may have left meanwhile, or sent a broken handshake.
    if (client) options.onConnected(client, answer, upgrade, 'websocket');
    else answer.link.close({ code: ABRUPT });
  }

  return {
    url: `${options.transport === 'http' ? 'http' : 'ws'}://${host.includes(':') ? `[${host}]` : host}:${port}`,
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

function refusalOf(error: unknown): Refusal {
  return error instanceof Refusal ? error : new Refusal(Status.badGateway, reasonOf(error));
}

/** Lets a web page that may connect make its requests and read the answers. */
function allowPage({ headers }: UpgradeRequest, response: ServerResponse): void {
  if (headers.origin === undefined) return;
  response.setHeader('Access-Control-Allow-Origin', headers.origin);
  response.setHeader('Access-Control-Allow-Credentials', 'true');
  response.setHeader('Access-Control-Allow-Methods', METHODS);
  response.setHeader('Access-Control-Allow-Headers', headers['access-control-request-headers'] ?? '');
  response.setHeader('Access-Control-Expose-Headers', 'Acp-Connection-Id');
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
