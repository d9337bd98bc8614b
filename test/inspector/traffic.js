// Small conversations for the inspector's tests, as entries with no time yet.

export const CHAT = 'ahp-chat:/main';
export const SESSION = 'work';

const frame =
  (dir) =>
  (message, conn = 1) => ({ conn, dir, line: JSON.stringify({ jsonrpc: '2.0', ...message }) });
export const [c2s, s2c] = [frame('c2s'), frame('s2c')];

export const jsonl = (drafts) =>
  drafts.map((draft, index) => `${JSON.stringify({ t: index * 10, ...draft })}\n`).join('');

export const action = (serverSeq, body, more, conn) =>
  s2c({ method: 'action', params: { channel: CHAT, serverSeq, action: body, ...more } }, conn);
export const delta = (serverSeq, content) =>
  action(serverSeq, { type: 'chat/delta', turnId: 't1', partId: 'p', content });

/** The dispatch, then its echo. */
export function turnStart(serverSeq, clientSeq, turnId, text) {
  const body = {
    type: 'chat/turnStarted',
    turnId,
    startedAt: '2027-01-01T00:00:00.000Z',
    message: { text, origin: { kind: 'user' } },
  };
  return [
    c2s({ method: 'dispatchAction', params: { channel: CHAT, clientSeq, action: body } }),
    action(serverSeq, body, { origin: { clientId: 'editor', clientSeq } }),
  ];
}

/** Entries 1 to 8: a subscribed chat in which turn t1 has begun to answer. */
export function ahpOpening(prompt = 'first question') {
  const state = { resource: CHAT, title: '', status: 1, modifiedAt: '2027-01-01T00:00:00.000Z', turns: [] };
  return [
    { conn: 1, event: 'open', url: 'ws://127.0.0.1:9000' },
    c2s({
      id: 1,
      method: 'initialize',
      params: { channel: 'ahp-root://', clientId: 'editor', protocolVersions: ['1.0.0'] },
    }),
    s2c({ id: 1, result: { protocolVersion: '1.0.0', serverSeq: 0, snapshots: [] } }),
    c2s({ id: 2, method: 'subscribe', params: { channel: CHAT } }),
    s2c({ id: 2, result: { snapshot: { resource: CHAT, fromSeq: 0, state } } }),
    ...turnStart(1, 1, 't1', prompt),
    action(2, { type: 'chat/responsePart', turnId: 't1', part: { kind: 'markdown', id: 'p', content: '' } }),
  ];
}

/** Chunks at 9 to 11, t2 over t1 at 12 and 13, a cut at 15, a reconnect at 17, and t2's end at 19. */
export const AHP = [
  ...ahpOpening(),
  ...['one ', 'two ', 'three'].map((text, index) => delta(3 + index, text)),
  ...turnStart(6, 2, 't2', 'second question'),
  { conn: 1, event: 'fault', fault: 'cut after n:13', action: 'cut' },
  { conn: 1, event: 'close', by: 'network', code: 1006 },
  { conn: 2, event: 'open' },
  c2s(
    {
      id: 3,
      method: 'reconnect',
      params: { channel: 'ahp-root://', clientId: 'editor', lastSeenServerSeq: 6, subscriptions: [CHAT] },
    },
    2,
  ),
  s2c({ id: 3, result: { type: 'replay', actions: [], missing: [] } }, 2),
  action(7, { type: 'chat/turnComplete', turnId: 't2', duration: 5 }, {}, 2),
  { conn: 2, event: 'close', by: 'client', code: 1000 },
];

export const prompt = (id, text) =>
  c2s({ id, method: 'session/prompt', params: { sessionId: SESSION, prompt: [{ type: 'text', text }] } });
export const stop = (id, stopReason = 'end_turn') => s2c({ id, result: { stopReason } });
export const chunk = (text, sessionUpdate = 'agent_message_chunk') =>
  s2c({
    method: 'session/update',
    params: { sessionId: SESSION, update: { sessionUpdate, content: { type: 'text', text } } },
  });

/** Entries 1 to 4. */
export const ACP_OPENING = [
  c2s({ id: 0, method: 'initialize', params: { protocolVersion: 1, clientInfo: { name: 'editor', version: '1' } } }),
  s2c({ id: 0, result: { protocolVersion: 1 } }),
  c2s({ id: 1, method: 'session/new', params: { cwd: '/project', mcpServers: [] } }),
  s2c({ id: 1, result: { sessionId: SESSION } }),
];

/** One turn of `amount` chunks, from entry 6. */
export const longStream = (amount) => [
  ...ACP_OPENING,
  prompt(2, 'count'),
  ...Array.from({ length: amount }, (_, index) => chunk(`word${index} `)),
  stop(2),
];
