// An agent built on the ACP SDK. With `other-words` or `other-command` as its argument, its model says or runs something else.
import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import * as acp from '@agentclientprotocol/sdk';

const quirk = process.argv[2];
const WORD_MS = 40;
const store = process.env.AGENT_HISTORY;
const history = store && existsSync(store) ? JSON.parse(readFileSync(store, 'utf8')) : [];
const wordsOf = (text) => (quirk === 'other-words' ? [text.toUpperCase(), '!'] : text.match(/\S+\s*/g));
let running;

async function work({ sessionId, prompt }, client, turn) {
  const send = (update) => {
    history.push(update);
    return client.notify('session/update', { sessionId, update });
  };
  async function say(text) {
    const messageId = randomUUID();
    for (const word of wordsOf(text)) {
      if (turn.isStopped) return;
      await send({ sessionUpdate: 'agent_message_chunk', messageId, content: { type: 'text', text: word } });
      await sleep(WORD_MS);
    }
  }
  history.push({ sessionUpdate: 'user_message_chunk', messageId: randomUUID(), content: prompt[0] });
  await say('Let me look at that.');
  if (turn.isStopped || !/write|delete/.test(prompt[0].text)) return;

  const command = quirk === 'other-command' ? 'rm -r notes' : 'touch notes.txt';
  const toolCall = { toolCallId: randomUUID(), title: command, kind: 'execute', rawInput: { command } };
  await send({ sessionUpdate: 'tool_call', status: 'pending', ...toolCall });
  const options = [
    { optionId: 'yes', name: 'Allow', kind: 'allow_once' },
    { optionId: 'no', name: 'Reject', kind: 'reject_once' },
  ];
  const { outcome } = await client.request('session/request_permission', {
    sessionId,
    toolCall: { toolCallId: toolCall.toolCallId },
    options,
  });
  if (turn.isStopped) return;
  const isAllowed = outcome.optionId === 'yes';
  if (isAllowed)
    await client.request('fs/write_text_file', { sessionId, path: '/srv/project/notes.txt', content: 'hello\n' });
  if (turn.isStopped) return;
  await send({
    sessionUpdate: 'tool_call_update',
    toolCallId: toolCall.toolCallId,
    status: isAllowed ? 'completed' : 'failed',
  });
  await say(isAllowed ? 'The file is written.' : 'I may not do that.');
}

function stop() {
  if (running) running.isStopped = true;
  running?.stopped.resolve();
}

async function prompt({ params, client }) {
  const previous = running;
  stop();
  const turn = { isStopped: false, stopped: {} };
  const stopped = new Promise((resolve) => (turn.stopped.resolve = resolve));
  running = turn;
  turn.answer = (async () => {
    await previous?.answer;
    // Lets the answer to the prompt before go out first.
    await sleep(1);
    await Promise.race([work(params, client, turn), stopped]);
    if (running === turn) running = undefined;
    if (store) writeFileSync(store, JSON.stringify(history));
    return { stopReason: turn.isStopped ? 'cancelled' : 'end_turn' };
  })();
  return turn.answer;
}

acp
  .agent({ name: 'test-agent' })
  .onRequest('initialize', () => ({
    protocolVersion: 1,
    agentCapabilities: { loadSession: store !== undefined },
    agentInfo: { name: 'test-agent', version: '1' },
  }))
  .onRequest('session/new', () => ({ sessionId: randomUUID() }))
  .onRequest('session/load', async ({ params: { sessionId }, client }) => {
    for (const update of history) await client.notify('session/update', { sessionId, update });
    return {};
  })
  .onRequest('session/prompt', prompt)
  .onNotification('session/cancel', stop)
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
