// A small AHP host in memory, whose every move a test decides. It records what its one client sends and hears.
import { reduce } from '../../src/protocols/ahp/vscode.js';
import { piecesOf, rpc } from './frames.js';
import { CHAT, channelOf, chatState, ROOT, Script, SESSION, sessionState } from './script.js';

const FRESH = { [ROOT]: { agents: [] }, [SESSION]: sessionState({ defaultChat: CHAT }), [CHAT]: chatState() };
const PIECE_LENGTH = 150;

export class ModelHost {
  script = new Script();
  states = { ...FRESH };
  /** How the next reconnect is answered: `replay` or `snapshot`. */
  recovery = 'replay';
  /** The connection, while there is one. */
  wire;
  #log = [];
  #serverSeq = 0;
  #clientId;
  #accepted = new Set();
  #onDial = () => {};

  constructor(isWindowed) {
    this.isWindowed = isWindowed;
  }

  dial = async (hear, closed) => {
    const wire = { line: this.script.line(), toHost: [], toClient: [], held: new Map(), hear, closed };
    this.wire = wire;
    this.#onDial();
    return {
      send(text) {
        wire.line.raw('c2s', text);
        wire.toHost.push(JSON.parse(text));
      },
      close() {},
    };
  };

  /** Loses what is in flight, and resolves when the client has dialled again. */
  cut() {
    const { line, closed } = this.wire;
    this.wire = undefined;
    line.close('network');
    return new Promise((resolve) => {
      this.#onDial = resolve;
      closed();
    });
  }

  /** The channels survive, and everything else is forgotten. */
  restart() {
    [this.#log, this.#serverSeq, this.#clientId] = [[], 0, undefined];
    return this.cut();
  }

  deliver() {
    const { line, toClient, hear } = this.wire;
    const text = toClient.shift();
    if (text === undefined) return;
    line.raw('s2c', text);
    hear(text);
  }

  /** `verdict` is for a dispatch: `accept`, `reject` or `ignore`. */
  read(verdict) {
    const { id, method, params } = this.wire.toHost.shift() ?? {};
    if (method === 'dispatchAction') this.#judge(params, verdict);
    else if (method === 'initialize') this.#initialize(id, params);
    else if (method === 'reconnect') this.#reconnect(id, params);
    else if (method === 'subscribe') this.#subscribe(id, params);
    else if (id !== undefined) this.#send({ id, result: null });
  }

  act(action, members) {
    const channel = channelOf(action);
    const envelope = { channel, action, serverSeq: ++this.#serverSeq, ...members };
    if (!envelope.rejectionReason)
      this.states[channel] = reduce(action.type.split('/')[0], this.states[channel], action);
    this.#log.push(envelope);
    if (this.wire.held.has(channel)) this.#sendOn(channel, 'action', envelope);
  }

  #judge({ clientSeq, action }, verdict) {
    if (clientSeq === 0 || verdict === 'ignore') return;
    const origin = { clientId: this.#clientId, clientSeq };
    if (verdict === 'reject' || this.#accepted.has(clientSeq))
      return this.act(action, { origin, rejectionReason: 'no' });
    this.#accepted.add(clientSeq);
    this.act(action, { origin });
  }

  #initialize(id, { clientId, initialSubscriptions }) {
    this.#clientId = clientId;
    for (const channel of initialSubscriptions) this.wire.held.set(channel, 'plain');
    const snapshots = initialSubscriptions.map((channel) => this.#snapshot(channel));
    this.#send({ id, result: { protocolVersion: '1.0.0', serverSeq: this.#serverSeq, snapshots } });
  }

  #subscribe(id, { channel, flowControl }) {
    if (this.isWindowed && flowControl) {
      this.#send({ id, result: { flowControl: agreed(flowControl) } });
      return this.#openWindow(channel);
    }
    this.wire.held.set(channel, 'plain');
    this.#send({ id, result: { snapshot: this.#snapshot(channel) } });
  }

  #reconnect(id, { clientId, lastSeenServerSeq, subscriptions, windows }) {
    if (clientId !== this.#clientId) return this.#send({ id, error: { code: -32008, message: 'who?' } });
    const items = (windows?.items ?? []).map(({ channel, flowControl }) => ({
      channel,
      flowControl: agreed(flowControl),
      recovery: 'snapshot',
    }));
    const plain = subscriptions.filter((channel) => !items.some((item) => item.channel === channel));
    const missed = this.#log.filter(
      ({ channel, serverSeq }) => serverSeq > lastSeenServerSeq && plain.includes(channel),
    );
    const result =
      this.recovery === 'replay'
        ? { type: 'replay', actions: missed, missing: [] }
        : { type: 'snapshot', snapshots: plain.map((channel) => this.#snapshot(channel)) };
    this.#send({ id, result: { ...result, windows: windows && { items } } });
    for (const channel of plain) this.wire.held.set(channel, 'plain');
    for (const { channel } of items) this.#openWindow(channel);
  }

  #openWindow(channel) {
    this.wire.held.set(channel, 'windowed');
    this.#sendOn(channel, 'channel/snapshot', { channel, snapshot: this.#snapshot(channel) });
  }

  #snapshot(resource) {
    return { resource, state: this.states[resource], fromSeq: this.#serverSeq };
  }

  #sendOn(channel, method, params) {
    const whole = rpc({ method, params });
    const isSplit = this.wire.held.get(channel) !== 'plain' && whole.length >= 2 * PIECE_LENGTH;
    this.wire.toClient.push(...(isSplit ? piecesOf(whole, channel, PIECE_LENGTH) : [whole]));
  }

  #send(message) {
    this.wire.toClient.push(rpc(message));
  }
}

function agreed({ receive }) {
  return { clientReceive: receive, hostReceive: receive };
}
