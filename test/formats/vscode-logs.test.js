import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { cli, scratch, start } from '../support/cli.js';
import { failure, notification, piecesOf, request, response } from '../support/frames.js';
import { findingsOf, imported, statesOf } from '../support/recordings.js';
import { captureEntries, protocolOf } from '../support/shared.js';
import { sweep } from '../support/sweep.js';
import { newChat, until, vscodeClient } from '../support/vscode-client.js';
import { loggedDial, startSmallHost, vscodeLogger } from '../support/vscode-logs.js';

const TERMINAL = 'ahp-terminal:/t';
const output = (serverSeq, data) =>
  notification('action', { channel: TERMINAL, action: { type: 'terminal/data', data }, serverSeq });
const filesIn = (home) => readdirSync(join(home, 'ahp')).map((name) => join(home, 'ahp', name));
const eventsOf = (entries) => entries.filter(({ event }) => event).map(({ event, conn }) => `${event} ${conn}`);
const rulesOf = (entries) => findingsOf(entries).map(({ rule }) => rule);

/** Logs a client that watches a terminal, and then `lines` from the host. */
async function logTerminal(lines, options, home = scratch()) {
  const logger = vscodeLogger(home, options);
  const snapshots = [{ resource: TERMINAL, state: { title: '', content: [], claim: {} }, fromSeq: 0 }];
  logger.log('c2s', request(1, 'initialize', { clientId: options?.clientId ?? 'a', initialSubscriptions: [TERMINAL] }));
  logger.log('s2c', response(1, { protocolVersion: '1.0.0', serverSeq: 0, snapshots }));
  for (const line of lines) logger.log('s2c', line);
  await logger.flush();
  return home;
}

test("a run in VS Code's log has the states and findings of the same run through the proxy", async () => {
  const host = await startSmallHost();
  const [home, tape] = [scratch(), join(scratch(), 'proxy.tape')];
  const proxy = start(['record', '--upstream', host.url, '--listen', 0, '-o', tape]);
  const [url] = await proxy.printed('stderr', /ws:\/\/127\.0\.0\.1:\d+/);
  const { dial, flush } = loggedDial(url, home, { maxFileSizeBytes: 2000, maxFiles: 100 });
  const client = vscodeClient(dial);
  await client.connect();
  const { chat, startTurn, turnEnded } = await newChat(client);
  startTurn('t1', 'wait');
  await until(chat, ({ verifiedValue }) => verifiedValue.activeTurn);
  host.cut();
  startTurn('t2', 'and this');
  await turnEnded('t2');
  const seen = JSON.parse(JSON.stringify(chat.verifiedValue));
  client.dispose();
  await Promise.all([flush(), proxy.stop()]);

  const [logged, recorded] = [(await imported(home)).entries, (await imported(tape)).entries];
  expect(filesIn(home).length).toBeGreaterThan(2);
  expect(eventsOf(logged)).toEqual(['open 1', 'close 1', 'open 2']);
  expect(statesOf(logged)).toEqual(statesOf(recorded));
  expect(statesOf(logged).at(-1).state).toEqual(seen);
  expect(rulesOf(logged)).toEqual(rulesOf(recorded));
  expect(rulesOf(logged)).toContain('ahp/turn-overwritten');
});

describe("captures, written again by VS Code's logger", () => {
  sweep(
    '%s keeps its states and findings',
    async (name) => {
      const [home, entries, loggers] = [scratch(), captureEntries(name), new Map()];
      vi.useFakeTimers({ toFake: ['Date'] });
      for (const { n, t, conn, dir, line } of entries.filter((entry) => entry.dir)) {
        vi.setSystemTime(Date.UTC(2030, 0) + t + n);
        if (!loggers.has(conn)) loggers.set(conn, vscodeLogger(home));
        loggers.get(conn).log(dir, line);
      }
      vi.useRealTimers();
      for (const logger of loggers.values()) await logger.flush();

      const logged = (await imported(home)).entries;
      expect(new Set(logged.map(({ conn }) => conn)).size).toBe(loggers.size);
      expect(statesOf(logged)).toEqual(statesOf(entries));
      expect(rulesOf(logged)).toEqual(rulesOf(entries));
    },
    { only: (name) => protocolOf(name) === 'ahp' && name !== 'ahp/fragments' },
  );
});

describe('rotated pieces', () => {
  const lines = Array.from({ length: 24 }, (_, index) => output(index + 1, `${index},`));
  const options = { maxFileSizeBytes: 600, maxFiles: 100, connectionId: '10.0.0.1' };

  test('are one connection, in whatever order they are named', async () => {
    const files = filesIn(await logTerminal(lines, options));
    expect(files.length).toBeGreaterThan(10);
    const { entries } = await imported(...files.toReversed());
    expect(eventsOf(entries)).toEqual(['open 1']);
    expect(entries.slice(3).map(({ line }) => line)).toEqual(lines);
  });

  test('leave a hole where one is missing', async () => {
    const home = await logTerminal(lines, options);
    rmSync(filesIn(home).find((path) => path.endsWith('10.0.0.1.3.jsonl')));
    const { entries } = await imported(home);
    expect(eventsOf(entries)).toEqual(['open 1', 'hole 1']);
    expect(statesOf(entries)[0].doubt).toBe('entries are missing from the recording');
  });

  test('start with a hole when VS Code has deleted the oldest', async () => {
    const { entries } = await imported(await logTerminal(lines, { ...options, maxFiles: 2 }));
    expect(eventsOf(entries)).toEqual(['open 1', 'hole 1']);
    expect(entries.at(-1).line).toBe(lines.at(-1));
  });
});

describe('what the logger left out', () => {
  test.each([
    ['a long message', [output(1, 'x'.repeat(1_100_000))], {}, "VS Code's log shortened this message"],
    ['the pieces of a split one', piecesOf(output(1, 'hello'), TERMINAL, 50), {}, "VS Code's log blanked this message"],
    [
      'what it had no time for',
      [output(1, 'x'.repeat(900)), output(2, 'y')],
      { maxPendingBytes: 900 },
      'entries are missing from the recording',
    ],
  ])('makes the state uncertain, and is no fault: %s', async (_what, lines, options, doubt) => {
    const { entries } = await imported(await logTerminal(lines, options));
    expect(statesOf(entries)[0].doubt).toBe(doubt);
    expect(rulesOf(entries).filter((rule) => rule !== 'rpc/not-judged')).toEqual([]);
  });
});

test('two windows on one host stay apart, and the log gives their times', async () => {
  const home = scratch();
  vi.useFakeTimers({ toFake: ['Date'], now: Date.UTC(2030, 0) });
  await logTerminal([], { clientId: 'first' }, home);
  vi.setSystemTime(Date.UTC(2030, 0) + 1500);
  await logTerminal([], { clientId: 'second' }, home);
  vi.useRealTimers();
  expect((await imported(home)).entries.filter(({ event }) => event)).toEqual([
    { n: 1, t: 0, conn: 1, event: 'open', at: '2030-01-01T00:00:00.000Z' },
    { n: 4, t: 1500, conn: 2, event: 'open', at: '2030-01-01T00:00:01.500Z' },
  ]);
});

test('one logger that outlives its connections gives one for each, and none for a refused reconnect', async () => {
  const home = scratch();
  const logger = vscodeLogger(home);
  const hello = (id, method) => logger.log('c2s', request(id, method, { clientId: 'a', lastSeenServerSeq: 0 }));
  hello(1, 'initialize');
  logger.log('s2c', response(1, {}));
  hello(2, 'reconnect');
  logger.log('s2c', failure(2, { code: -32008, message: 'who?' }));
  hello(3, 'initialize');
  await logger.flush();
  expect(eventsOf((await imported(home)).entries)).toEqual(['open 1', 'close 1', 'open 2']);
});

test.skipIf(process.platform !== 'linux')('list finds the logs, and every command takes what it prints', async () => {
  const env = { HOME: scratch(), XDG_CONFIG_HOME: '' };
  const home = await logTerminal([output(1, 'hi')], {}, join(env.HOME, '.config/Code - Insiders/logs/20300101T000000'));
  const listed = JSON.parse((await cli(['list', '--json'], { env })).stdout);
  expect(listed).toMatchObject([{ path: join(home, 'ahp'), source: 'vscode', protocols: ['ahp'] }]);
  expect((await cli(['log', listed[0].path])).stdout).toContain('terminal/data');
});

test('a folder with no logs is refused', async () => {
  await expect(imported(scratch())).rejects.toThrow("is a folder with none of VS Code's AHP logs in it");
});
