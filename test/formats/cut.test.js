import { describe, expect, test } from 'vitest';
import { foldEntries } from '../../src/analysis/moment.js';
import { cutRecording } from '../../src/formats/cut.js';
import { stepsOf } from '../../src/protocols/index.js';
import { cli } from '../support/cli.js';
import {
  acpHandshake,
  acpLoad,
  acpSession,
  acpTurn,
  c2s,
  notification,
  numbered,
  request,
  response,
  s2c,
  textOf,
} from '../support/frames.js';
import { fileWith, findingsOf, renumbered, statesOf } from '../support/recordings.js';
import { turnStarted } from '../support/script.js';
import { captureEntries, jsonLines, protocolOf } from '../support/shared.js';
import { sweep } from '../support/sweep.js';

function cut(entries, selection) {
  const source = { length: entries.length, entries: () => entries };
  return renumbered(cutRecording(source, selection).entries);
}
const turn = (from, to = from) => ({ turns: { from, to } });
const rulesOf = (entries) => findingsOf(entries).map(({ rule }) => rule);
const promptsOf = (entries) => statesOf(entries).map(({ state }) => state.turns.map(({ prompt }) => prompt[0].text));

describe('ACP', () => {
  const talk = numbered([
    ...acpHandshake(),
    ...acpSession(1, 'apple'),
    ...acpTurn(2, 'apple', 'a1', ['one']),
    ...acpSession(3, 'apricot'),
    ...acpTurn(4, 'apricot', 'b1', ['uno']),
    ...acpTurn(5, 'apple', 'a2', ['two']),
    { conn: 1, event: 'close', by: 'client' },
    ...acpHandshake(2),
    ...acpLoad(
      1,
      'apple',
      [
        ['a1', 'one'],
        ['a2', 'two'],
      ],
      2,
    ),
    ...acpTurn(2, 'apple', 'a3', ['three'], 2),
  ]);

  test('a session keeps its handshake and nothing of the others', () => {
    const entries = cut(talk, { session: 'apricot' });
    expect(entries.map(({ line, event }) => line ?? event)).toEqual(
      [...acpHandshake(), ...acpSession(3, 'apricot'), ...acpTurn(4, 'apricot', 'b1', ['uno'])]
        .map(({ line }) => line)
        .concat('close'),
    );
  });

  test('turns are counted in the session, or else across the recording', () => {
    expect(promptsOf(cut(talk, { session: 'apple', ...turn(1) }))).toEqual([['a1']]);
    expect(promptsOf(cut(talk, turn(2)))).toEqual([['b1']]);
  });

  test('a later load does not bring back the turns that were left out', () => {
    const entries = cut(talk, { session: 'apple', ...turn(2, 3) });
    expect(promptsOf(entries)).toEqual([['a2', 'a3']]);
    expect(rulesOf(entries)).toEqual([]);
  });

  test('a turn in a later process keeps that process and its load', () => {
    const entries = cut(talk, { session: 'apple', ...turn(3) });
    expect(new Set(entries.map(({ conn }) => conn))).toEqual(new Set([2]));
    expect(promptsOf(entries)).toEqual([['a1', 'a2', 'a3']]);
  });

  test('what is left out takes its time with it', () => {
    const times = cut(talk, turn(2)).map(({ t }) => t);
    expect(times.slice(0, 7)).toEqual([0, 10, 20, 30, 30, 40, 50]);
  });

  test('a turn brings those that overlap it, and the command says so', async () => {
    const [[first, firstEnd], [second, secondEnd]] = [2, 3].map((id) => acpTurn(id, 's', `p${id}`, []));
    const overlap = [
      ...acpHandshake(),
      ...acpSession(1, 's'),
      first,
      second,
      firstEnd,
      secondEnd,
      ...acpTurn(4, 's', 'p4', []),
    ];
    const { stdout, stderr } = await cli(['export', fileWith(textOf(overlap)), '--turns', '2']);
    expect(promptsOf(renumbered(jsonLines(stdout)))).toEqual([['p2', 'p3']]);
    expect(stderr).toBe('agent-tape: the cut also holds 1 turn that ran at the same time\n');
  });

  test.each([
    [['--session', 'ap'], '"ap" fits more than one session: apple, apricot'],
    [['--session', 'pear'], 'no session "pear"; there is apple, apricot'],
    [['--turns', '3..9'], 'there is no turn 9, only 4 turns'],
    [['--turns', '3..2'], 'It takes turns from 1, such as 3..5.'],
    [['--turns', '0'], 'It takes turns from 1, such as 3..5.'],
  ])('%j is refused', async (options, problem) => {
    const { status, stdout, stderr } = await cli(['export', fileWith(textOf(talk)), ...options]);
    expect([status, stdout]).toEqual([2, '']);
    expect(stderr).toContain(problem);
  });
});

describe('AHP', () => {
  const limits = { windowBytes: 2000, maxFrameBytes: 1000 };
  const [chatOf, sessionOf] = ['chat', 'session'].map((kind) => (name) => `ahp-${kind}:/${name}`);

  /** Two sessions with windowed chats, three turns in each, and then a reconnect. */
  function conversation() {
    const drafts = [{ conn: 1, event: 'open' }];
    const sent = new Map();
    let [id, serverSeq, clientSeq] = [0, 0, 0];
    const ask = (method, params, result, conn) =>
      drafts.push(c2s(request(++id, method, params), conn), s2c(response(id, result), conn));
    const snapshot = (resource, state) => ({ resource, state, fromSeq: serverSeq });
    function deliver(channel, method, params) {
      const line = notification(method, { channel, ...params });
      sent.set(channel, (sent.get(channel) ?? 0) + 2 * line.length);
      drafts.push(s2c(line), c2s(notification('channel/credit', { channel, consumedBytes: sent.get(channel) })));
    }
    const act = (channel, action, origin) => deliver(channel, 'action', { action, serverSeq: ++serverSeq, origin });

    ask(
      'initialize',
      { clientId: 'c', initialSubscriptions: ['ahp-root://'] },
      { serverSeq, snapshots: [snapshot('ahp-root://', { agents: [] })] },
    );
    for (const name of ['one', 'two']) {
      const [session, chat] = [sessionOf(name), chatOf(name)];
      ask('createSession', { channel: session }, null);
      ask('subscribe', { channel: session }, { snapshot: snapshot(session, { chats: [{ resource: chat }] }) });
      ask(
        'subscribe',
        { channel: chat, flowControl: { receive: limits } },
        { flowControl: { clientReceive: limits, hostReceive: limits } },
      );
      deliver(chat, 'channel/snapshot', { snapshot: snapshot(chat, { resource: chat, status: 1, turns: [] }) });
    }
    for (const turnId of ['t1', 't2', 't3']) {
      for (const channel of ['one', 'two'].map(chatOf)) {
        const action = turnStarted(turnId, { message: { text: '"🙂"'.repeat(20) } });
        drafts.push(c2s(notification('dispatchAction', { channel, clientSeq: ++clientSeq, action })));
        act(channel, action, { clientId: 'c', clientSeq });
        act(channel, { type: 'chat/responsePart', turnId, part: { kind: 'markdown', id: 'p', content: 'Hi' } });
        act(channel, { type: 'chat/turnComplete', turnId, duration: 1 });
      }
    }
    drafts.push({ conn: 1, event: 'close', by: 'network' });
    const subscriptions = ['ahp-root://', ...['one', 'two'].flatMap((name) => [sessionOf(name), chatOf(name)])];
    const actions = ['one', 'two'].map((name) => ({
      channel: sessionOf(name),
      action: { type: 'session/titleChanged', title: 'T' },
      serverSeq: ++serverSeq,
    }));
    ask(
      'reconnect',
      { clientId: 'c', lastSeenServerSeq: serverSeq - 2, subscriptions },
      { type: 'replay', actions, missing: [] },
      2,
    );
    return numbered(drafts);
  }
  const talk = conversation();
  const own = statesOf(talk).filter(({ channel }) => !channel.endsWith('/one'));

  test('a session keeps its channels, and the reconnect names no others', () => {
    const entries = cut(talk, { session: chatOf('two') });
    expect(textOf(entries)).not.toContain(':/one');
    expect(statesOf(entries)).toEqual(own);
    expect(rulesOf(entries)).toEqual([]);
  });

  test('a later turn starts from a snapshot of the earlier ones, within the window', () => {
    const entries = cut(talk, { session: 'two', ...turn(3) });
    expect(entries.filter(({ line }) => line?.includes('dispatchAction'))).toHaveLength(1);
    expect(statesOf(entries)).toEqual(own);
    expect(rulesOf(entries)).toEqual([]);

    let sent = 0;
    const frames = entries
      .filter(({ line }) => line?.includes('"method":"'))
      .map(({ line }) => ({ line, ...JSON.parse(line) }));
    for (const { line, method, params } of frames) {
      if (method === 'channel/frame' || method === 'action') sent += 2 * line.length;
      if (method === 'channel/frame') expect(2 * line.length).toBeLessThanOrEqual(limits.maxFrameBytes);
      if (method === 'channel/credit') expect(params.consumedBytes).toBe(sent);
    }
    expect(frames.filter(({ method }) => method === 'channel/frame').length).toBeGreaterThan(1);
  });
});

describe('captures', () => {
  sweep('every cut of %s has no new findings, and ends in the same states', (name) => {
    const entries = captureEntries(name);
    const isAhp = protocolOf(name) === 'ahp';
    const [rules, states] = [rulesOf(entries), statesOf(entries)];
    const sessions = foldEntries(entries)
      .views()
      .filter(({ channel, kind }) => kind !== 'channel' && kind !== 'tools' && !/^ahp-(?!session)/.test(channel))
      .map(({ channel }) => channel);
    // AHP's turns are numbered across chats, a subagent's too. Those that came as history have no number.
    const turns = isAhp
      ? new Set([...stepsOf(entries)].flatMap(({ started }) => started.map(({ key }) => key))).size
      : Math.max(
          0,
          ...states.map(({ state }) => state?.turns?.filter(({ status }) => status !== 'loaded').length ?? 0),
        );
    const selections = [
      ...sessions.map((session) => ({ session })),
      ...Array.from({ length: turns }, (_, at) => turn(at + 1)),
    ];

    for (const selection of selections) {
      const part = cut(entries, selection);
      expect(
        rulesOf(part).filter((rule) => !rules.includes(rule)),
        JSON.stringify(selection),
      ).toEqual([]);
      const reachesEnd = selection.session || (isAhp && selection.turns.from === turns);
      if (!reachesEnd) continue;
      const shown = ({ client, channel, state }) =>
        JSON.stringify([client, channel, state], (key, value) =>
          /^(n|cancelledAt|overlaps)$/.test(key) ? undefined : value,
        );
      if (isAhp) expect(states.map(shown)).toEqual(expect.arrayContaining(statesOf(part).map(shown)));
      expect(statesOf(part).length).toBeGreaterThan(0);
    }
  });
});
