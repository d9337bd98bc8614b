// The ACP SDK's real client, talking to an agent process.
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import * as acp from '@agentclientprotocol/sdk';

export const agentCommand = (...quirk) => [
  process.execPath,
  fileURLToPath(new URL('acp-agent.js', import.meta.url)),
  ...quirk,
];

/** Runs `converse` against the command, and resolves with what was seen once the process has ended. */
export async function withAgent([program, ...args], converse, { env, choose = 'allow_once' } = {}) {
  const child = spawn(program, args, { env: { ...process.env, ...env } });
  const closed = once(child, 'close');
  const seen = { updates: [], writes: [], stderr: '' };
  const events = new EventEmitter();
  child.stderr.on('data', (data) => (seen.stderr += data));
  const app = acp
    .client({ name: 'test-client' })
    .onNotification('session/update', ({ params }) => void (seen.updates.push(params.update), events.emit('update')))
    .onRequest('session/request_permission', ({ params }) => ({
      outcome: { outcome: 'selected', optionId: params.options.find(({ kind }) => kind === choose).optionId },
    }))
    .onRequest('fs/read_text_file', () => ({ content: '' }))
    .onRequest('fs/write_text_file', ({ params }) => (seen.writes.push(params), {}));

  try {
    seen.result = await app.connectWith(
      acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)),
      async (agent) => {
        const clientCapabilities = { fs: { readTextFile: true, writeTextFile: true } };
        await agent.request('initialize', {
          protocolVersion: 1,
          clientCapabilities,
          clientInfo: { name: 'test-client', version: '1' },
        });
        const place = { cwd: '/srv/project', mcpServers: [] };
        return converse({
          agent,
          newSession: async (more) => (await agent.request('session/new', { ...place, ...more })).sessionId,
          load: (sessionId) => agent.request('session/load', { sessionId, ...place }),
          prompt: async (sessionId, text) =>
            (await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] })).stopReason,
          cancel: (sessionId) => agent.notify('session/cancel', { sessionId }),
          async chunks(count) {
            while (seen.updates.filter(({ sessionUpdate }) => sessionUpdate === 'agent_message_chunk').length < count)
              await once(events, 'update');
          },
        });
      },
    );
  } finally {
    child.stdin.end();
    [seen.status] = await closed;
  }
  seen.text = seen.updates
    .map(({ sessionUpdate, content }) => (sessionUpdate === 'agent_message_chunk' ? content.text : ''))
    .join('');
  return seen;
}
