// An agent that agrees to everything, and appends each line that it hears to a file. Usage: FILE [METHOD_TO_FAIL]
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const [file, failing] = process.argv.slice(2);
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const RESULTS = {
  initialize: { protocolVersion: 1 },
  'session/new': { sessionId: 'live-session' },
  'session/prompt': { stopReason: 'end_turn' },
};
const options = ['once', 'always'].map((optionId) => ({ optionId, name: optionId, kind: `allow_${optionId}` }));
const reply = { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: 'Yes.' } };
let waiting;

for await (const line of createInterface({ input: process.stdin })) {
  appendFileSync(file, `${line}\n`);
  const { id, method, params, result } = JSON.parse(line);
  if (result) send({ id: waiting, result: RESULTS['session/prompt'] });
  else if (id === undefined) continue;
  else if (method === failing) send({ id, error: { code: -32603, message: 'out of credit' } });
  else if (params.prompt?.[0].text === 'ask') {
    waiting = id;
    const toolCall = { toolCallId: 'call', title: 'ls' };
    send({ id: 0, method: 'session/request_permission', params: { sessionId: params.sessionId, toolCall, options } });
  } else {
    if (params.prompt) send({ method: 'session/update', params: { sessionId: params.sessionId, update: reply } });
    send({ id, result: RESULTS[method] ?? {} });
  }
}
