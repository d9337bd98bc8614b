// A running recorder gets generated input on each socket that it has, and must go on recording.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { addressesOf } from '../../src/proxy/control/address.js';
import { LABEL_PREFIX } from '../../src/proxy/hops/messages.js';
import { privateSockets } from '../../src/wire/private-socket.js';
import { cli, scratch, start } from '../support/cli.js';
import { usePrivateSockets } from '../support/control.js';
import { notification, request, response } from '../support/frames.js';
import { damagedText, damagedValue, samples } from '../support/generated.js';
import { entriesOf, startProxy } from '../support/sockets.js';
import { serving } from '../support/transports.js';

usePrivateSockets();
const linesOf = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');
const closed = (socket) => new Promise((resolve) => socket.on('error', () => {}).on('close', resolve));

async function recordCat() {
  const file = join(scratch(), 'run.tape');
  const run = start(['record', '-o', file, '--', 'sh', '-c', 'echo $$; exec cat']);
  const [pid] = await run.printed('stdout', /^\d+/);
  async function expectUnharmed() {
    run.child.stdin.end('{"last":1}\n');
    const { status, stdout, stderr } = await run.done;
    expect({ status, stdout }).toEqual({ status: 0, stdout: `${pid}\n{"last":1}\n` });
    expect(stderr).not.toMatch(/bug|stopped|cannot write/);
    // What is exported can be read again.
    const text = join(scratch(), 'run.jsonl');
    await cli(['export', file, '-o', text]);
    expect((await entriesOf(text)).filter(({ line }) => line === '{"last":1}')).toHaveLength(2);
  }
  return { file, pid, expectUnharmed };
}

test('messages of a recorder below', async () => {
  const { pid, expectUnharmed } = await recordCat();
  const at = Number(process.hrtime.bigint()) / 1e6;
  const open = { at, conn: 1, event: { event: 'open', hop: 'below', command: ['a'], environment: { A_KEY: 'b' } } };
  const message = damagedValue([
    open,
    { at, conn: 1, event: { event: 'open', parent: 1, description: { name: 'half' } } },
    { at, conn: 1, dir: 's2c', frame: { shape: 'chunk', framing: 'lines' }, data: 'e30K', isLost: false },
    { at, conn: 1, event: { dir: 'c2s', line: '{}', original: '[]' } },
    { at, conn: 1, event: { event: 'fault', fault: 'cut on n:1', action: 'cut' } },
    { at, conn: 1, event: { event: 'close', by: 'host', code: 0 } },
    { divergence: ['a'] },
    { lookUp: [{ t: 0, conn: 1, dir: 'c2s', line: '{}' }] },
  ]);
  const lines = fc.array(message, { maxLength: 3 }).map((values) => linesOf([open, ...values]));
  const own = privateSockets(LABEL_PREFIX + pid).find(({ label }) => label === LABEL_PREFIX + pid);
  for (const text of samples(150, fc.oneof(lines, lines, damagedText(lines, [...'{"\n']))))
    await closed((await own.connect()).resume().end(text));
  await expectUnharmed();
});

test('orders, each of which gets one answer', async () => {
  const { file, expectUnharmed } = await recordCat();
  await cli(['mark', file]);
  const order = damagedValue([
    ['status'],
    ['mark', 'here'],
    ['offer', 'cancel now conn:1'],
    ['act', 'cut now conn:9'],
    ['arm', 'drop on 2nd method:none', null],
    ['setBreakpoint', 'method:none'],
    ['disarm'],
    ...['textOf', 'edit', 'release', 'drop'].map((name) => [name, 1, '{}']),
  ]);
  const orders = [...samples(200, order), ['disarm']];
  const socket = connect(addressesOf(file)[0].path).setEncoding('utf8');
  socket.write(`not JSON\n${linesOf(orders)}`);
  let answers = '';
  socket.on('data', (text) => (answers += text));
  while (answers.split('\n').length <= orders.length + 1) await once(socket, 'data');
  await closed(socket.end());
  expect(answers.trim().split('\n')).toHaveLength(orders.length + 1);
  await expectUnharmed();
});

test('HTTP requests, and the answers and events of the host', async () => {
  const frames = [
    request(1, 'initialize', { protocolVersion: 1 }),
    request(2, 'session/load', { sessionId: 's' }),
    notification('session/update', { sessionId: 's' }),
    response(2, { sessionId: 's' }),
  ];
  const body = damagedValue(frames.map((line) => JSON.parse(line))).map((value) => JSON.stringify(value));
  const events = damagedText(
    body.map((json) => `id: 1\ndata: ${json}\n\n`.repeat(2)),
    [...':\r\n\0', 'data', 'retry: x\n'],
  );
  const answers = samples(50, fc.tuple(fc.constantFrom(200, 200, 200, 202, 204, 302, 401, 404, 500, 999), events));
  let answered = 0;
  const host = createServer(async (asked, answer) => {
    const isOpening = !asked.headers['acp-connection-id'];
    const [status, text] = isOpening ? [200, response(1, {})] : answers[answered++ % answers.length];
    await asked.toArray().catch(() => {});
    answer.writeHead(status, { 'Acp-Connection-Id': `c${answered}` }).end(text);
  });
  const proxy = await startProxy(`http://${await serving(host)}/acp`);
  async function open() {
    const headers = { 'Content-Type': 'application/json' };
    const answer = await fetch(proxy.url, { method: 'POST', headers, body: frames[0] });
    expect(await answer.text()).toBe(response(1, {}));
    return answer.headers.get('acp-connection-id');
  }
  const whole = fc
    .tuple(
      fc.constantFrom('POST', 'POST', 'GET', 'GET', 'DELETE', 'OPTIONS'),
      fc.constantFrom('/', '//', '/%zz?%', '*', '/\\', 'acp:'),
      body,
    )
    .map(
      ([method, target, json]) =>
        `${method} ${target} HTTP/1.1\r\nHost: a\r\nAcp-Connection-Id: ID\r\nAcp-Session-Id: s\r\n` +
        `Content-Type: application/json\r\nContent-Length: ${Buffer.byteLength(json)}\r\n\r\n${json}`,
    );
  const headers = [
    'Upgrade: websocket\r\nConnection: upgrade',
    'Expect: 100-continue',
    'Origin: é',
    'Authorization: Basic =',
  ];
  const pieces = [
    ...'\0é %',
    '\r\n',
    ...[...headers, 'Transfer-Encoding: chunked'].map((line) => `\r\n${line}\r\nX: `),
  ];
  for (const texts of samples(
    25,
    fc.array(fc.oneof(whole, damagedText(whole, pieces)), { minLength: 1, maxLength: 5 }),
  )) {
    const id = await open();
    for (const text of texts) {
      const socket = connect(new URL(proxy.url).port, '127.0.0.1').resume();
      // A request that was cut short gets no answer.
      socket.setTimeout(50, () => socket.end());
      socket.once('data', () => socket.destroy()).write(text.replace('ID', id));
      await closed(socket);
    }
  }
  await open();
  const { status, stderr } = await proxy.stop();
  expect(stderr).not.toMatch(/bug|recording stopped/);
  expect(status).toBe(0);
  expect(answered).toBeGreaterThan(0);
});
