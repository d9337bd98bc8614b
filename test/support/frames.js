// The one place that builds frames and entries. `Script` (script.js) writes whole conversations with it.
export const rpc = (message) => JSON.stringify({ jsonrpc: '2.0', ...message });
export const request = (id, method, params) => rpc({ id, method, params });
export const notification = (method, params) => rpc({ method, params });
export const response = (id, result) => rpc({ id, result });
export const failure = (id, error) => rpc({ id, error });

/** `frame` is the exact text, or a message less its `jsonrpc` member. */
const entry = (dir, frame, conn = 1) => ({ t: 0, conn, dir, line: typeof frame === 'string' ? frame : rpc(frame) });
export const c2s = (frame, conn) => entry('c2s', frame, conn);
export const s2c = (frame, conn) => entry('s2c', frame, conn);
export const stderr = (line, conn) => entry('stderr', line, conn);

/** In the text format. */
export const textOf = (drafts) => drafts.map((draft) => `${JSON.stringify(draft)}\n`).join('');

/** Puts the entries that have no time yet `step` ms apart, counting from place `first`. */
export const spaced = (drafts, step = 10, first = 0) =>
  drafts.map((draft, index) => ({ ...draft, t: draft.t || (first + index) * step }));

/** Numbers the entries, and puts them 10 ms apart. */
export const numbered = (drafts) => drafts.map((draft, index) => ({ ...draft, n: index + 1, t: index * 10 }));

/** An AHP message as `channel/frame` pieces. */
export function piecesOf(whole, channel, size) {
  const count = Math.ceil(whole.length / size);
  return Array.from({ length: count }, (_, at) =>
    notification('channel/frame', { channel, data: whole.slice(at * size, (at + 1) * size), final: at === count - 1 }),
  );
}

export const update = (sessionId, sessionUpdate, more) =>
  notification('session/update', { sessionId, update: { sessionUpdate, ...more } });
export const text = (words) => ({ type: 'text', text: words });
export const said = (words) => ({ content: text(words) });

// Entries of an ACP turn.
export const prompt = (words, { id = 2, sessionId = 's', conn } = {}) =>
  c2s(request(id, 'session/prompt', { sessionId, prompt: [text(words)] }), conn);
export const chunk = (words, { kind = 'agent_message_chunk', sessionId = 's', conn } = {}) =>
  s2c(update(sessionId, kind, said(words)), conn);
export const stop = (id, stopReason = 'end_turn', conn) => s2c(response(id, { stopReason }), conn);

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

export function acpTurn(id, sessionId, words, chunks, conn = 1) {
  return [
    prompt(words, { id, sessionId, conn }),
    ...chunks.map((piece) => chunk(piece, { sessionId, conn })),
    stop(id, 'end_turn', conn),
  ];
}

/** `turns` are pairs of a prompt and its whole answer. */
export function acpLoad(id, sessionId, turns, conn = 1) {
  return [
    c2s(request(id, 'session/load', { sessionId, cwd: '/srv/project', mcpServers: [] }), conn),
    ...turns.flatMap(([words, answer]) => [
      chunk(words, { kind: 'user_message_chunk', sessionId, conn }),
      chunk(answer, { sessionId, conn }),
    ]),
    s2c(response(id, {}), conn),
  ];
}
