// Writes conversations entry by entry, for tests of the folds and the rules.
import { checkEntries } from '../../src/analysis/checker.js';
import { foldEntries } from '../../src/analysis/moment.js';
import { rpc, text } from './frames.js';

export { text };

export const ROOT = 'ahp-root://';
export const SESSION = 'ahp-session:/s';
export const CHAT = 'ahp-chat:/c';
export const SECOND = 1000;
export const MINUTE = 60 * SECOND;

export class Script {
  entries = [];
  #t = 0;
  #conns = 0;

  add(conn, body) {
    this.entries.push({ n: this.entries.length + 1, t: (this.#t += 1), conn, ...body });
    return this.entries.length;
  }

  wait(milliseconds) {
    this.#t += milliseconds;
  }

  line(Kind = Line, ...details) {
    return new Kind(this, ++this.#conns, ...details);
  }

  /** A client that has initialized, and holds the root. */
  ahp(clientId = 'editor', options) {
    return this.line(AhpLine, clientId).initialize(options);
  }

  /** An agent process that has initialized. */
  acp(version = 1) {
    return this.line(AcpLine).initialize(version);
  }

  findings = () => checkEntries(this.entries);
  view = (channel, at) =>
    foldEntries(this.entries.slice(0, at))
      .views()
      .find((view) => view.channel === channel);
}

/** One connection. `flags` are an entry's own members, such as `lost` or `injected`. */
export class Line {
  #nextId = 0;

  constructor(script, conn) {
    Object.assign(this, { script, conn });
  }

  raw = (dir, line, flags) => this.script.add(this.conn, { dir, line, ...flags });
  send = (dir, message, flags) => this.raw(dir, rpc(message), flags);
  notify = (dir, method, params, flags) => this.send(dir, { method, params }, flags);
  event = (event, details) => this.script.add(this.conn, { event, ...details });
  close = (by, details) => this.event('close', { by, ...details });
  fault = (action) => this.event('fault', { action, fault: `${action} on something` });

  request(dir, method, params = {}, { id = this.#nextId++, ...flags } = {}) {
    const back = dir === 'c2s' ? 's2c' : 'c2s';
    return {
      id,
      n: this.send(dir, { id, method, params }, flags),
      answer: (result = {}, more) => this.send(back, { id, result }, more),
      fail: (code, more) => this.send(back, { id, error: { code, message: 'no' } }, more),
    };
  }

  ask = (method, params, flags) => this.request('c2s', method, params, flags);

  cut() {
    this.fault('cut');
    return this.close('network', { injected: true });
  }
}

export const chatState = (members) => ({ resource: CHAT, title: '', status: 1, turns: [], ...members });
export const sessionState = (members) => ({
  provider: 'agent',
  title: '',
  status: 1,
  lifecycle: 'ready',
  activeClients: [],
  chats: [{ resource: CHAT }],
  ...members,
});
export const turnStarted = (turnId, members) => ({
  type: 'chat/turnStarted',
  turnId,
  startedAt: '2026-01-01T00:00:00.000Z',
  message: { text: `ask ${turnId}`, origin: { kind: 'user' } },
  ...members,
});
export const turnComplete = (turnId) => ({ type: 'chat/turnComplete', turnId, duration: 1 });
export const turnCancelled = (turnId) => ({ type: 'chat/turnCancelled', turnId, duration: 1 });
export const part = (turnId) => ({
  type: 'chat/responsePart',
  turnId,
  part: { kind: 'markdown', id: 'p', content: '' },
});
export const delta = (turnId, content) => ({ type: 'chat/delta', turnId, partId: 'p', content });
export const titled = (title) => ({ type: 'session/titleChanged', title });
export const channelOf = ({ type }) => ({ chat: CHAT, session: SESSION, root: ROOT })[type.split('/')[0]];
export const envelope = (serverSeq, action, members) => ({ channel: channelOf(action), action, serverSeq, ...members });

export class AhpLine extends Line {
  constructor(script, conn, clientId) {
    super(script, conn);
    this.clientId = clientId;
  }

  initialize({ serverSeq = 0, protocolVersion = '1.0.0', agents = [{ provider: 'agent' }] } = {}) {
    const params = {
      channel: ROOT,
      clientId: this.clientId,
      protocolVersions: ['1.0.0'],
      initialSubscriptions: [ROOT],
    };
    const snapshots = [{ resource: ROOT, state: { agents }, fromSeq: serverSeq }];
    this.ask('initialize', params).answer({ protocolVersion, serverSeq, snapshots });
    return this;
  }

  subscribe(channel = CHAT, state = channel === CHAT ? chatState() : sessionState(), fromSeq = 0) {
    this.ask('subscribe', { channel }).answer({ snapshot: { resource: channel, state, fromSeq } });
    return this;
  }

  subscribeWindowed(limits, state = chatState()) {
    const flowControl = { clientReceive: limits, hostReceive: limits };
    this.ask('subscribe', { channel: CHAT, flowControl: { receive: limits } }).answer({ flowControl });
    this.snapshot(state, 0);
    return this;
  }

  snapshot = (state, fromSeq, channel = CHAT) =>
    this.notify('s2c', 'channel/snapshot', { channel, snapshot: { resource: channel, state, fromSeq } });

  action = (serverSeq, action, members, flags) =>
    this.notify('s2c', 'action', envelope(serverSeq, action, members), flags);

  /** Numbered on from `firstSeq`. */
  actions = (firstSeq, ...actions) => actions.map((action, index) => this.action(firstSeq + index, action)).at(-1);

  dispatch = (clientSeq, action, flags) =>
    this.notify('c2s', 'dispatchAction', { channel: channelOf(action), clientSeq, action }, flags);

  echo = (serverSeq, clientSeq, action, members, flags) =>
    this.action(serverSeq, action, { origin: { clientId: this.clientId, clientSeq }, ...members }, flags);

  /** The same client's next connection, with its `reconnect` as `asked`. */
  reconnect(lastSeenServerSeq, subscriptions = [ROOT, CHAT], members) {
    const line = this.script.line(AhpLine, this.clientId);
    const params = { channel: ROOT, clientId: this.clientId, lastSeenServerSeq, subscriptions, ...members };
    return Object.assign(line, { asked: line.ask('reconnect', params) });
  }

  replay(actions = [], members) {
    this.asked.answer({ type: 'replay', actions, missing: [], ...members });
    return this;
  }

  snapshots(state, fromSeq) {
    const root = { resource: ROOT, state: { agents: [{ provider: 'agent' }] }, fromSeq };
    this.asked.answer({ type: 'snapshot', snapshots: [root, { resource: CHAT, state, fromSeq }] });
    return this;
  }
}

export class AcpLine extends Line {
  sessionId = 'one';

  initialize(protocolVersion) {
    const info = protocolVersion === 2 ? { info: { name: 'peer', version: '1' }, capabilities: {} } : {};
    this.ask('initialize', { protocolVersion, ...info }).answer({ protocolVersion, ...info });
    return this;
  }

  newSession(result) {
    this.ask('session/new', { cwd: '/project', mcpServers: [] }).answer({ sessionId: this.sessionId, ...result });
    return this;
  }

  about = (method, params, flags) => this.ask(method, { sessionId: this.sessionId, ...params }, flags);
  load = () => this.about('session/load', { cwd: '/project', mcpServers: [] });
  cancel = (flags) => this.notify('c2s', 'session/cancel', { sessionId: this.sessionId }, flags);

  prompt(words = 'hello', flags) {
    const request = this.about('session/prompt', { prompt: [text(words)] }, flags);
    return { ...request, end: (stopReason = 'end_turn', more) => request.answer({ stopReason }, more) };
  }

  update = (sessionUpdate, members, flags) =>
    this.notify('s2c', 'session/update', { sessionId: this.sessionId, update: { sessionUpdate, ...members } }, flags);

  say = (words, members, flags) => this.update('agent_message_chunk', { content: text(words), ...members }, flags);
  recall = (words) => this.update('user_message_chunk', { content: text(words) });
  tool = (toolCallId, status = 'in_progress') => this.update('tool_call', { toolCallId, title: 'run', status });
  toolUpdate = (toolCallId, status) => this.update('tool_call_update', { toolCallId, status });

  permission(toolCallId = 'call') {
    const params = {
      sessionId: this.sessionId,
      toolCall: { toolCallId },
      options: [{ optionId: 'yes', name: 'Yes', kind: 'allow_once' }],
    };
    return this.request('s2c', 'session/request_permission', params);
  }

  /** A whole turn. */
  exchange(words, reply) {
    const prompt = this.prompt(words);
    this.say(reply);
    prompt.end();
    return this;
  }
}
