// VS Code's real client and host through faults. docs/architecture.md says how to run it.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { FAULT_ACTIONS } from '../../src/proxy/faults/actions.js';
import { startProxy } from '../support/sockets.js';
import { newChat, vscodeClient } from '../support/vscode-client.js';
import { realHost, TOKEN } from './lab.js';

/** Each side sends its credit about five seconds late, and the other closes the line if it is too much. */
const WATCH_MS = 10_000;
const ENDS_THE_LINE = ['cut', 'stall', 'refuse', 'restart', 'snapshot'];
const ONLY_OVER_HTTP = ['drop-stream'];
const FAULTS = [
  'cancel after 3rd type:chat/delta',
  'cancel 300ms after type:chat/turnStarted dir:c2s',
  'cancel idle after type:chat/turnComplete',
  'preempt "say" after type:chat/delta',
  'steer "say" after type:chat/delta',
  'queue "say" after type:chat/delta',
  'deny on type:chat/toolCallConfirmed dir:c2s',
  'reject on type:chat/turnStarted',
  'reject on type:chat/toolCallConfirmed',
  'duplicate on every type:chat/delta',
  'duplicate on type:chat/turnStarted dir:c2s',
  'drop on every type:chat/delta',
  'drop on type:chat/toolCallConfirmed dir:c2s',
  'hold on type:chat/delta until type:chat/turnComplete',
  'delay 1s on type:chat/delta',
  'batch 500ms on type:chat/delta',
  'noise before type:chat/delta',
];

async function closesAfter(fault, host) {
  const proxy = await startProxy(host.url, ['--fault', fault]);
  const client = vscodeClient(`${proxy.url}/?tkn=${TOKEN}`);
  await client.connect();
  const { chat, startTurn, dispatch } = await newChat(client, host.home);
  const confirmed = new Set();
  chat.onDidChange(() => {
    const { id: turnId, responseParts = [] } = chat.value.activeTurn ?? {};
    for (const { toolCall: { status, toolCallId } = {} } of responseParts) {
      if (status !== 'pending-confirmation' || confirmed.has(toolCallId)) continue;
      confirmed.add(toolCallId);
      dispatch({ type: 'chat/toolCallConfirmed', turnId, toolCallId, approved: true, confirmed: 'user-action' });
    }
  });
  startTurn('t1', 'say shell say');
  await proxy.printed('stderr', /fault: /);
  await sleep(WATCH_MS);
  const entries = await proxy.finish();
  client.dispose();
  return entries.filter(({ event, reason }) => event === 'close' && reason !== 'agent-tape stopped');
}

test(
  'they stay connected for ten seconds after every fault that does not end the line',
  { timeout: 300_000 },
  async () => {
    const tried = [...FAULTS.map((fault) => fault.split(' ')[0]), ...ENDS_THE_LINE, ...ONLY_OVER_HTTP];
    expect(FAULT_ACTIONS.filter(({ name }) => !tried.includes(name))).toEqual([]);
    const host = await realHost();
    const closes = await Promise.all(FAULTS.map(async (fault) => [fault, await closesAfter(fault, host)]));
    expect(closes.filter(([, entries]) => entries.length > 0)).toEqual([]);
  },
);
