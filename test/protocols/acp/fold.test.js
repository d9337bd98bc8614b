import fc from 'fast-check';
import { beforeEach, describe, expect, test } from 'vitest';
import { NEW_SESSION, stateOf } from '../../../src/protocols/acp/state.js';
import { reduceSession } from '../../../src/protocols/acp/reducer.js';
import { anyText, check } from '../../support/properties.js';
import { Script, text } from '../../support/script.js';

let script;
beforeEach(() => void (script = new Script()));
const view = (at) => script.view('one', at);
const turns = () => view().state.turns;
const said = (words) => ({ kind: 'message', text: words });

describe('version 1', () => {
  test('a turn gathers thoughts, text, tool calls and permissions in order', () => {
    const line = script.acp().newSession();
    const prompt = line.prompt('go');
    line.update('agent_thought_chunk', { content: text('hm') });
    line.say('Hel');
    line.say('lo');
    line.tool('call', 'pending');
    line.permission('call').answer({ outcome: { outcome: 'selected', optionId: 'yes' } });
    line.update('tool_call_update', { toolCallId: 'call', status: 'completed', title: null });
    expect(turns()[0].status).toBe('running');
    prompt.answer({ stopReason: 'end_turn', usage: { totalTokens: 3 } });
    expect(turns()).toMatchObject([
      {
        n: prompt.n,
        prompt: [text('go')],
        status: 'ended',
        stopReason: 'end_turn',
        usage: { totalTokens: 3 },
        parts: [
          { kind: 'thought', text: 'hm' },
          said('Hello'),
          { kind: 'tool', toolCall: { title: 'run', status: 'completed' } },
          { kind: 'permission', toolCallId: 'call', outcome: 'yes' },
        ],
      },
    ]);
  });

  test('a cancel, a permission answered after its turn, and a failure are kept', () => {
    const line = script.acp().newSession();
    const [prompt, permission, cancelledAt] = [line.prompt(), line.permission(), line.cancel()];
    prompt.end('cancelled');
    permission.answer({ outcome: { outcome: 'cancelled' } });
    line.prompt().fail(500);
    expect(turns()).toMatchObject([
      { cancelledAt, stopReason: 'cancelled', parts: [{ outcome: 'cancelled' }] },
      { status: 'failed', error: { code: 500 } },
    ]);
  });

  test('settings follow updates and accepted requests, and not refused ones', () => {
    const line = script.acp().newSession({ modes: { currentModeId: 'ask', availableModes: [] } });
    line.about('session/set_mode', { modeId: 'plan' }).answer();
    line.about('session/set_mode', { modeId: 'refused' }).fail(-32602);
    line.update('plan', { entries: [{ content: 'step' }] });
    line.update('available_commands_update', { availableCommands: [{ name: 'init' }] });
    line.ask('session/list').answer({ sessions: [{ sessionId: 'one', title: 'Listed' }] });
    expect(view().state).toMatchObject({
      cwd: '/project',
      mode: 'plan',
      title: 'Listed',
      plan: [{ content: 'step' }],
      commands: [{ name: 'init' }],
    });
    const configOptions = [{ id: 'mode', category: 'mode', currentValue: 'build' }];
    line.about('session/set_config_option').answer({ configOptions });
    expect(view().state).toMatchObject({ mode: 'build', configOptions });
  });

  test('while prompts overlap, text has no owner and a known tool call keeps its own', () => {
    const line = script.acp().newSession();
    const first = line.prompt();
    line.tool('call');
    const second = line.prompt();
    line.say('whose?');
    line.toolUpdate('call', 'failed');
    first.end('cancelled');
    line.say('mine');
    expect(view().state).toMatchObject({
      turns: [
        { overlaps: [second.n], parts: [{ toolCall: { status: 'failed' } }] },
        { overlaps: [first.n], parts: [said('mine')] },
      ],
      unowned: [{ turns: [first.n, second.n], parts: [said('whose?')] }],
    });
  });

  test('the lost answer to an injected prompt ends its turn, and no other lost frame counts', () => {
    const line = script.acp().newSession();
    line.prompt('ours', { id: 'x', injected: true }).end('end_turn', { lost: true });
    const prompt = line.prompt();
    line.say('unheard', {}, { lost: true });
    prompt.end('end_turn', { lost: true });
    expect(turns()).toMatchObject([{ status: 'ended' }, { status: 'running', parts: [] }]);
  });
});

describe('version 2', () => {
  test('a turn runs from its early answer to the idle state, and a whole message replaces its chunks', () => {
    const line = script.acp(2).newSession();
    line.prompt('go').answer({ messageId: 'u' });
    line.update('user_message', { messageId: 'u', content: [text('go')] });
    line.update('state_update', { state: 'running' });
    line.say('dra', { messageId: 'a' });
    line.update('agent_message', { messageId: 'a', content: [text('final')] });
    expect(turns()).toMatchObject([{ status: 'running', messageId: 'u', parts: [said('final')] }]);
    line.update('state_update', { state: 'idle', stopReason: 'end_turn' });
    expect(turns()).toMatchObject([{ status: 'ended', stopReason: 'end_turn' }]);
  });

  test('the stop reason that a resume repeats is no new turn', () => {
    const line = script.acp(2);
    const resume = line.about('session/resume', { cwd: '/', replayFrom: { type: 'start' } });
    line.update('user_message', { messageId: 'u', content: [text('go')] });
    line.update('agent_message', { messageId: 'a', content: [text('done')] });
    line.update('state_update', { state: 'idle', stopReason: 'cancelled' });
    resume.answer();
    expect(view()).toMatchObject({
      uncertain: undefined,
      state: { turns: [{ status: 'loaded', parts: [said('done')] }] },
    });
  });

  test('work that the agent starts by itself is a turn with no prompt', () => {
    const line = script.acp(2).newSession();
    line.update('state_update', { state: 'running' });
    line.update('state_update', { state: 'idle' });
    expect(turns()).toMatchObject([{ prompt: [], status: 'ended' }]);
  });
});

describe('version 2, in detail', () => {
  const state = (line, name, members) => line.update('state_update', { state: name, ...members });
  function working(members) {
    const line = script.acp(2).newSession();
    line.about('session/prompt', { prompt: [text('go')], ...members }).answer({ messageId: 'u' });
    state(line, 'running');
    return line;
  }

  test('a message is found by its id, past other messages and after its turn', () => {
    const line = working();
    line.say('one', { messageId: 'a' });
    line.say('other', { messageId: 'b' });
    line.say(' two', { messageId: 'a' });
    state(line, 'idle');
    line.update('agent_message', { messageId: 'b', content: null });
    expect(view().state).toMatchObject({ turns: [{ parts: [said('one two'), said('')] }], unowned: [] });
  });

  test('null clears a member of a tool call, and _meta is patched by key', () => {
    const line = working();
    line.update('tool_call_update', { toolCallId: 'c', title: 'edit', rawOutput: 'old', _meta: { a: 1, b: 1 } });
    line.update('tool_call_update', { toolCallId: 'c', rawOutput: null, _meta: { b: null, c: 2 } });
    expect(turns()[0].parts).toEqual([
      { kind: 'tool', toolCall: { toolCallId: 'c', title: 'edit', _meta: { a: 1, c: 2 } } },
    ]);
  });

  test('a repeated idle state does not end the next turn', () => {
    const line = working();
    state(line, 'idle', { stopReason: 'cancelled' });
    line.prompt().answer({ messageId: 'v' });
    state(line, 'idle', { stopReason: 'cancelled' });
    expect(turns().map(({ status }) => status)).toEqual(['ended', 'running']);
  });

  test('a retry is the same turn, even if it is refused', () => {
    const line = working({ idempotencyKey: 'k' });
    line.about('session/prompt', { prompt: [text('go')], idempotencyKey: 'k' }).fail(-32603);
    expect(turns()).toMatchObject([{ status: 'running' }]);
  });

  test("a resume into running work goes on with the history's last turn", () => {
    const line = script.acp(2);
    const resume = line.about('session/resume', { cwd: '/', replayFrom: { type: 'start' } });
    line.update('user_message', { messageId: 'u', content: [text('go')] });
    line.say('so', { messageId: 'a' });
    state(line, 'requires_action');
    resume.answer();
    line.say(' on', { messageId: 'a' });
    expect(turns()).toMatchObject([{ name: '1', status: 'running', prompt: [text('go')], parts: [said('so on')] }]);
  });

  test('an error stop keeps its error, and the background work its list', () => {
    const background = [{ type: 'terminal', terminalId: 't' }];
    state(working(), 'idle', { stopReason: 'error', error: { code: 1, message: 'broke' }, background });
    expect(view().state).toMatchObject({ background, turns: [{ status: 'failed', error: { message: 'broke' } }] });
  });

  test("a terminal's output is whole however its bytes are cut", () => {
    check(anyText, fc.array(fc.nat(900)), (output, cuts) => {
      script = new Script();
      const [line, bytes] = [working(), Buffer.from(output)];
      const edges = [0, ...cuts.sort((a, b) => a - b), Infinity];
      for (const [index, to] of edges.slice(1).entries())
        line.update('terminal_output_chunk', {
          terminalId: 't',
          data: bytes.subarray(edges[index], to).toString('base64'),
        });
      expect(view().state.terminals).toMatchObject([{ terminalId: 't', output }]);
    });
  });

  test("a subagent's session has its own turn, and is certain", () => {
    const line = working();
    line.update('subagent_update', { sessionId: 'kid', title: 'helper', state: { state: 'running' } });
    Object.assign(line, { sessionId: 'kid' }).say('hi', { messageId: 'a' });
    expect(script.view('kid')).toMatchObject({
      uncertain: undefined,
      state: { parent: 'one', turns: [{ parts: [said('hi')] }] },
    });
  });
});

test('a tool call that only its permission request announces is in the turn', () => {
  const line = script.acp().newSession();
  line.prompt();
  line.request('s2c', 'session/request_permission', {
    sessionId: 'one',
    toolCall: { toolCallId: 'c', title: 'rm' },
    options: [],
  });
  line.toolUpdate('c', 'completed');
  expect(turns()[0].parts).toMatchObject([{ toolCall: { title: 'rm', status: 'completed' } }, { kind: 'permission' }]);
});

test('each tool call keeps its place and its latest status, in any order of updates', () => {
  check(
    fc.array(fc.tuple(fc.nat(60), fc.constantFrom('pending', 'completed')), { maxLength: 120, size: 'max' }),
    (updates) => {
      script = new Script();
      const line = script.acp().newSession();
      line.prompt();
      for (const [id, status] of updates) line.toolUpdate(`c${id}`, status);
      const expected = Array.from(new Map(updates), ([id, status]) => ({ toolCallId: `c${id}`, status }));
      expect(turns()[0].parts.map(({ toolCall }) => toolCall)).toEqual(expected);
    },
  );
});

describe('across agent processes', () => {
  beforeEach(() => void script.acp().newSession().exchange('first', 'one').prompt('second'));

  test('a load replaces the turns with its history', () => {
    const line = script.acp();
    const load = line.load();
    line.recall('first');
    line.say('stored');
    expect(view()).toMatchObject({ status: 'pending', state: { loading: true } });
    load.answer();
    line.exchange('third', 'three');
    expect(turns()).toMatchObject([
      { status: 'loaded', prompt: [text('first')], parts: [said('stored')] },
      { status: 'ended' },
    ]);
  });

  test('a load that fails leaves the turns as they were', () => {
    script.acp().load().fail(-32002);
    expect(view()).toMatchObject({
      status: 'error',
      state: { turns: [{ status: 'ended' }, { status: 'interrupted' }] },
    });
  });

  test('a resume keeps the turns, and the open one died with its process', () => {
    const line = script.acp();
    line.about('session/resume', { cwd: '/' }).answer();
    line.exchange('third', 'three');
    expect(turns().map(({ status, overlaps }) => [status, overlaps])).toEqual([
      ['ended', undefined],
      ['interrupted', undefined],
      ['ended', undefined],
    ]);
  });

  test('an exit interrupts the turn and releases the session', () => {
    script.add(1, { event: 'close', by: 'host' });
    expect(view()).toMatchObject({ status: 'released', state: { turns: [{}, { status: 'interrupted' }] } });
  });
});

describe('uncertainty', () => {
  test.each([
    ['do not know the update novelty', (line) => line.update('novelty')],
    ['entries are missing', (line) => line.event('hole')],
    ['truncated', (line) => line.say('cut', {}, { damaged: 'truncated' })],
    ['part of the history', (line) => line.about('session/resume', { replayFrom: { type: 'message' } }).n],
  ])('"%s" lasts from its entry until the next load', (reason, write) => {
    const line = script.acp().newSession();
    const n = write(line);
    line.load().answer();
    expect(view(n - 1).uncertain).toBeUndefined();
    expect(view(n).uncertain).toEqual({ n, reason: expect.stringContaining(reason) });
    expect(view().uncertain).toBeUndefined();
  });

  test.each([
    ['the start of this session', () => script.acp()],
    ['ACP 3', () => script.acp(3).newSession()],
  ])('"%s" does not stop the fold', (reason, connect) => {
    connect().exchange('go', 'done');
    expect(view()).toMatchObject({
      uncertain: { reason: expect.stringContaining(reason) },
      state: { turns: [{ parts: [said('done')] }] },
    });
  });
});

test('the reducer changes no state that it is given', () => {
  const actions = [
    { type: 'prompt', n: 1, name: '1', prompt: [] },
    { type: 'update', n: 2, update: { sessionUpdate: 'agent_message_chunk', content: text('a') } },
    { type: 'update', n: 3, update: { sessionUpdate: 'agent_message_chunk', content: text('b') } },
    { type: 'prompt', n: 4, name: '2', prompt: [] },
    { type: 'end', n: 5, turn: 1, outcome: { status: 'ended' } },
    { type: 'load', n: 6 },
    { type: 'loaded', n: 7, succeeded: false },
  ];
  actions.reduce((before, action) => {
    const held = () => JSON.stringify(before);
    const copy = held();
    const after = reduceSession(before, action);
    expect(held()).toBe(copy);
    expect(stateOf('one', after)).not.toEqual(stateOf('one', before));
    return after;
  }, NEW_SESSION);
});
