// The fake host, as scripted conversations.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ask, cancel, dispatch, hello, inChat, INITIALIZE, inSession, NEW, prompt } from '../../support/live-client.js';
import { clientOfFakeHost } from '../../support/players.js';
import {
  CHAT,
  chatState,
  delta,
  part,
  ROOT,
  SECOND,
  SESSION,
  turnComplete,
  turnStarted,
} from '../../support/script.js';

describe('over ACP', () => {
  test('it says nothing before the handshake, and answers under the live id', () => {
    const client = clientOfFakeHost((script) => script.acp().notify('s2c', '_hello', {}));
    expect(client.wait(SECOND).take()).toEqual([]);
    expect(client.send(INITIALIZE).take()).toMatchObject([
      { id: 'i', result: { protocolVersion: 1 } },
      { method: '_hello' },
    ]);
    expect(client.player.isFinished).toBe(true);
  });

  test('a turn waits for its prompt, and what follows a cancel waits for the cancel', () => {
    const client = inSession((agent) => {
      const turn = agent.prompt('go');
      agent.say('before');
      agent.cancel();
      agent.say('after');
      turn.end('cancelled');
    });
    expect(client.wait(SECOND).names()).toEqual([]);
    expect(client.player.waitingFor()).toMatch(/entry 5: session\/prompt/);
    expect(client.send(prompt('go')).wait(SECOND).names()).toEqual(['agent_message_chunk']);
    expect(client.send(cancel()).take()).toMatchObject([{}, { id: 'go', result: { stopReason: 'cancelled' } }]);
  });

  test('it keeps the recorded pauses, counted from the frame that they follow, and cuts long ones short', () => {
    const client = inSession(
      (agent, script) => {
        const turn = agent.prompt('go');
        script.wait(399);
        agent.say('soon');
        script.wait(60 * SECOND);
        turn.end();
      },
      { pace: { speed: 2, maxIdleMs: SECOND } },
    );
    client
      .wait(10 * SECOND)
      .send(prompt('go'))
      .take();
    expect([199, 1, 499, 1].map((ms) => client.wait(ms).take().length)).toEqual([0, 1, 0, 1]);
  });

  test('a session that waits for its prompt holds up no other', () => {
    const client = inSession((agent) => {
      agent.sessionId = 'two';
      agent.newSession();
      for (const sessionId of ['one', 'two']) Object.assign(agent, { sessionId }).exchange(`to ${sessionId}`, 'ok');
    });
    client.send(NEW).take();
    expect(client.send(prompt('to two', 'two')).wait(SECOND).take().at(-1)).toMatchObject({ id: 'to two' });
    expect(client.send(prompt('to one')).take().at(-1)).toMatchObject({ id: 'to one' });
    expect(client.divergences).toEqual([]);
  });

  test('it waits for the answer to a permission, and carries on after another answer', () => {
    const client = inSession((agent) => {
      const turn = agent.prompt('go');
      agent.permission().answer({ outcome: { outcome: 'selected', optionId: 'yes' } });
      turn.end();
    });
    const [asked, ...rest] = client.send(prompt('go')).wait(SECOND).take();
    expect([asked.method, rest]).toEqual(['session/request_permission', []]);
    expect(client.send({ id: asked.id, result: { outcome: { outcome: 'cancelled' } } }).names()).toEqual(['result']);
    expect(client.divergences).toMatchObject([{ nearest: { n: 7, status: 'differs' } }]);
  });

  test('it does without the answer to a request that it holds back', () => {
    const client = inSession((agent) => {
      const turn = agent.prompt('go');
      agent.request('s2c', 'fs/write_text_file', { sessionId: 'one' }).answer();
      turn.end();
    });
    expect(client.send(prompt('go')).names()).toEqual(['result']);
    expect(client.told).toEqual([expect.stringContaining('held back entry 6')]);
  });

  test('a call that the client leaves out is passed over, and a question may be asked twice', () => {
    const client = inSession((agent) => {
      agent.about('session/set_mode', { modeId: 'plan' }).answer();
      agent.ask('session/list').answer({ sessions: [] });
      agent.exchange('go', 'ok');
    });
    expect(client.send(prompt('go')).wait(SECOND).names()).toEqual(['agent_message_chunk', 'result']);
    for (const id of [1, 2])
      expect(client.send({ id, method: 'session/list', params: {} }).take()).toMatchObject([
        { id, result: { sessions: [] } },
      ]);
    expect(client.divergences).toEqual([]);
  });

  test("another of the editor's saved settings gets the recorded answer, and is no divergence", () => {
    const client = inSession((agent) => agent.about('session/set_mode', { modeId: 'plan' }).answer());
    client.send({ id: 1, method: 'session/set_mode', params: { sessionId: 'one', modeId: 'code' } });
    expect(client.names()).toEqual(['result']);
    expect(client.divergences).toEqual([]);
  });

  test('a new session may stand for one that the recording loads, and has no history', () => {
    const client = clientOfFakeHost((script) => {
      const agent = script.acp();
      const load = agent.load();
      agent.recall('long ago');
      load.answer();
      agent.exchange('go', 'ok');
    });
    client.send(INITIALIZE).take();
    expect(client.send(NEW).take()).toMatchObject([{ id: 'n', result: { sessionId: 'one' } }]);
    expect(client.send(prompt('go')).names()).toEqual(['agent_message_chunk', 'result']);
  });

  test('the agent writes to stderr and dies where it did', () => {
    const client = inSession((agent) => {
      agent.prompt('go');
      agent.raw('stderr', 'out of memory');
      agent.close('host', { code: 134 });
    });
    expect(client.send(prompt('go')).take()).toMatchObject([{ event: 'stderr' }, { event: 'close', code: 134 }]);
  });

  test('a process that turns out to be the second recorded one is moved there', () => {
    const client = clientOfFakeHost((script) => {
      for (const words of ['first', 'second'])
        script.acp().newSession().exchange(words, `to the ${words}`).close('client');
    });
    client.send(INITIALIZE).send(NEW).take();
    expect(client.send(prompt('second')).take()[0].params.update.content.text).toBe('to the second');
    expect(client.divergences).toEqual([]);
  });

  test('however the prompts of several sessions interleave, each gets its own answers in order', () => {
    const sessions = ['one', 'two', 'three'];
    const order = fc.shuffledSubarray([...sessions, ...sessions], { minLength: 6 });
    const numbered = (ids) => ids.map((id, at) => [id, `${id} ${ids.slice(0, at).includes(id) ? 2 : 1}`]);
    fc.assert(
      fc.property(order, order, (recorded, live) => {
        const client = clientOfFakeHost((script) => {
          const agent = script.acp();
          for (const sessionId of sessions) Object.assign(agent, { sessionId }).newSession();
          for (const [sessionId, words] of numbered(recorded))
            Object.assign(agent, { sessionId }).exchange(words, `re ${words}`);
        });
        client.send(INITIALIZE).send(NEW).send(NEW).send(NEW).take();
        for (const [sessionId, words] of numbered(live)) {
          expect(client.send(prompt(words, sessionId)).wait(SECOND).take()).toMatchObject([
            { params: { sessionId, update: { content: { text: `re ${words}` } } } },
            { id: words },
          ]);
        }
        expect([client.divergences, client.player.isFinished]).toEqual([[], true]);
      }),
      { seed: 12, numRuns: 50 },
    );
  });
});

const asked = (recordedId, liveId) => ({ ...turnStarted(recordedId), turnId: liveId });

function startTurn(editor) {
  editor.dispatch(1, turnStarted('t1'));
  editor.echo(1, 1, turnStarted('t1'));
  editor.actions(2, part('t1'), delta('t1', 'one '));
}

describe('over AHP', () => {
  test("the echo and the stream have the live client's id, number and turn", () => {
    const heard = inChat(startTurn)
      .send(dispatch(7, asked('t1', 'mine')))
      .take();
    expect(heard.map(({ params }) => params.action.turnId)).toEqual(['mine', 'mine', 'mine']);
    expect(heard[0].params.origin).toEqual({ clientId: 'me', clientSeq: 7 });
  });

  test('the session has the URI that the live client chose', () => {
    const client = clientOfFakeHost((script) => {
      const editor = script.ahp();
      editor.ask('createSession', { channel: SESSION, provider: 'agent' }).answer(null);
      editor.subscribe(SESSION);
    });
    const channel = 'ahp-session:/mine';
    client
      .send(hello('me'))
      .send(ask('createSession', { channel, provider: 'agent' }))
      .take();
    expect(client.send(ask('subscribe', { channel })).take()).toMatchObject([
      { result: { snapshot: { resource: channel } } },
    ]);
  });

  test('it cuts the line where it was cut, and the rest waits for the reconnect', () => {
    const client = inChat((editor) => {
      startTurn(editor);
      editor.close('network', { code: 1006 });
      editor.reconnect(3).replay().actions(4, delta('t1', 'two'), turnComplete('t1'));
    });
    expect(
      client
        .send(dispatch(1, turnStarted('t1')))
        .wait(SECOND)
        .names()
        .slice(-2),
    ).toEqual(['chat/delta', 'close']);
    const back = ask('reconnect', { channel: ROOT, clientId: 'me', lastSeenServerSeq: 3, subscriptions: [ROOT, CHAT] });
    expect(client.send(back, 2).names()).toEqual(['result', 'chat/delta', 'chat/turnComplete']);
  });

  test('after a cut that the recording lacks, it replays what the client missed', () => {
    const client = inChat(startTurn)
      .send(dispatch(1, turnStarted('t1')))
      .close();
    client.take();
    const back = ask('reconnect', { channel: ROOT, clientId: 'me', lastSeenServerSeq: 1, subscriptions: [CHAT] });
    expect(client.send(back, 2).take()).toMatchObject([
      { result: { type: 'replay', actions: [{ serverSeq: 2 }, { serverSeq: 3 }] } },
    ]);
  });

  test('a client that the recording lacks gets the state so far', () => {
    const client = inChat(startTurn)
      .send(dispatch(1, turnStarted('t1')))
      .send(hello('other'), 2);
    client.take();
    const [{ result }] = client.send(ask('subscribe', { channel: CHAT }), 2).take();
    expect(result.snapshot.state.activeTurn.responseParts).toMatchObject([{ content: 'one ' }]);
  });

  test("one client's frames wait for the prompt of another", () => {
    const client = clientOfFakeHost((script) => {
      const [first, second] = [script.ahp('first').subscribe(), script.ahp('second').subscribe()];
      first.dispatch(1, turnStarted('t1'));
      for (const editor of [first, second])
        editor.action(1, turnStarted('t1'), { origin: { clientId: 'first', clientSeq: 1 } });
    });
    for (const conn of [1, 2]) client.send(hello(`live ${conn}`), conn).send(ask('subscribe', { channel: CHAT }), conn);
    client.take();
    expect(client.wait(SECOND).take()).toEqual([]);
    expect(
      client
        .send(dispatch(1, turnStarted('t1')))
        .take()
        .map(({ conn }) => conn)
        .sort(),
    ).toEqual([1, 2]);
  });

  test('a draft that the recording lacks is echoed, and moves the later numbers up', () => {
    const client = inChat(startTurn).send(dispatch(1, { type: 'chat/draftChanged', draft: { text: 'a' } }));
    const heard = client.send(dispatch(2, turnStarted('t1'))).take();
    expect(heard.map(({ params }) => params.serverSeq)).toEqual([1, 2, 3, 4]);
    expect(client.divergences).toEqual([]);
  });

  test('a windowed subscription gets its snapshot after the answer', () => {
    const client = clientOfFakeHost((script) => script.ahp().subscribe(CHAT, chatState({ title: 'kept' })));
    client.send(hello('me')).take();
    client.send(
      ask('subscribe', { channel: CHAT, flowControl: { receive: { windowBytes: 9000, maxFrameBytes: 9000 } } }),
    );
    expect(client.take()).toMatchObject([
      { result: { flowControl: {} } },
      { params: { snapshot: { state: { title: 'kept' } } } },
    ]);
  });
});
