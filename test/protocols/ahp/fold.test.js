import { describe, expect, test } from 'vitest';
import {
  AhpLine,
  CHAT,
  chatState,
  delta,
  part,
  ROOT,
  Script,
  SESSION,
  titled,
  turnComplete,
  turnStarted,
} from '../../support/script.js';

describe('write-ahead', () => {
  test('a dispatch shows at once, and is confirmed by its echo or undone by its rejection', () => {
    const script = new Script();
    const line = script.ahp().subscribe(SESSION);
    const titles = () => [script.view(SESSION).state.title, script.view(SESSION).optimistic.title];
    line.dispatch(1, titled('one'));
    const n = line.dispatch(2, titled('two'));
    expect(titles()).toEqual(['', 'two']);
    line.echo(1, 1, titled('one'));
    expect(titles()).toEqual(['one', 'two']);
    expect(script.view(SESSION).pending).toMatchObject([{ n, clientSeq: 2 }]);
    line.echo(2, 2, titled('two'), { rejectionReason: 'no' });
    expect(titles()).toEqual(['one', 'one']);
  });

  test('an echo confirms a dispatch when the recording lacks the handshake that names the client', () => {
    const script = new Script();
    const line = script.line(AhpLine, 'editor').subscribe(SESSION);
    line.dispatch(1, titled('one'));
    line.echo(1, 1, titled('one'));
    expect(script.view(SESSION)).toMatchObject({ state: { title: 'one' }, pending: [] });
  });

  test('envelopes that come before their snapshot wait for it', () => {
    const script = new Script();
    const line = script.ahp();
    const request = line.ask('subscribe', { channel: CHAT });
    line.actions(1, turnStarted('old'), turnComplete('old'), turnStarted('new'));
    request.answer({ snapshot: { resource: CHAT, state: chatState(), fromSeq: 2 } });
    expect(script.view(CHAT).state).toMatchObject({ turns: [], activeTurn: { id: 'new' } });
  });

  test('the client knows nothing of a frame that a fault took from it, or sent in its name', () => {
    const script = new Script();
    const line = script.ahp().subscribe(SESSION);
    line.action(1, titled('lost'), {}, { lost: true });
    line.dispatch(1e9, titled('ours'), { injected: true });
    expect(script.view(SESSION)).toMatchObject({ optimistic: { title: '' }, pending: [] });
  });
});

describe('status', () => {
  test.each([
    ['pending', (line) => line.ask('subscribe', { channel: CHAT })],
    ['live', (line) => line.subscribe()],
    ['error', (line) => line.ask('subscribe', { channel: CHAT }).fail(-32001)],
    [
      'missing',
      (line) =>
        line
          .subscribe()
          .reconnect(0)
          .replay([], { missing: [CHAT] }),
    ],
    ['released', (line) => line.subscribe().notify('c2s', 'unsubscribe', { channel: CHAT })],
    ['pending', (line) => line.subscribe().reconnect(0, [ROOT]).replay()],
  ])('%s (%#)', (status, write) => {
    const script = new Script();
    write(script.ahp());
    expect(script.view(CHAT).status).toBe(status);
  });

  test('a restart is noted once, at the entry that showed it', () => {
    const script = new Script();
    const line = script.ahp('editor', { serverSeq: 9 }).reconnect(9, [ROOT]);
    const n = line.asked.fail(-32008);
    line.initialize();
    expect(script.view(ROOT).restarts).toEqual([n]);
  });
});

describe('uncertainty', () => {
  test.each([
    ['do not know the action chat/novelty', (line) => line.action(1, { type: 'chat/novelty' })],
    ['does not belong on a chat channel', (line) => line.action(1, titled('x'), { channel: CHAT })],
    ['the reducer failed on chat/turnsLoaded', (line) => line.action(1, { type: 'chat/turnsLoaded' })],
    ['envelope has the wrong shape', (line) => line.notify('s2c', 'action', { channel: CHAT, action: 7 })],
    ['is not an object', (line) => line.snapshot('text', 0)],
    ['the snapshot has the wrong shape', (line) => line.snapshot({ turns: 7 }, 0)],
    ['entries are missing', (line) => line.event('hole')],
    ['truncated', (line) => line.action(1, turnStarted('a'), {}, { damaged: 'truncated' })],
    ['in pieces is not JSON', (line) => line.notify('s2c', 'channel/frame', { channel: CHAT, data: '{', final: true })],
  ])('"%s" lasts from its entry until the next snapshot, and the fold goes on', (reason, write) => {
    const script = new Script();
    const line = script.ahp().subscribe();
    const n = write(line);
    const next = line.action(2, turnStarted('b'));
    line.subscribe(CHAT, chatState(), 2);
    expect(script.view(CHAT, n - 1).uncertain).toBeUndefined();
    expect(script.view(CHAT, next)).toMatchObject({
      uncertain: { n, reason: expect.stringContaining(reason) },
      state: { activeTurn: { id: 'b' } },
    });
    expect(script.view(CHAT).uncertain).toBeUndefined();
  });

  test.each(['0.1.0', '99.0.0', 'next'])('a host of version %s is doubted from its first action', (protocolVersion) => {
    const script = new Script();
    const n = script.ahp('editor', { protocolVersion }).subscribe().action(1, turnStarted('a'));
    expect(script.view(CHAT, n - 1).uncertain).toBeUndefined();
    expect(script.view(CHAT).uncertain).toEqual({ n, reason: expect.stringContaining(protocolVersion) });
  });

  test('a recording that starts midway has no state until a snapshot', () => {
    const script = new Script();
    const line = script.line(AhpLine);
    line.actions(5, part('a'), delta('a', 'Hi'));
    expect(script.view(CHAT)).toMatchObject({ state: undefined, uncertain: { n: 1 } });
    line.subscribe(CHAT, chatState(), 6);
    expect(script.view(CHAT)).toMatchObject({ state: chatState(), uncertain: undefined });
  });
});
