// A small write-ahead AHP client. `bug` plants one mistake.
// As a program it runs the turns of recordings/ahp-two-turns.jsonl, and fails if it ends up showing another chat than the host has.
import { deepStrictEqual } from 'node:assert';
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { WebSocket } from 'ws';

const ROOT = 'ahp-root://';

const outline = ({ turns, activeTurn }) =>
  [...turns, activeTurn].filter(Boolean).map(({ id, state, responseParts }) => ({
    id,
    isOver: state !== undefined,
    text: responseParts.map(({ content }) => content).join(''),
  }));

function reduce(turns, { type, turnId, content }) {
  if (type === 'chat/turnStarted') return [...turns, { id: turnId, isOver: false, text: '' }];
  const change = (turn) =>
    type === 'chat/delta' ? { text: turn.text + content } : { isOver: turn.isOver || type === 'chat/turnComplete' };
  return turns.map((turn) => (turn.id === turnId ? { ...turn, ...change(turn) } : turn));
}

export class SmallClient {
  #id = randomUUID();
  #events = new EventEmitter();
  #requests = new Map();
  #subscriptions = [ROOT];
  #confirmed = [];
  #pending = [];
  #settled = new Set();
  #count = 0;
  #lastSeen = 0;
  #isReady = false;
  #socket;
  #chat;

  constructor(url, bug) {
    Object.assign(this, { url, bug });
  }

  get turns() {
    return this.#pending.reduce((turns, { action }) => reduce(turns, action), this.#confirmed);
  }

  async openChat() {
    await this.#connect(true);
    const channel = `ahp-session:/${randomUUID()}`;
    await this.#request('createSession', { channel, provider: 'demo', workingDirectories: ['file:///tmp'] });
    this.#chat = (await this.#request('subscribe', { channel })).result.snapshot.state.defaultChat;
    this.#subscriptions.push(channel);
    await this.#request('subscribe', { channel: this.#chat });
    this.#subscriptions.push(this.#chat);
  }

  /** Resolves when the turn is over or rejected. */
  async ask(text) {
    const [turnId, clientSeq] = [randomUUID(), ++this.#count];
    const action = {
      type: 'chat/turnStarted',
      turnId,
      startedAt: new Date().toISOString(),
      message: { text, origin: { kind: 'user' } },
    };
    this.#pending.push({ channel: this.#chat, clientSeq, action });
    if (this.#isReady) this.#send({ method: 'dispatchAction', params: this.#pending.at(-1) });
    while (!this.#settled.has(turnId)) await once(this.#events, 'change');
  }

  async hostsTurns() {
    return outline(
      (await this.#request('subscribe', { channel: this.#chat, _meta: { peek: true } })).result.snapshot.state,
    );
  }

  close() {
    this.#socket.removeAllListeners('close').close();
  }

  async #connect(isFirst) {
    this.#isReady = false;
    this.#socket = new WebSocket(this.url).on('error', () => {});
    this.#socket.on('message', (data) => this.#hear(JSON.parse(data))).on('close', () => this.#connect(false));
    await new Promise((resolve) => this.#socket.on('open', resolve));
    const who = { channel: ROOT, clientId: this.#id };
    const subscriptions = this.bug === 'forgets-to-resubscribe' ? [ROOT] : this.#subscriptions;
    const answer = isFirst
      ? undefined
      : await this.#request('reconnect', { ...who, lastSeenServerSeq: this.#lastSeen, subscriptions }, true);
    if (!answer?.result)
      await this.#request(
        'initialize',
        { ...who, protocolVersions: ['1.0.0'], initialSubscriptions: subscriptions },
        true,
      );
    this.#isReady = true;
    for (const params of this.#pending)
      if (!this.#settled.has(params.action.turnId)) this.#send({ method: 'dispatchAction', params });
    for (const { frame, isHandshake } of this.#requests.values()) if (!isHandshake) this.#send(frame);
  }

  #request(method, params, isHandshake) {
    const frame = { id: ++this.#count, method, params };
    if (this.#isReady || isHandshake) this.#send(frame);
    return new Promise((resolve) => this.#requests.set(frame.id, { frame, resolve, isHandshake }));
  }

  #send(frame) {
    this.#socket.send(JSON.stringify({ jsonrpc: '2.0', ...frame }), () => {});
  }

  #hear(message) {
    const { id, result, method, params } = message;
    const request = this.#requests.get(id);
    this.#requests.delete(id);
    if (method === 'action') this.#apply(params);
    if (request?.frame.method === 'initialize') this.#lastSeen = result.serverSeq;
    for (const envelope of result?.actions ?? []) this.#apply(envelope, this.bug === 'ignores-replayed-actions');
    for (const { resource, state, fromSeq } of result?.snapshots ?? (result?.snapshot ? [result.snapshot] : [])) {
      if (resource !== this.#chat || request.frame.params._meta?.peek) continue;
      this.#confirmed = outline(state);
      this.#lastSeen = Math.max(this.#lastSeen, fromSeq);
      this.#pending = this.#pending.filter(({ action }) => !this.#confirmed.some((turn) => turn.id === action.turnId));
      for (const turn of this.#confirmed) if (turn.isOver) this.#settled.add(turn.id);
    }
    request?.resolve(message);
    this.#events.emit('change');
  }

  #apply({ channel, action, serverSeq, origin, rejectionReason }, isIgnored) {
    if (this.bug !== 'applies-twice') this.#lastSeen = Math.max(this.#lastSeen, serverSeq);
    if (channel !== this.#chat) return;
    if (rejectionReason || action.type === 'chat/turnComplete') this.#settled.add(action.turnId);
    if (origin?.clientId === this.#id && !(rejectionReason && this.bug === 'keeps-rejected-action')) {
      this.#pending = this.#pending.filter(({ clientSeq }) => clientSeq !== origin.clientSeq);
    }
    if (!rejectionReason && !isIgnored) this.#confirmed = reduce(this.#confirmed, action);
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const client = new SmallClient(process.env.AGENT_TAPE_URL, process.argv[2]);
  await client.openChat();
  await client.ask('Why does the test fail?');
  await client.ask('Leave it.');
  const hosts = await client.hostsTurns();
  deepStrictEqual(client.turns, hosts, 'the chat on screen is not the one that the host has');
  client.close();
}
