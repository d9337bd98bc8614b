import { expect, test } from 'vitest';
import { TURN_RULES } from '../../../src/protocols/rules/index.js';
import { alone, apartFrom, saying, testRules } from '../../support/rule-cases.js';
import { delta, MINUTE, part, SECOND, text, turnCancelled, turnComplete, turnStarted } from '../../support/script.js';

function acpTurn(s, words) {
  const line = s.acp().newSession();
  return [line, line.prompt(words)];
}

/** The client's turn `a` has been accepted, with serverSeq 1. */
function ahpTurn(s) {
  const line = s.ahp().subscribe();
  line.dispatch(1, turnStarted('a'));
  line.echo(1, 1, turnStarted('a'));
  return line;
}

function saysAll(s, ...chunks) {
  const [line, prompt] = acpTurn(s);
  const entries = chunks.map((chunk) => line.say(chunk));
  prompt.end();
  return entries;
}

const toolStart = { type: 'chat/toolCallStart', turnId: 'a', toolCallId: 'call', toolName: 'run' };
const failure = {
  type: 'chat/error',
  turnId: 'a',
  duration: 1,
  part: { kind: 'error', error: { message: 'overloaded' } },
};

const cases = {
  'turn/failed': {
    trips: {
      'a prompt gets an error': (s) => ({
        n: acpTurn(s)[1].fail(-32603),
        side: 'host',
        message: saying('"error -32603: no"'),
      }),
      'it had stalled, which the error explains'(s) {
        const [, prompt] = acpTurn(s);
        s.wait(10 * MINUTE);
        return alone(s, prompt.fail(-32603));
      },
      'a chat has an error': (s) => ({ n: ahpTurn(s).action(2, failure), message: saying('"overloaded"') }),
      'a start is rejected'(s) {
        const line = s.ahp().subscribe();
        line.dispatch(1, turnStarted('a'));
        return line.echo(1, 1, turnStarted('a'), { rejectionReason: 'no' });
      },
      'a prompt just after a cancel is refused'(s) {
        const [line, first] = acpTurn(s);
        line.cancel();
        const n = line.prompt().fail(-32603);
        first.end('cancelled');
        return alone(s, { n, side: 'host', message: saying('just after the cancel') });
      },
    },
    spares: {
      'our second prompt is refused while the first runs'(s) {
        const [line, first] = acpTurn(s);
        line.prompt('ours', { id: 'x', injected: true }).fail(-32603, { lost: true });
        line.say('hi');
        first.end();
      },
    },
  },
  'turn/empty': {
    trips: {
      'only an empty chunk comes': (s) => saysAll(s, '')[0] + 1,
      'a chat has only an empty part': (s) => ahpTurn(s).actions(2, part('a'), turnComplete('a')),
    },
    spares: {
      'it is a slash command': (s) => acpTurn(s, '/compact')[1].end(),
      'the answer comes late, which is the cause'(s) {
        const [line, prompt] = acpTurn(s);
        prompt.end();
        line.say('late');
        return apartFrom('acp/update-after-turn');
      },
    },
  },
  'turn/tool-left-open': {
    trips: {
      'one of two is still running'(s) {
        const [line, prompt] = acpTurn(s);
        const [open] = [line.tool('a'), line.tool('b'), line.toolUpdate('b', 'completed')];
        return { n: prompt.end(), related: [open] };
      },
      'a chat completes over it': (s) => ahpTurn(s).actions(2, toolStart, turnComplete('a')),
    },
    spares: {
      'the turn was cancelled': (s) => ahpTurn(s).actions(2, toolStart, turnCancelled('a')),
      'its terminal is listed as background work'(s) {
        const line = s.acp(2).newSession();
        line.update('state_update', { state: 'running' });
        line.update('tool_call_update', {
          toolCallId: 'a',
          title: 'serve',
          content: [{ type: 'terminal', terminalId: 't' }],
        });
        line.update('state_update', { state: 'idle', background: [{ type: 'terminal', terminalId: 't' }] });
      },
      'version 2 finishes it after the turn'(s) {
        const line = s.acp(2).newSession();
        line.update('state_update', { state: 'running' });
        line.update('tool_call_update', { toolCallId: 'a', title: 'serve' });
        line.update('state_update', { state: 'idle' });
        line.toolUpdate('a', 'completed');
      },
    },
  },
  'turn/tool-runs-long': {
    trips: {
      'it finishes in the end'(s) {
        const line = ahpTurn(s);
        const n = line.action(2, toolStart);
        s.wait(10 * MINUTE);
        line.action(3, part('a'));
        return { n, severity: 'info' };
      },
      'the user gives up'(s) {
        const [line, prompt] = acpTurn(s);
        const n = line.tool('call');
        s.wait(10 * MINUTE);
        line.cancel();
        prompt.end('cancelled');
        return alone(s, { n, severity: 'warning' });
      },
    },
    spares: {
      'it waits for approval'(s) {
        const [line, prompt] = acpTurn(s);
        line.tool('call');
        const permission = line.permission();
        s.wait(10 * MINUTE);
        permission.answer({ outcome: { outcome: 'selected', optionId: 'yes' } });
        s.wait(2 * SECOND);
        line.toolUpdate('call', 'completed');
        prompt.end();
      },
    },
  },
  'turn/answer-left-open': {
    trips: {
      'stop releases it at once'(s) {
        const [line, prompt] = acpTurn(s);
        const n = line.say('All done.');
        s.wait(20 * SECOND);
        line.cancel();
        prompt.end('cancelled');
        return n;
      },
    },
    spares: {
      'the agent was thinking'(s) {
        const [line, prompt] = acpTurn(s);
        line.say('Let me see.');
        line.update('agent_thought_chunk', { content: text('hm') });
        s.wait(20 * SECOND);
        line.cancel();
        prompt.end('cancelled');
      },
    },
  },
  'turn/stop-unanswered': {
    trips: {
      'the user quits the agent'(s) {
        const [line] = acpTurn(s);
        const n = line.cancel();
        s.wait(10 * SECOND);
        line.close('client');
        return alone(s, n);
      },
      'a chat stays silent'(s) {
        const line = ahpTurn(s);
        const n = line.dispatch(2, turnCancelled('a'));
        s.wait(10 * SECOND);
        line.close('client');
        return n;
      },
    },
    spares: {
      'the client leaves at once'(s) {
        const line = ahpTurn(s);
        line.dispatch(2, turnCancelled('a'));
        line.close('client');
      },
    },
  },
  'turn/repeated-output': {
    needsText: true,
    trips: {
      'each chunk comes twice': (s) => saysAll(s, 'a', 'a', 'b', 'b', 'c', 'c', 'd')[1],
      'the one chunk comes twice': (s) => saysAll(s, 'This is the whole answer.', 'This is the whole answer.')[1],
      'a chunk restates the answer': (s) => saysAll(s, 'Note. ', 'This is ', 'the answer.', 'This is the answer.')[3],
      'each delta has the text so far': (s) =>
        ahpTurn(s).actions(
          2,
          part('a'),
          ...['This', 'This is the', 'This is the answer'].map((words) => delta('a', words)),
        ),
    },
    spares: {
      'a model repeats a word': (s) => void saysAll(s, 'very ', 'very ', 'good', '\n', '\n', '-', '-', '.', '.'),
      'a model repeats a line, again and again': (s) => void saysAll(s, ...Array(9).fill('the same line of output\n')),
    },
  },
  'turn/tool-in-two-sessions': {
    trips: {
      'an idle session gets it too'(s) {
        const [line, prompt] = acpTurn(s);
        line.tool('call');
        const n = Object.assign(line, { sessionId: 'two' }).newSession().tool('call');
        line.toolUpdate('call', 'completed');
        Object.assign(line, { sessionId: 'one' }).toolUpdate('call', 'completed');
        prompt.end();
        return alone(s, n);
      },
    },
    spares: {
      'each session counts its calls from 1'(s) {
        const [line] = acpTurn(s);
        line.tool('1');
        s.wait(SECOND);
        Object.assign(line, { sessionId: 'two' }).newSession().prompt();
        line.tool('1');
        return apartFrom('rpc/unanswered');
      },
    },
  },
};

testRules(cases);
test('every rule has cases', () => expect(Object.keys(cases)).toEqual(TURN_RULES.map(({ id }) => id)));
