// A small bridge: ACP on its own stdio, and Codex's app-server protocol to the command in BACKEND.
// With BRIDGE_BUG=keeps-cancel it tells the editor "cancelled" and does not stop the backend.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

const backend = spawn(process.env.BACKEND, { shell: true, stdio: ['pipe', 'pipe', 'inherit'] });
const up = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const answers = [];
const ask = (method, params) =>
  new Promise((resolve) => {
    backend.stdin.write(`${JSON.stringify({ id: answers.push(resolve) - 1, method, params })}\n`);
  });
/** By thread: the open prompt's id, and a promise of the turn below. */
const turns = new Map();

function end(threadId, stopReason) {
  if (turns.has(threadId)) up({ id: turns.get(threadId).id, result: { stopReason } });
  turns.delete(threadId);
}

createInterface({ input: backend.stdout }).on('line', (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (method === undefined) answers[id](result);
  if (method === 'turn/completed')
    end(params.threadId, params.turn.status === 'interrupted' ? 'cancelled' : 'end_turn');
  if (method === 'item/agentMessage/delta' && turns.has(params.threadId)) {
    const update = { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: params.delta } };
    up({ method: 'session/update', params: { sessionId: params.threadId, update } });
  }
});

const handlers = {
  async initialize(id) {
    await ask('initialize', { clientInfo: { name: 'example-bridge', version: '1' } });
    up({ id, result: { protocolVersion: 1 } });
  },
  async 'session/new'(id, { cwd }) {
    up({ id, result: { sessionId: (await ask('thread/start', { cwd })).thread.id } });
  },
  'session/prompt'(id, { sessionId: threadId, prompt }) {
    turns.set(threadId, { id, started: ask('turn/start', { threadId, input: prompt }) });
  },
  async 'session/cancel'(_id, { sessionId: threadId }) {
    if (process.env.BRIDGE_BUG === 'keeps-cancel') return end(threadId, 'cancelled');
    const started = await turns.get(threadId)?.started;
    if (started) await ask('turn/interrupt', { threadId, turnId: started.turn.id });
  },
};

createInterface({ input: process.stdin })
  .on('line', (line) => {
    const { id, method, params } = JSON.parse(line);
    void handlers[method]?.(id, params);
  })
  .on('close', () => backend.stdin.end());
