import { describe, expect, test } from 'vitest';
import { cli } from '../support/cli.js';
import { jsonLines } from '../support/shared.js';
import { startHost } from '../support/sockets.js';
import { startSdkServer } from '../support/transports.js';

const request = (id, method, params) => `${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`;
const OPENING =
  request(0, 'initialize', { protocolVersion: 1 }) + request(1, 'session/new', { cwd: '/', mcpServers: [] });
const prompt = (text) => request(2, 'session/prompt', { sessionId: 'session-1', prompt: [{ type: 'text', text }] });

describe.each(['ws', 'http'])('when stdin ends, a bridge to %s', (scheme) => {
  async function bridge(input, ...args) {
    const { url } = await startSdkServer();
    const run = await cli(['bridge', ...args, url.replace('http', scheme)], { input });
    return { ...run, answered: jsonLines(run.stdout).flatMap(({ id, result }) => (result ? id : [])) };
  }

  test('delivers the answers that are due', async () => {
    expect(await bridge(OPENING + prompt('hello'))).toMatchObject({ status: 0, stderr: '', answered: [0, 1, 2] });
  });

  test('gives up on a host that is silent, or that waits for the client', async () => {
    const failure = { status: 1, stderr: expect.stringContaining('not sent all the answers'), answered: [0, 1] };
    const runs = [
      bridge(OPENING + prompt('wait'), '--timeout', '1s'),
      bridge(OPENING + prompt('ask'), '--timeout', '1h'),
    ];
    expect(await Promise.all(runs)).toMatchObject([failure, failure]);
  });
});

test('a turn that outlasts the response to its prompt is due too', async () => {
  const host = await startHost();
  const done = cli(['bridge', host.url], { input: request(0, 'initialize', { protocolVersion: 2 }) + prompt('hello') });
  const socket = await host.accept();
  const send = (message) => socket.send(JSON.stringify({ jsonrpc: '2.0', ...message }));
  const state = (more) => ({ sessionId: 'session-1', update: { sessionUpdate: 'state_update', ...more } });
  await socket.next().then(socket.next);
  send({ id: 0, result: { protocolVersion: 2 } });
  send({ id: 2, result: { messageId: 'm' } });
  send({ method: 'session/update', params: state({ state: 'running' }) });
  // The pong shows that the bridge has read all that, and is still there.
  socket.ping();
  await new Promise((resolve) => socket.once('pong', resolve));
  send({ method: 'session/update', params: state({ state: 'idle', stopReason: 'end_turn' }) });
  expect(await done).toMatchObject({ status: 0, stdout: expect.stringContaining('end_turn') });
});
