import { expect, test } from 'vitest';
import { rules } from '../../../src/protocols/acp/rules/index.js';
import { apartFrom, saying, testRules } from '../../support/rule-cases.js';
import { AcpLine, MINUTE, SECOND, text } from '../../support/script.js';

const OURS = { injected: true };
const OUR_PROMPT = { id: 'agent-tape-1', injected: true };
const CANCELLED = { outcome: { outcome: 'cancelled' } };

/** A session with a prompt open. */
function inTurn(s) {
  const line = s.acp().newSession();
  return [line, line.prompt()];
}

/** A session whose first turn, with a tool call and a message, was cancelled. */
function afterCancel(s, flags) {
  const [line, prompt] = inTurn(s);
  line.tool('call');
  line.say('so', { messageId: 'old' });
  line.cancel(flags);
  prompt.end('cancelled');
  return line;
}

/** Two turns in one process, and a load of `history` in the next: pairs of a prompt and its reply. */
function reload(s, ...history) {
  s.acp().newSession().exchange('first', 'one').exchange('second', 'two').close('client');
  const line = s.acp();
  const load = line.load();
  for (const [prompt, reply] of history) {
    line.recall(prompt);
    line.say(reply);
  }
  return [line, load.answer()];
}
const [FIRST, LAST] = [
  ['first', 'one'],
  ['second', 'two'],
];

const cases = {
  'acp/turn-stalled': {
    trips: {
      'the agent is silent after its tool has finished'(s) {
        const [line, prompt] = inTurn(s);
        line.tool('call');
        const n = line.toolUpdate('call', 'completed');
        s.wait(10 * MINUTE);
        prompt.end();
        return n;
      },
    },
    spares: {
      'a tool is running'(s) {
        const [line, prompt] = inTurn(s);
        line.tool('call');
        s.wait(10 * MINUTE);
        line.toolUpdate('call', 'completed');
        prompt.end();
      },
      'the time passes in another process'(s) {
        inTurn(s);
        s.wait(10 * MINUTE);
        s.acp();
        return apartFrom('rpc/unanswered');
      },
      'the delay is ours'(s) {
        const [line, prompt] = inTurn(s);
        line.fault('delay');
        s.wait(10 * MINUTE);
        prompt.end();
      },
    },
  },
  'acp/cancel-wrong-result': {
    trips: {
      'the prompt fails'(s) {
        const [line, prompt] = inTurn(s);
        const related = [prompt.n, line.cancel()];
        s.wait(499);
        return { n: prompt.fail(-32603), related, message: saying('500ms later') };
      },
      'our cancel is answered with end_turn, even if we lose the answer'(s) {
        const [line, prompt] = inTurn(s);
        line.fault('cancel');
        line.cancel(OURS);
        return { n: prompt.end('end_turn', { lost: true }), side: 'host', message: saying('A fault cancelled') };
      },
      'version 2 goes idle with another stop reason'(s) {
        const line = s.acp(2).newSession();
        line.prompt().answer({ messageId: 'm' });
        line.cancel();
        return line.update('state_update', { state: 'idle', stopReason: 'end_turn' });
      },
    },
    spares: {
      'the prompt ends as cancelled': (s) => void afterCancel(s),
      'the cancel comes after the end'(s) {
        s.acp().newSession().exchange('a', 'b').cancel();
      },
      'the agent never got the cancel'(s) {
        const [line, prompt] = inTurn(s);
        line.cancel({ lost: true });
        prompt.end();
      },
    },
  },
  'acp/cancel-ignored': {
    trips: {
      'output goes on'(s) {
        const [line] = inTurn(s);
        const n = line.cancel();
        s.wait(20 * SECOND);
        line.say('still');
        line.say('here');
        return { n, count: 1 };
      },
      'the turn does not end'(s) {
        const [line] = inTurn(s);
        const n = line.cancel();
        s.wait(MINUTE);
        line.close('client');
        return n;
      },
    },
    spares: {
      'the agent winds down'(s) {
        const [line, prompt] = inTurn(s);
        line.tool('call');
        line.cancel();
        line.say('in flight');
        s.wait(10 * SECOND);
        line.toolUpdate('call', 'failed');
        prompt.end('cancelled');
      },
    },
  },
  'acp/cancelled-unasked': {
    trips: {
      'the cancel of the turn before hits this one': (s) => afterCancel(s).prompt().end('cancelled'),
      'the cancel was for another session'(s) {
        const [line, prompt] = inTurn(s);
        line.notify('c2s', 'session/cancel', { sessionId: 'other' });
        return prompt.end('cancelled');
      },
    },
    spares: {
      'the client closed the session'(s) {
        const [line, prompt] = inTurn(s);
        const close = line.about('session/close');
        prompt.end('cancelled');
        close.answer();
      },
      'the user refused a permission'(s) {
        const [line, prompt] = inTurn(s);
        line.tool('call', 'pending');
        const options = [{ optionId: 'stop', name: 'No', kind: 'reject_once' }];
        line
          .request('s2c', 'session/request_permission', { sessionId: 'one', toolCall: { toolCallId: 'call' }, options })
          .answer({ outcome: { outcome: 'selected', optionId: 'stop' } });
        line.toolUpdate('call', 'failed');
        prompt.end('cancelled');
      },
      'the client cancelled the request'(s) {
        const [line, prompt] = inTurn(s);
        line.notify('c2s', '$/cancel_request', { requestId: prompt.id });
        prompt.end('cancelled');
      },
      'our prompt preempted it'(s) {
        const [line, prompt] = inTurn(s);
        line.fault('preempt');
        const ours = line.prompt('instead', OUR_PROMPT);
        prompt.end('cancelled');
        line.say('ok');
        ours.end('end_turn', { lost: true });
        line.exchange('next', 'fine');
      },
    },
  },
  'acp/prompt-overlap': {
    trips: {
      'a second prompt comes, and says what became of each'(s) {
        const [line, first] = inTurn(s);
        const second = line.prompt();
        first.fail(-32000);
        second.end();
        return {
          n: second.n,
          severity: 'info',
          message: expect.stringMatching(/first failed .* second ended .*end_turn/),
        };
      },
      'neither is answered': (s) => ({ n: inTurn(s)[0].prompt().n, message: saying('never answered') }),
    },
    spares: {
      'the prompts are in two sessions'(s) {
        const [line, first] = inTurn(s);
        Object.assign(line, { sessionId: 'two' }).newSession().exchange('a', 'b');
        first.end();
      },
    },
  },
  'acp/update-after-turn': {
    trips: {
      'text follows the response': (s) => ({
        n: s.acp().newSession().exchange('a', 'b').say('c'),
        severity: 'warning',
      }),
      'text follows a cancelled turn': (s) => ({ n: afterCancel(s).say('more'), severity: 'error' }),
      'text follows a turn that we cancelled': (s) => ({ n: afterCancel(s, OURS).say('more'), severity: 'error' }),
    },
    spares: {
      'settings change between turns'(s) {
        const line = afterCancel(s);
        line.update('usage_update', { used: 1, size: 2 });
        line.update('current_mode_update', { currentModeId: 'plan' });
        line.update('available_commands_update', { availableCommands: [] });
      },
      'the recording starts inside the turn': (s) => s.line(AcpLine).say('middle'),
      'the prompt may be in a hole'(s) {
        const line = afterCancel(s);
        line.event('hole');
        line.say('more');
      },
      'we held the chunk back'(s) {
        const [line, prompt] = inTurn(s);
        line.fault('hold');
        prompt.end();
        line.say('late');
      },
    },
  },
  'acp/turn-residue': {
    trips: {
      "the cancelled turn's tool call reports in the next"(s) {
        const line = afterCancel(s);
        line.prompt();
        return { n: line.toolUpdate('call', 'completed'), message: saying('tool call call') };
      },
      'the message of a turn that we preempted goes on'(s) {
        const [line, prompt] = inTurn(s);
        line.say('so', { messageId: 'old' });
        line.prompt('instead', OUR_PROMPT);
        prompt.end('cancelled');
        return line.say(' then', { messageId: 'old' });
      },
    },
    spares: {
      'the agent counts tool calls from the start in each turn'(s) {
        const line = afterCancel(s);
        const prompt = line.prompt();
        line.tool('call');
        line.toolUpdate('call', 'completed');
        prompt.end();
      },
      'the first turn is still open'(s) {
        const [line, first] = inTurn(s);
        line.say('so', { messageId: 'old' });
        const second = line.prompt();
        line.say(' then', { messageId: 'old' });
        first.end();
        second.end();
        return apartFrom('acp/prompt-overlap');
      },
    },
  },
  'acp/empty-turn-after-cancel': {
    trips: {
      'only usage is reported'(s) {
        const line = afterCancel(s);
        const prompt = line.prompt();
        line.update('usage_update', { used: 1, size: 2 });
        return prompt.end();
      },
      'the cancel was ours': (s) => afterCancel(s, OURS).prompt().end(),
    },
    spares: {
      'it has an answer, and a later turn has none': (s) => afterCancel(s).exchange('a', 'b').prompt().end(),
      'it is refused': (s) => afterCancel(s).prompt().end('refusal'),
    },
  },
  'acp/permission-left-open': {
    trips: {
      'the turn ends and no answer comes'(s) {
        const [line, prompt] = inTurn(s);
        const [{ n }, cancel] = [line.permission(), line.cancel()];
        prompt.end('cancelled');
        return { n, related: [cancel], side: 'client' };
      },
      'the agent waits for it'(s) {
        const [line] = inTurn(s);
        const { n } = line.permission();
        line.cancel();
        s.wait(MINUTE);
        line.close('host');
        return n;
      },
    },
    spares: {
      'the answer comes after the turn'(s) {
        const [line, prompt] = inTurn(s);
        const permission = line.permission();
        line.cancel();
        prompt.end('cancelled');
        s.wait(SECOND);
        permission.answer(CANCELLED);
      },
      'the client never saw our cancel'(s) {
        const [line, prompt] = inTurn(s);
        line.permission();
        line.cancel(OURS);
        prompt.end('cancelled');
        return apartFrom('rpc/unanswered');
      },
    },
  },
  'acp/load-replay-late': {
    trips: {
      'the history follows the response, which is its only finding'(s) {
        const [line] = reload(s, FIRST);
        const n = line.recall('second');
        line.say('two');
        expect(s.findings()).toHaveLength(1);
        return { n, count: 2 };
      },
      'it lands in the next turn'(s) {
        const [line] = reload(s, FIRST);
        line.prompt('third');
        return line.recall('second');
      },
    },
    spares: {
      'commands and a new turn follow'(s) {
        const [line] = reload(s, FIRST, LAST);
        line.update('available_commands_update', { availableCommands: [] });
        const prompt = line.prompt('first');
        line.recall('first');
        line.say('again');
        prompt.end();
      },
    },
  },
  'acp/load-replay-differs': {
    trips: {
      'a turn is missing': (s) => ({ n: reload(s, FIRST)[1], message: saying('lacks 1 turn') }),
      'the history is empty': (s) => ({ n: reload(s)[1], message: saying('lacks 2 turns') }),
      'a turn is there twice': (s) => ({ n: reload(s, FIRST, FIRST, LAST)[1], message: saying('repeats 1 turn') }),
      'a turn is new': (s) => ({ n: reload(s, FIRST, ['other', 'x'], LAST)[1], message: saying('adds 1 prompt') }),
      'a reply is cut short': (s) => ({ n: reload(s, FIRST, ['second', 't'])[1], message: saying('alters the reply') }),
      'a reply is doubled': (s) => ({
        n: reload(s, FIRST, ['second', 'twotwo'])[1],
        message: saying('repeats the reply'),
      }),
    },
    spares: {
      'prompts come wrapped in context': (s) => void reload(s, ['<context/>first', 'one'], LAST),
      'a text was redacted': (s) => void reload(s, ['[redacted]', '[redacted]'], LAST),
      'chunks are merged, and a turn that failed is left out'(s) {
        const [line, prompt] = inTurn(s);
        line.say('Hel');
        line.say('lo');
        prompt.end();
        line.prompt('broken').fail(500);
        const load = line.load();
        line.recall('hello');
        line.say('Hello');
        load.answer();
      },
      'the session is older than the recording'(s) {
        const line = s.acp().exchange(...LAST);
        const load = line.load();
        for (const [prompt, reply] of [FIRST, LAST]) {
          line.recall(prompt);
          line.say(reply);
        }
        load.answer();
      },
    },
  },
  'acp/update-before-session': {
    trips: {
      'commands come before the response'(s) {
        const line = s.acp();
        const request = line.ask('session/new', { cwd: '/', mcpServers: [] });
        const n = line.update('available_commands_update', { availableCommands: [] });
        return { n, related: [request.n, request.answer({ sessionId: line.sessionId })] };
      },
    },
    spares: {
      'the update is for an older session'(s) {
        const line = s.acp().newSession();
        const request = line.ask('session/new', { cwd: '/', mcpServers: [] });
        line.update('available_commands_update', { availableCommands: [] });
        request.answer({ sessionId: 'two' });
      },
    },
  },
  'acp/schema': {
    trips: {
      'a stop reason is made up': (s) => ({
        n: inTurn(s)[1].end('done'),
        message: saying('result.stopReason cannot be "done"'),
      }),
      'a tool call has no title': (s) => ({
        n: inTurn(s)[0].update('tool_call', { toolCallId: 'a' }),
        message: saying("'title'"),
      }),
      'an update is of no known kind': (s) => ({ n: inTurn(s)[0].update('surprise'), message: saying('"surprise"') }),
      'a chunk of version 1 comes in version 2'(s) {
        const line = s.acp(2).newSession();
        line.prompt().answer({ messageId: 'm' });
        return { n: line.say('hi'), message: saying("'messageId'") };
      },
    },
    spares: {
      'extensions are used'(s) {
        const [line, prompt] = inTurn(s);
        line.ask('_vendor/thing', { any: 1 }).answer(7);
        line.about('session/set_model', { modelId: 'm' }).answer();
        line.update('_vendor_update');
        line.say('hi', { _meta: { a: 1 }, extra: true });
        prompt.end();
      },
      'the value was redacted': (s) => inTurn(s)[1].end('[redacted]'),
      'version 2 is spoken without its handshake': (s) =>
        s.line(AcpLine).update('agent_message', { messageId: 'm', content: [text('hi')] }),
    },
  },
};

testRules(cases);
test('every rule has cases', () => expect(Object.keys(cases)).toEqual(rules.map(({ id }) => id)));
