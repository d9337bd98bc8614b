// Traffic through a proxy: round trips first, and then one long stream. The proxy has a process of its own.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { WebSocket, WebSocketServer } from 'ws';
import { ahpDelta, rpc } from './frames.js';
import { onLines, peerCommand } from './peer.js';
import { launch, median, newFile, tape } from './processes.js';

const [WARM_UP_TRIPS, TRIPS] = [1000, 2000];
const TOKEN_QUERY = '?tkn=bench-token-0123456789';
const BURST = 500;

/** Counts the frames that come before each response. */
class Caller {
  #frames = 0;
  #id = 0;
  #answered;

  constructor(send) {
    this.send = send;
  }

  hear = (text) => (text.includes('"result"') ? this.#answered(this.#frames) : this.#frames++);

  async call(method, params) {
    const start = performance.now();
    this.#frames = 0;
    const frames = await new Promise(
      (resolve) => ((this.#answered = resolve), this.send(rpc({ id: this.#id++, method, params }))),
    );
    return { frames, ms: performance.now() - start };
  }

  async measure(method, params, frames) {
    const trips = [];
    for (let trip = 0; trip < WARM_UP_TRIPS + TRIPS; trip++) trips.push((await this.call('ping', {})).ms);
    const stream = await this.call(method, { ...params, frames });
    if (stream.frames !== frames) throw new Error(`${stream.frames} of ${frames} frames came`);
    return { perSecond: (1000 * frames) / stream.ms, tripMs: median(trips.slice(WARM_UP_TRIPS)) };
  }
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

export async function dialWhenUp(port) {
  for (let tries = 0; tries < 1200; tries++, await sleep(50)) {
    const socket = new WebSocket(`ws://127.0.0.1:${port}/${TOKEN_QUERY}`);
    if (await once(socket, 'open').catch(() => false)) return socket;
  }
  throw new Error(`nothing listens on port ${port}`);
}

/** `proxy(port, upstreamUrl)` gives its command. The upstream has a token, so that redaction has work to do. */
export async function overWebSocket(proxy, frames) {
  const host = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  host.on('connection', (socket) =>
    socket.on('message', async (data) => {
      const { id, params } = JSON.parse(data);
      for (let seq = 1; seq <= (params.frames ?? 0); seq++) {
        if (seq % BURST !== 0) socket.send(ahpDelta('ahp-chat:/c1', 't1', seq));
        else await new Promise((resolve) => socket.send(ahpDelta('ahp-chat:/c1', 't1', seq), resolve)).then(nextTurn);
      }
      socket.send(rpc({ id, result: null }));
    }),
  );
  await once(host, 'listening');
  const port = await freePort();
  const child = launch(proxy(port, `ws://127.0.0.1:${host.address().port}/${TOKEN_QUERY}`));
  const socket = await dialWhenUp(port);
  const caller = new Caller((text) => socket.send(text));
  socket.on('message', (data) => caller.hear(String(data)));
  const result = await caller.measure('stream', { channel: 'ahp-chat:/c1' }, frames);
  socket.close();
  await once(socket, 'close');
  child.kill();
  await child.exited;
  host.close();
  return result;
}

/** `proxy` is the command that goes in front of the agent's. With no frames it only times the first answer. */
export async function overStdio(proxy, frames) {
  const start = performance.now();
  const child = launch([...proxy, ...peerCommand('agent')], ['pipe', 'pipe', 'ignore']);
  const caller = new Caller((text) => child.stdin.write(`${text}\n`));
  onLines(child.stdout, caller.hear);
  await caller.call('initialize', { protocolVersion: 1 });
  const startMs = performance.now() - start;
  const result = frames && (await caller.measure('session/prompt', { sessionId: 's1', prompt: [] }, frames));
  child.stdin.end();
  await child.exited;
  return { ...result, startMs };
}

/** Kills the recorder in the middle of a stream. Gives how long before that the first frame that it lacks was forwarded. */
export async function lossAtKill(frames) {
  const file = newFile();
  const child = launch(tape('record', '-o', file, '--', ...peerCommand('agent')), ['pipe', 'pipe', 'ignore']);
  const arrivals = [];
  let killedAt;
  onLines(child.stdout, () => {
    if (arrivals.push(performance.now()) !== frames) return;
    child.kill('SIGKILL');
    killedAt = performance.now();
  });
  child.stdin.write(
    `${rpc({ id: 0, method: 'session/prompt', params: { sessionId: 's1', prompt: [], frames: 2 * frames } })}\n`,
  );
  await child.exited;
  const db = new Database(file);
  const stored = db.prepare(`SELECT count(*) FROM entries WHERE dir = 's2c'`).pluck().get();
  db.close();
  return killedAt - (arrivals[stored] ?? killedAt);
}
