// WebSocket peers that do only what a test tells them.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { cli, scratch, start } from './cli.js';
import { jsonLines } from './shared.js';

const RAW = { skipUTF8Validation: true, autoPong: false, maxPayload: 0 };

/** Gives a socket a queue of what it hears, so that nothing is missed between two awaits. */
function queued(socket) {
  const heard = [];
  socket
    .on('message', (data, isBinary) => heard.push({ data, isBinary }) && socket.emit('heard'))
    .on('error', () => {});
  const closed = new Promise((resolve) =>
    socket.on('close', (code, reason) => resolve({ code, reason: String(reason) })),
  );
  async function next() {
    while (heard.length === 0) await once(socket, 'heard');
    return heard.shift();
  }
  onTestFinished(() => socket.terminate());
  return Object.assign(socket, {
    heard,
    closed,
    next,
    nextText: async () => String((await next()).data),
    nextJson: async () => JSON.parse((await next()).data),
  });
}

/** `where` is a port or a socket path. `accept()` resolves with the next connection. */
export async function startHost({ where = 0, server = createServer(), onSocket, ...options } = {}) {
  const sockets = [];
  const webSockets = new WebSocketServer({ server, ...RAW, ...options });
  webSockets.on('connection', (socket, request) => {
    if (onSocket)
      return onSocket(
        socket.on('error', () => {}),
        request,
      );
    sockets.push(Object.assign(queued(socket), { request }));
    webSockets.emit('accepted');
  });
  await once(typeof where === 'string' ? server.listen(where) : server.listen(where, '127.0.0.1'), 'listening');
  const stop = () =>
    new Promise((resolve) => (webSockets.clients.forEach((socket) => socket.terminate()), server.close(resolve)));
  onTestFinished(stop);
  const { port } = server.address();
  async function accept() {
    while (sockets.length === 0) await once(webSockets, 'accepted');
    return sockets.shift();
  }
  return { url: `ws://127.0.0.1:${port}`, port, accept, stop, webSockets };
}

export const echo = (socket) => socket.on('message', (data, binary) => socket.send(data, { binary }));

export async function connect(url, { protocols, ...options } = {}) {
  const socket = queued(new WebSocket(url, protocols, { ...RAW, ...options }));
  await once(socket, 'open');
  return socket;
}

/** The HTTP answer to an upgrade that is refused. */
export async function refusalFrom(url, options) {
  const [, response] = await once(new WebSocket(url, options), 'unexpected-response');
  return { status: response.statusCode, headers: response.headers, body: (await response.toArray()).join('') };
}

/** Starts a command that listens, on a free port. */
export async function startListening(args, options) {
  const run = start([...args, '--listen', 0], options);
  const [, url] = await run.printed('stderr', /listening on (\w+:\S+\d)/);
  return { ...run, url };
}

export const entriesOf = async (file) => jsonLines((await cli(['export', file])).stdout);

export async function startProxy(upstream, args = [], { file = join(scratch(), 'run.tape'), ...options } = {}) {
  const proxy = await startListening(['record', '--upstream', upstream, '-o', file, ...args], options);
  return { ...proxy, file, finish: async () => (await proxy.stop(), entriesOf(file)) };
}

/** A client and a host with the proxy between them. */
export async function throughProxy(...faults) {
  const host = await startHost();
  const proxy = await startProxy(
    host.url,
    faults.flatMap((fault) => ['--fault', fault]),
  );
  const client = await connect(proxy.url);
  return { proxy, client, host: await host.accept(), server: host };
}
