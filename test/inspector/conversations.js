// Fixed conversations for the inspector's tests, as entries with no time yet.
import {
  acpHandshake,
  acpSession,
  c2s,
  chunk,
  notification,
  prompt,
  request,
  response,
  s2c,
  stop,
} from '../support/frames.js';
import { CHAT, chatState, delta, envelope, part, ROOT, turnComplete, turnStarted } from '../support/script.js';

export const action = (serverSeq, body, more, conn) =>
  s2c(notification('action', envelope(serverSeq, body, more)), conn);

/** The dispatch, then its echo. */
function turnStart(serverSeq, clientSeq, turnId, text) {
  const body = turnStarted(turnId, { message: { text, origin: { kind: 'user' } } });
  return [
    c2s(notification('dispatchAction', { channel: CHAT, clientSeq, action: body })),
    action(serverSeq, body, { origin: { clientId: 'editor', clientSeq } }),
  ];
}

/** Entries 1 to 8: a subscribed chat in which turn t1 has begun to answer. */
export function ahpOpening(question = 'first question') {
  const state = chatState({ modifiedAt: '2026-01-01T00:00:00.000Z' });
  return [
    { conn: 1, event: 'open', url: 'ws://127.0.0.1:9000' },
    c2s(request(1, 'initialize', { channel: ROOT, clientId: 'editor', protocolVersions: ['1.0.0'] })),
    s2c(response(1, { protocolVersion: '1.0.0', serverSeq: 0, snapshots: [] })),
    c2s(request(2, 'subscribe', { channel: CHAT })),
    s2c(response(2, { snapshot: { resource: CHAT, fromSeq: 0, state } })),
    ...turnStart(1, 1, 't1', question),
    action(2, part('t1')),
  ];
}

/** Chunks at 9 to 11, t2 over t1 at 12 and 13, a cut at 15, a reconnect at 17, and t2's end at 19. */
export const AHP = [
  ...ahpOpening(),
  ...['one ', 'two ', 'three'].map((text, index) => action(3 + index, delta('t1', text))),
  ...turnStart(6, 2, 't2', 'second question'),
  { conn: 1, event: 'fault', fault: 'cut after n:13', action: 'cut' },
  { conn: 1, event: 'close', by: 'network', code: 1006 },
  { conn: 2, event: 'open' },
  c2s(request(3, 'reconnect', { channel: ROOT, clientId: 'editor', lastSeenServerSeq: 6, subscriptions: [CHAT] }), 2),
  s2c(response(3, { type: 'replay', actions: [], missing: [] }), 2),
  action(7, turnComplete('t2'), {}, 2),
  { conn: 2, event: 'close', by: 'client', code: 1000 },
];

/** Entries 1 to 4. */
export const ACP_OPENING = [...acpHandshake(), ...acpSession(1, 's')];

/** One turn of `amount` chunks, from entry 6. */
export const longStream = (amount) => [
  ...ACP_OPENING,
  prompt('count'),
  ...Array.from({ length: amount }, (_, index) => chunk(`word${index} `)),
  stop(2),
];
