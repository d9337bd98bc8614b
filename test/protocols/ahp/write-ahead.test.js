// Our fold of the wire against VS Code's real client, over random conversations.
import { setImmediate as nextTurnOfLoop } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ModelHost } from '../../support/model-host.js';
import {
  CHAT,
  channelOf,
  delta,
  part,
  SESSION,
  titled,
  turnCancelled,
  turnComplete,
  turnStarted,
} from '../../support/script.js';
import { vscodeClient, watch } from '../../support/vscode-client.js';
import { runs } from '../../support/slow.js';

/** Each takes a number that no other action has, and the turn that the actor believes to be running. */
const CLIENT_ACTIONS = {
  start: (unique) => turnStarted(`turn ${unique}`),
  cancel: (_, turn) => turnCancelled(turn),
  queue: (unique) => ({ type: 'chat/pendingMessageSet', kind: 'queued', id: `q${unique}`, message: { text: 'later' } }),
  rename: (unique) => titled(`mine ${unique}`),
};
const HOST_ACTIONS = {
  part: (_, turn) => part(turn),
  delta: (unique, turn) => delta(turn, `word ${unique} `),
  complete: (_, turn) => turnComplete(turn),
  completeUnechoed: (_, __, clientsTurn) => turnComplete(clientsTurn),
  rename: (unique) => titled(`theirs ${unique}`),
  updateChat: (unique) => ({ type: 'session/chatUpdated', chat: CHAT, changes: { title: `chat ${unique}` } }),
};

const verdict = fc.constantFrom('accept', 'accept', 'accept', 'reject', 'ignore');
const move = (kind, detail, weight) => ({ arbitrary: fc.tuple(fc.constant(kind), detail), weight });
const moves = fc.array(
  fc.oneof(
    move('dispatch', fc.constantFrom(...Object.keys(CLIENT_ACTIONS)), 5),
    move('act', fc.constantFrom(...Object.keys(HOST_ACTIONS)), 4),
    move('read', verdict, 4),
    move('deliver', fc.integer({ min: 1, max: 4 }), 3),
    move('cut', fc.constantFrom('replay', 'snapshot', 'restart'), 2),
    move('settle', verdict, 3),
  ),
  { minLength: 10, maxLength: 50, size: 'max' },
);

const onWire = (value) => JSON.parse(JSON.stringify(value));

/** Resolves with the kinds of quiet moment that it compared. */
async function play(isWindowed, script) {
  const host = new ModelHost(isWindowed);
  const client = vscodeClient(host.dial, { reconnectDelayMs: 1 });
  const seen = new Set();

  async function settle(withVerdict) {
    for (await nextTurnOfLoop(); host.wire.toHost.length + host.wire.toClient.length > 0; await nextTurnOfLoop()) {
      host.read(withVerdict);
      host.deliver();
    }
  }
  const settled = async (promise) => (await Promise.all([promise, settle('accept')]))[0];

  try {
    await settled(client.connect());
    const theirs = {
      [SESSION]: await settled(watch(client, 'Session', SESSION)),
      [CHAT]: await settled(watch(client, 'Chat', CHAT)),
    };
    for (const [unique, [kind, detail]] of [...script, ['settle', 'accept']].entries()) {
      const clientsTurn = theirs[CHAT].value.activeTurn?.id ?? 'none';
      if (kind === 'dispatch') {
        const action = CLIENT_ACTIONS[detail](unique, clientsTurn);
        // While it reconnects, the client keeps its dispatches off the wire, where no recording can see them.
        if (client.connectionState === 'connected') client.dispatch(channelOf(action), action);
      } else if (kind === 'act') {
        host.act(HOST_ACTIONS[detail](unique, host.states[CHAT].activeTurn?.id ?? 'none', clientsTurn));
      } else if (kind === 'read') {
        host.read(detail);
      } else if (kind === 'deliver') {
        for (let frame = 0; frame < detail; frame++, await nextTurnOfLoop()) host.deliver();
      } else if (kind === 'cut') {
        host.recovery = detail === 'replay' ? detail : 'snapshot';
        await (detail === 'restart' ? host.restart() : host.cut());
      } else {
        await settle(detail);
        expect(client.connectionState).toBe('connected');
        for (const [channel, { verifiedValue, value }] of Object.entries(theirs)) {
          const ours = host.script.view(channel);
          expect(ours).toMatchObject({ status: 'live', uncertain: undefined });
          expect(onWire(ours.state)).toEqual(onWire(verifiedValue));
          expect(onWire(ours.optimistic)).toEqual(onWire(value));
          if (ours.pending.length > 0) seen.add('pending');
          if (ours.restarts.length > 0) seen.add('restarted');
        }
      }
      await nextTurnOfLoop();
    }
  } finally {
    client.dispose();
  }
  return { seen, findings: host.script.findings() };
}

/** The model host is careless about turns, and careful about these. */
const KEPT_BY_THE_HOST =
  /^rpc\/(not-json|unknown-response|id-reused)|^ahp\/(duplicate|seq|replay|applied|window|subscription)/;

test.each([
  ['plain', false],
  ['windowed', true],
])("with %s delivery, our states equal VS Code's whenever the line is quiet", async (_, isWindowed) => {
  const covered = new Set();
  await fc.assert(
    fc.asyncProperty(moves, async (script) => {
      const { seen, findings } = await play(isWindowed, script);
      for (const kind of seen) covered.add(kind);
      expect(findings.filter(({ rule }) => KEPT_BY_THE_HOST.test(rule))).toEqual([]);
    }),
    { seed: 20_260_101, numRuns: runs(150) },
  );
  expect(covered).toEqual(new Set(['pending', 'restarted']));
});
