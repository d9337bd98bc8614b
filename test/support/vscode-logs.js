// VS Code's real AHP logger, writing real files, and a host just able enough to give it something to log.
import { once } from 'node:events';
import { appendFile, mkdir, rm, stat } from 'node:fs/promises';
import { AhpJsonlLogger } from '@codingame/monaco-vscode-api/vscode/vs/platform/agentHost/common/ahpJsonlLogger';
import { onTestFinished } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { notification, response } from './frames.js';
import { URI } from './vscode-client.js';

const files = {
  createFolder: (uri) => mkdir(uri.fsPath, { recursive: true }),
  writeFile: (uri, { buffer }) => appendFile(uri.fsPath, buffer),
  resolve: (uri) => stat(uri.fsPath),
  del: (uri) => rm(uri.fsPath),
};

/** It writes under `logsHome`/ahp. `log` takes a frame's text. */
export function vscodeLogger(logsHome, { connectionId = 'localhost:8765', ...options } = {}) {
  const problems = { trace() {}, warn() {}, error: console.error };
  const settings = { logsHome: URI.file(logsHome), logId: connectionId, connectionId, transport: 'websocket' };
  const logger = new AhpJsonlLogger({ ...settings, ...options }, files, problems);
  return {
    log: (dir, text) => logger.log(JSON.parse(text), dir, Buffer.byteLength(text)),
    flush: () => logger.flush(),
  };
}

/** A `dial` for `vscodeClient` that starts a logger for each connection, as VS Code's WebSocket transport does. */
export function loggedDial(url, logsHome, options) {
  const loggers = [];
  const dial = async (hear, closed) => {
    const logger = vscodeLogger(logsHome, options);
    loggers.push(logger);
    const socket = new WebSocket(url);
    socket.on('close', closed).on('message', (data) => (logger.log('s2c', String(data)), hear(String(data))));
    await once(socket, 'open');
    return { send: (text) => (logger.log('c2s', text), socket.send(text, () => {})), close: () => socket.close() };
  };
  return { dial, flush: () => Promise.all(loggers.map((logger) => logger.flush())) };
}

/** One session with one chat. It answers a turn at once, unless its text is "wait". */
export async function startSmallHost() {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  const cut = () => server.clients.forEach((socket) => socket.terminate());
  onTestFinished(() => (cut(), server.close()));
  const chat = 'ahp-chat:/0a1b2c3d-0000-4000-8000-000000000001';
  const summary = { resource: chat, title: '', status: 1, modifiedAt: '2030-01-01T00:00:00.000Z' };
  const session = { provider: 'small', title: '', status: 1, lifecycle: 'ready', activeClients: [] };
  const stateOf = (channel) =>
    channel === chat ? { ...summary, turns: [] } : { ...session, chats: [summary], defaultChat: chat };
  let serverSeq = 0;

  server.on('connection', (socket) => {
    let clientId;
    const act = (channel, action, origin) =>
      socket.send(notification('action', { channel, action, serverSeq: ++serverSeq, origin }));
    const snapshot = (resource, state) => ({ resource, state, fromSeq: serverSeq });
    const answers = {
      initialize: () => ({ protocolVersion: '1.0.0', serverSeq, snapshots: [snapshot('ahp-root://', { agents: [] })] }),
      reconnect: () => ({ type: 'replay', actions: [], missing: [] }),
      subscribe: ({ channel }) => ({ snapshot: snapshot(channel, stateOf(channel)) }),
    };
    socket.on('message', (data) => {
      const { id, method, params } = JSON.parse(data);
      clientId ??= params.clientId;
      if (id !== undefined) return socket.send(response(id, answers[method]?.(params) ?? null));
      if (method !== 'dispatchAction') return;
      const { channel, action, clientSeq } = params;
      act(channel, action, { clientId, clientSeq });
      if (action.type !== 'chat/turnStarted' || action.message.text === 'wait') return;
      const { turnId } = action;
      act(channel, { type: 'chat/responsePart', turnId, part: { kind: 'markdown', id: 'p', content: '' } });
      for (const content of ['Héllo ', 'wörld']) act(channel, { type: 'chat/delta', turnId, partId: 'p', content });
      act(channel, { type: 'chat/turnComplete', turnId, duration: 5 });
    });
  });
  await once(server, 'listening');
  return { url: `ws://127.0.0.1:${server.address().port}/`, cut };
}
