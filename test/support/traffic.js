// Small conversations of our own, as entries.
export const request = (id, method, params) => JSON.stringify({ jsonrpc: '2.0', id, method, params });
export const notification = (method, params) => JSON.stringify({ jsonrpc: '2.0', method, params });
export const response = (id, result) => JSON.stringify({ jsonrpc: '2.0', id, result });

export const c2s = (line, conn = 1) => ({ t: 0, conn, dir: 'c2s', line });
export const s2c = (line, conn = 1) => ({ t: 0, conn, dir: 's2c', line });

/** In the text format. */
export const textOf = (drafts) => drafts.map((draft) => `${JSON.stringify(draft)}\n`).join('');

/** Numbers the entries, and puts them 10 ms apart. */
export const numbered = (drafts) => drafts.map((draft, index) => ({ ...draft, n: index + 1, t: index * 10 }));

/** An AHP message as `channel/frame` pieces. */
export function piecesOf(text, channel, size) {
  const count = Math.ceil(text.length / size);
  return Array.from({ length: count }, (_, at) =>
    notification('channel/frame', { channel, data: text.slice(at * size, (at + 1) * size), final: at === count - 1 }),
  );
}

export const update = (sessionId, sessionUpdate, more) =>
  notification('session/update', { sessionId, update: { sessionUpdate, ...more } });
export const said = (text) => ({ content: { type: 'text', text } });

export function acpHandshake(conn = 1) {
  const agentInfo = { name: 'test-agent', version: '2.3.4' };
  return [
    c2s(request(0, 'initialize', { protocolVersion: 1, clientInfo: { name: 'test-editor', version: '1.0.0' } }), conn),
    s2c(response(0, { protocolVersion: 1, agentInfo, agentCapabilities: { loadSession: true } }), conn),
  ];
}

export function acpSession(id, sessionId, conn = 1) {
  return [
    c2s(request(id, 'session/new', { cwd: '/srv/project', mcpServers: [] }), conn),
    s2c(response(id, { sessionId }), conn),
  ];
}

export function acpTurn(id, sessionId, prompt, chunks, conn = 1) {
  return [
    c2s(request(id, 'session/prompt', { sessionId, prompt: [{ type: 'text', text: prompt }] }), conn),
    ...chunks.map((text) => s2c(update(sessionId, 'agent_message_chunk', said(text)), conn)),
    s2c(response(id, { stopReason: 'end_turn' }), conn),
  ];
}

/** `turns` are pairs of a prompt and its whole answer. */
export function acpLoad(id, sessionId, turns, conn = 1) {
  return [
    c2s(request(id, 'session/load', { sessionId, cwd: '/srv/project', mcpServers: [] }), conn),
    ...turns.flatMap(([prompt, answer]) => [
      s2c(update(sessionId, 'user_message_chunk', said(prompt)), conn),
      s2c(update(sessionId, 'agent_message_chunk', said(answer)), conn),
    ]),
    s2c(response(id, {}), conn),
  ];
}
