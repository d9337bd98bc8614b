// An agent built on the ACP SDK, to serve over any transport. As a program it speaks stdio, framed as its argument says.
import { Readable, Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import * as acp from '@agentclientprotocol/sdk';

export const WORDS = ['One ', 'twö\u2028', 'three 🙂'];
export const AGENT_FILE = fileURLToPath(import.meta.url);

/** The prompt "ask" asks for permission first, and "wait" goes on until it is cancelled. `histories` outlasts a connection. */
export function agentApp(histories = new Map()) {
  const stops = new Map();
  return acp
    .agent({ name: 'transport-agent' })
    .onRequest('initialize', () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }))
    .onRequest('session/new', () => {
      const sessionId = `session-${histories.size + 1}`;
      histories.set(sessionId, []);
      return { sessionId };
    })
    .onRequest('session/load', async ({ params: { sessionId }, client }) => {
      for (const update of histories.get(sessionId) ?? []) await client.notify('session/update', { sessionId, update });
      return {};
    })
    .onNotification('session/cancel', ({ params }) => stops.get(params.sessionId)?.())
    .onRequest('session/prompt', async ({ params: { sessionId, prompt }, client }) => {
      const [{ text }] = prompt;
      const stopped = new Promise((resolve) => stops.set(sessionId, resolve));
      const history = histories.get(sessionId);
      const send = (update) => (history.push(update), client.notify('session/update', { sessionId, update }));
      history.push({ sessionUpdate: 'user_message_chunk', content: prompt[0] });
      if (text === 'ask') {
        const toolCall = { toolCallId: `call-${history.length}`, title: 'ls', kind: 'read' };
        const options = [{ optionId: 'yes', name: 'Allow', kind: 'allow_once' }];
        await send({ sessionUpdate: 'tool_call', ...toolCall });
        await client.request('session/request_permission', { sessionId, toolCall, options });
        await send({ sessionUpdate: 'tool_call_update', toolCallId: toolCall.toolCallId, status: 'completed' });
      }
      for (const word of WORDS)
        await send({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: word } });
      return text === 'wait' ? stopped.then(() => ({ stopReason: 'cancelled' })) : { stopReason: 'end_turn' };
    });
}

/** The SDK has no Content-Length framing, and this one shares no code with ours. */
export function stdioStream(framing, output, input) {
  if (framing === 'lines') return acp.ndJsonStream(Writable.toWeb(output), Readable.toWeb(input));
  async function* messages() {
    let bytes = Buffer.alloc(0);
    for await (const chunk of input) {
      bytes = Buffer.concat([bytes, chunk]);
      for (let start; (start = bytes.indexOf('\r\n\r\n') + 4) > 3;) {
        const end = start + Number(/^Content-Length: (\d+)\r\n/.exec(bytes.toString('latin1', 0, start))[1]);
        if (bytes.length < end) break;
        yield JSON.parse(bytes.subarray(start, end));
        bytes = bytes.subarray(end);
      }
    }
  }
  const write = (message) => {
    const text = JSON.stringify(message, null, 1);
    output.write(`Content-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`);
  };
  return { readable: ReadableStream.from(messages()), writable: new WritableStream({ write }) };
}

if (process.argv[1] === AGENT_FILE) agentApp().connect(stdioStream(process.argv[2], process.stdout, process.stdin));
