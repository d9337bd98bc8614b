import { appendFileSync, existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { checkEntries } from '../../../src/analysis/checker.js';
import { stepsOf } from '../../../src/protocols/index.js';
import { cli, start } from '../../support/cli.js';
import {
  acpHandshake,
  acpSession,
  acpTurn,
  c2s,
  chunk,
  failure,
  notification,
  prompt,
  request,
  response,
  s2c,
  spaced,
  stop,
  textOf,
} from '../../support/frames.js';
import { anyShape, SHAPES } from '../../support/log-shapes.js';
import { fileWith, imported, renumbered } from '../../support/recordings.js';
import { captureEntries, ownNames } from '../../support/shared.js';
import { runs } from '../../support/slow.js';

const OPENING = [...acpHandshake(), ...acpSession(1, 's')];
/** Both sides have a request 2 open, and only the log's marks say who sent the extensions. */
const TALK = spaced([
  ...OPENING,
  prompt('naïve "q" {a: [1]} C:\\dir', { id: 2 }),
  s2c(request(2, 'fs/write_text_file', { sessionId: 's', path: '/a', content: '{"jsonrpc":"2.0","method":"x"}' })),
  c2s(response(2, {})),
  c2s(notification('_editor/focus', {})),
  s2c(request(3, '_agent/ask', {})),
  c2s(failure(3, { code: -32601, message: 'no' })),
  chunk('日本 🙂'),
  c2s(notification('session/cancel', { sessionId: 's' })),
  stop(2),
]);
const UNMARKED = TALK.filter(({ line }) => !/"_|-32601|"id":2,"(method":"fs|result":\{\})/.test(line));

const isFrame = ({ dir }) => dir === 'c2s' || dir === 's2c';
const wire = (entries) => entries.filter(isFrame).map(({ dir, line, guessed }) => ({ dir, line, guessed }));
const times = (entries) => entries.filter(isFrame).map(({ t }) => Math.round(t));
const read = (content) => imported(fileWith(content));
const bare = (frames) => frames.map(({ line }) => `${line}\n`).join('');
const rulesOf = (entries) => checkEntries(entries).map(({ rule }) => rule);

/** Each finding's place is counted in frames, since a log has other lines too. */
function verdicts(entries) {
  const frames = entries.filter(isFrame).map(({ n }) => n);
  return checkEntries(entries).map(({ rule, n }) => [rule, frames.indexOf(n)]);
}

describe.each(Object.keys(SHAPES))('%s', (name) => {
  const write = SHAPES[name];
  const talk = name === 'Content-Length framing' ? UNMARKED : TALK;

  test('gives the frames, their directions, their times and their findings', async () => {
    const { entries, notes, takenAs } = await read(write(talk));
    expect([wire(entries), notes]).toEqual([wire(talk), []]);
    const hasTimes = !/Markdown|Content-Length/.test(name);
    expect(takenAs).toMatch(hasTimes ? /, with times$/ : /, without times$/);
    if (hasTimes) expect(times(entries)).toEqual(times(talk));
    expect(verdicts(entries)).toEqual([['acp/cancel-wrong-result', talk.length - 1]]);
  });

  test.each([
    ['host', 's2c'],
    ['client', 'c2s'],
  ])("with only the %s's side blames nobody, and has its turn", async (side, dir) => {
    const half = talk.filter((frame) => frame.dir === dir);
    const { entries, takenAs } = await read(write(half));
    expect(takenAs).toContain(`it has only the ${side}'s side`);
    expect(wire(entries.filter(({ line }) => line?.includes('jsonrpc')))).toEqual(wire(half));
    expect(rulesOf(entries)).toEqual(['rpc/not-judged']);
    expect([...stepsOf(entries)].flatMap(({ started }) => started)).toHaveLength(1);
  });
});

test('a conversation in any shape has the same frames, times and findings', async () => {
  const own = ownNames().map((name) => {
    const frames = captureEntries(name).filter((entry) => isFrame(entry) && entry.conn === 1);
    return frames.map(({ t, dir, line }) => ({
      t: Math.round(t - frames[0].t),
      conn: 1,
      dir,
      line: JSON.stringify(JSON.parse(line)),
    }));
  });
  const property = fc.asyncProperty(fc.constantFrom(TALK, TALK, TALK, ...own), anyShape, async (talk, write) => {
    const { entries } = await read(write(talk));
    expect(wire(entries)).toEqual(wire(talk));
    expect(times(entries)).toEqual(times(talk));
    expect(verdicts(entries)).toEqual(verdicts(renumbered(talk)));
  });
  await fc.assert(property, { seed: 1, numRuns: runs(200) });
});

describe('other lines', () => {
  test('are kept as log lines', async () => {
    const { entries } = await read(`Agent 1.0\n${bare(OPENING)}{"level":"info","req":{"method":"GET"}}\n`);
    expect(entries.filter(({ dir }) => dir === 'stderr').map(({ n, line }) => [n, line])).toEqual([
      [1, 'Agent 1.0'],
      [6, '{"level":"info","req":{"method":"GET"}}'],
    ]);
    expect(rulesOf(entries)).toEqual([]);
  });

  test.each(['', '\r', '\n'])('are kept where lines end in CR, and the file in %j', async (end) => {
    const lines = ['Agent 1.0', ...OPENING.flatMap(({ line }) => [line, 'working']), 'Done'];
    expect(await read(lines.join('\r') + end)).toEqual(await read(lines.join('\n')));
  });

  test("are kept from among a document's records", async () => {
    const items = [...OPENING.map(({ line }) => ({ raw: line })), { stderr: 'out of memory' }];
    const { entries } = await read(JSON.stringify({ items }));
    expect(entries.at(-1)).toMatchObject({ dir: 'stderr', line: '{"stderr":"out of memory"}' });
  });

  test.each([
    'Loaded cached credentials.',
    `\x1b]0;title\x07${chunk('a').line}`,
    `${chunk('a').line}Done`,
    'Loading 10%\rLoading 20%',
    '{"jsonrpc":"2.0","id":',
  ])('are noise in a captured stdout: %j', async (noise) => {
    const [first, ...rest] = UNMARKED.filter(({ dir }) => dir === 's2c');
    const { entries, takenAs } = await read(bare([first, s2c(noise), ...rest]));
    expect(takenAs).toMatch(/^a captured stdout/);
    expect(entries[2]).toMatchObject({ dir: 's2c', line: noise });
    expect(rulesOf(entries)).toEqual(['rpc/not-judged', 'rpc/not-json']);
  });

  test('do not move the clock by a date that they mention', async () => {
    const [first, ...rest] = SHAPES['Python logging'](TALK).split('\n');
    const mention = 'The sign-in that the agent has stored for this user is valid until 2031-01-01 00:00:00';
    expect(times((await read([first, mention, ...rest].join('\n'))).entries)).toEqual(times(TALK));
  });

  test('make a recording in our own format fail, even before its first entry', async () => {
    await expect(read(`My recording\n${textOf(TALK)}`)).rejects.toThrow('line 1: this is not JSON');
  });
});

describe('messages that the logger cut short', () => {
  test.each([60, 100, 140])('at %i characters are damaged, and blamed on nobody', async (most) => {
    const talk = spaced([...OPENING, ...acpTurn(2, 's', 'long '.repeat(40), ['word '.repeat(40), 'end'])]);
    const cut = talk.map((frame) =>
      frame.line.length > most ? { ...frame, line: `${frame.line.slice(0, most)}...` } : frame,
    );
    const { entries } = await read(SHAPES['Python logging'](cut));
    expect(wire(entries)).toEqual(wire(cut));
    expect(entries.map(({ damaged }) => Boolean(damaged))).toEqual(talk.map(({ line }) => line.length > most));
    expect(new Set(rulesOf(entries))).toEqual(new Set(['rpc/not-judged']));
  });

  test.each([bare, SHAPES['Python logging']])(
    'show both sides, even where every response is one: %#',
    async (write) => {
      const cut = OPENING.map((frame) =>
        frame.dir === 's2c' ? { ...frame, line: `${frame.line.slice(0, 40)}...` } : frame,
      );
      expect(wire((await read(write(cut))).entries)).toEqual(wire(cut));
    },
  );

  test.each([0, 4])('leave the rest of a document, indented by %i, to be read', async (indent) => {
    const text = JSON.stringify(JSON.parse(SHAPES['a document'](TALK)), undefined, indent);
    const { entries } = await read(text.slice(0, text.indexOf('session/cancel')));
    expect(wire(entries).slice(0, -1)).toEqual(wire(TALK.slice(0, -2)));
    expect(entries.filter(isFrame).at(-1).damaged).toBeDefined();
  });

  test('are also those that an editor saved in another encoding', async () => {
    const { entries } = await read(Buffer.from(bare([...OPENING, prompt('café')]), 'latin1'));
    expect(entries.map(({ damaged }) => damaged).filter(Boolean)).toEqual(['the log is not UTF-8 here']);
  });
});

describe('directions', () => {
  test('of another protocol come from the marks, whatever its results look like', async () => {
    const calls = [1, 2, 3].flatMap((id) => [c2s({ id, method: 'tools/call' }), s2c(response(id, { content: [] }))]);
    const talk = [c2s(request(0, 'initialize', { protocolVersion: '2030-01-01' })), s2c(response(0, {})), ...calls];
    expect(wire((await read(SHAPES.tuples(talk))).entries)).toEqual(wire(talk));
  });

  test('are found with no jsonrpc member', async () => {
    const talk = [c2s('{"id":0,"method":"initialize"}'), s2c('{"id":0,"result":{}}'), c2s('{"method":"initialized"}')];
    expect(wire((await read(SHAPES['a JetBrains log'](talk))).entries)).toEqual(wire(talk));
  });

  test('show both sides in an excerpt of a request and its error', async () => {
    const talk = [
      s2c(request(4, 'fs/read_text_file', { sessionId: 's' })),
      c2s(failure(4, { code: 1, message: 'no' })),
    ];
    const { entries, takenAs } = await read(bare(talk));
    expect([wire(entries), takenAs]).toEqual([wire(talk), 'JSON-RPC messages, without times']);
  });

  test("of a record's request and response are both read", async () => {
    const [asked, answered] = acpHandshake();
    const { entries } = await read(`{"request":${asked.line},"response":${answered.line}}`);
    expect(wire(entries)).toEqual(wire([asked, answered]));
  });
});

test('a log of one side is still one after it was scrubbed', async () => {
  const { stdout } = await cli(['export', '--scrub', fileWith(bare(UNMARKED.filter(({ dir }) => dir === 's2c')))]);
  expect([...stepsOf((await read(stdout)).entries)].flatMap(({ ended }) => ended)).toHaveLength(1);
});

test('a paste from a web page reads with its no-break spaces', async () => {
  const text = SHAPES['a paste in Markdown'](OPENING).replaceAll(' ', '\u00a0');
  expect(wire((await read(text)).entries)).toEqual(wire(OPENING));
});

describe('a packed log', () => {
  const text = SHAPES['a JetBrains log'](TALK);
  const utf16 = Buffer.from(`\ufeff${text}`, 'utf16le');

  test.each([
    ['gzip', gzipSync(text)],
    ['UTF-16', utf16],
    ['big-endian UTF-16', Buffer.from(utf16).swap16()],
    ['UTF-16 in gzip', gzipSync(utf16)],
  ])('in %s reads like the plain one', async (_how, bytes) => expect(await read(bytes)).toEqual(await read(text)));

  test('that ends early gives what it has, and says so', async () => {
    const { entries, notes } = await read(gzipSync(text).subarray(0, -30));
    expect(wire(entries).slice(0, 8)).toEqual(wire(TALK.slice(0, 8)));
    expect(notes).toContainEqual(expect.stringContaining('the gzip data ends early'));
  });
});

test.each(['a JetBrains log', 'Content-Length framing'])('log --follow follows %s as it is written', async (name) => {
  const whole = SHAPES[name](UNMARKED);
  const head = SHAPES[name](UNMARKED.slice(0, 1));
  const path = fileWith(head);
  const log = start(['log', path, '--follow']);
  await log.printed('stdout', /→ initialize/);
  appendFileSync(path, whole.slice(head.length));
  await log.printed('stdout', /← session\/prompt.*end_turn/);
  expect(log.text('stdout')).not.toContain('hole');
  expect(log.text('stderr')).toMatch(/^agent-tape: read \S+ as [^\n;]+\n$/);
});

const folder = fileURLToPath(new URL('../../../../shared/logs/', import.meta.url));

describe.skipIf(!existsSync(folder))("other tools' logs", () => {
  test.each([
    ['acp-devtools/auggie-0.29.0.json', 6, 3],
    ['acp-devtools/cursor-cli-2026.05.16.json', 10, 3],
    ['acp-devtools/opencode-1.17.4.json', 5, 3],
    ['crucible/claude-basic-chat.jsonl', 11, 3],
    ['crucible/codex-basic-chat.jsonl', 7, 3],
    ['acpx/events.ndjson', 14, 6],
    ['acplazybridge/T033c_output_20250927_023841.jsonl', 7, 0],
    ['codecompanion/prompt_response.txt', 5, 0],
    ['acp-chat-ui/replay-events.jsonl', 9, 0],
  ])('%s has %i frames, %i from the client', async (name, all, fromClient) => {
    const frames = wire((await imported(folder + name)).entries);
    expect([frames.length, frames.filter(({ dir }) => dir === 'c2s').length]).toEqual([all, fromClient]);
    expect(frames.filter(({ guessed }) => guessed)).toEqual([]);
  });

  test('are all checked from their folder', async () => {
    expect((await cli(['check', folder])).stdout).toMatch(/ of 9 recordings\n$/);
  });
});
