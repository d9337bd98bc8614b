import { expect, test } from 'vitest';
import { testRules } from '../../support/rule-cases.js';
import { Script } from '../../support/script.js';

function server(script) {
  const line = script.line();
  line.ask('initialize', { protocolVersion: '2025-11-25' }).answer({ protocolVersion: '2025-11-25' });
  const call = (name) => line.ask('tools/call', { name, arguments: { text: 'hi' } });
  const cancel = ({ id }) => line.notify('c2s', 'notifications/cancelled', { requestId: id });
  return { line, call, cancel };
}

testRules({
  'mcp/call-cancelled': {
    trips: {
      'a tool call is cancelled'(s) {
        const { call, cancel } = server(s);
        return cancel(call('slow'));
      },
    },
    spares: {
      'the cancel comes after the answer'(s) {
        const { call, cancel } = server(s);
        const request = call('echo');
        request.answer({ content: [] });
        cancel(request);
      },
    },
  },
});

test('the state lists the tool calls, and one that was cancelled needs no answer', () => {
  const script = new Script();
  const { line, call, cancel } = server(script);
  call('echo').answer({ content: [] });
  call('broken').answer({ isError: true });
  cancel(call('slow'));
  line.close('client');
  expect(script.view('mcp:').state.calls.map(({ name, status }) => `${name} ${status}`)).toEqual([
    'echo completed',
    'broken failed',
    'slow cancelled',
  ]);
  expect(script.findings().map(({ rule }) => rule)).toEqual(['mcp/call-cancelled']);
});
