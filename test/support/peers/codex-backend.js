// A backend that speaks a little of Codex's app-server protocol. The prompt "count" goes on until it is interrupted.
import { createInterface } from 'node:readline';

const send = (message) => console.log(JSON.stringify(message));
const threadId = 'thread-0001';
let turns = 0;

createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const turn = { id: `turn-000${method === 'turn/start' ? ++turns : turns}` };
  const end = (status) => send({ method: 'turn/completed', params: { threadId, turn: { ...turn, status } } });
  send({ id, result: { 'thread/start': { thread: { id: threadId } }, 'turn/start': { turn } }[method] ?? {} });
  if (method === 'turn/interrupt') end('interrupted');
  if (method !== 'turn/start') return;
  send({ method: 'turn/started', params: { threadId, turn } });
  for (const delta of ['one ', process.env.BACKEND_API_KEY ?? 'two '])
    send({ method: 'item/agentMessage/delta', params: { threadId, turnId: turn.id, delta } });
  if (params.input[0].text !== 'count') end('completed');
});
