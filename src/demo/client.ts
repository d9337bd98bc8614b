// A small AHP client that reconnects, and the demo's impatient user.
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { WebSocket } from 'ws';
import { isResponse, notificationLine, parseFrame, requestLine } from '../core/message.js';
import { ROOT } from '../protocols/ahp/frames.js';
import { objectOf, objectsOf, type JsonObject } from '../support/json.js';

/** Long enough to miss a few words. */
const RECONNECT_MS = 80;

export class DemoClient {
  readonly #clientId = randomUUID();
  readonly #events = new EventEmitter();
  readonly #subscriptions = [ROOT];
  readonly #actions: JsonObject[] = [];
  #socket: WebSocket | undefined;
  #lastSeenServerSeq = 0;
  #requests = 0;
  #dispatches = 0;

  constructor(private readonly url: string) {}

  /** Connects, creates a session, and subscribes to it and to its chat. */
  async openChat(): Promise<void> {
    const clientInfo = { name: 'agent-tape-demo', version: '1' };
    await this.#connect('initialize', { protocolVersions: ['1.0.0'], clientInfo, initialSubscriptions: [ROOT] });
    const session = `ahp-session:/${randomUUID()}`;
    await this.#request('createSession', {
      channel: session,
      provider: 'demo',
      workingDirectories: ['file:///srv/project'],
    });
    await this.#subscribe(String((await this.#subscribe(session)).defaultChat));
  }

  prompt(turnId: string, text: string): void {
    const action = {
      type: 'chat/turnStarted',
      turnId,
      startedAt: new Date().toISOString(),
      message: { text, origin: { kind: 'user' } },
    };
    this.#socket!.send(
      notificationLine('dispatchAction', {
        channel: this.#subscriptions.at(-1),
        clientSeq: ++this.#dispatches,
        action,
      }),
    );
  }

  async heard(type: string, turnId: string, times = 1): Promise<void> {
    while (this.#actions.filter((action) => action.type === type && action.turnId === turnId).length < times)
      await once(this.#events, 'action');
  }

  async close(): Promise<void> {
    this.#socket!.removeAllListeners('close').close(1000);
    await once(this.#socket!, 'close');
  }

  async #connect(method: string, params: object): Promise<JsonObject> {
    this.#socket = new WebSocket(this.url);
    this.#socket.on('message', (data) => this.#hear(String(data)));
    await once(this.#socket, 'open');
    this.#socket.on('close', () => setTimeout(() => void this.#reconnect(), RECONNECT_MS));
    return this.#request(method, { channel: ROOT, clientId: this.#clientId, ...params });
  }

  #reconnect(): Promise<unknown> {
    return this.#connect('reconnect', {
      lastSeenServerSeq: this.#lastSeenServerSeq,
      subscriptions: this.#subscriptions,
    });
  }

  async #subscribe(channel: string): Promise<JsonObject> {
    this.#subscriptions.push(channel);
    return objectOf(objectOf((await this.#request('subscribe', { channel })).snapshot).state);
  }

  async #request(method: string, params: object): Promise<JsonObject> {
    const id = ++this.#requests;
    this.#socket!.send(requestLine(id, method, params));
    return (await once(this.#events, `answer ${id}`))[0] as JsonObject;
  }

  #hear(text: string): void {
    const message = parseFrame(text);
    if (message.kind === 'invalid') return;
    for (const { action, serverSeq } of isResponse(message) ? objectsOf(message.result.actions) : [message.params]) {
      this.#lastSeenServerSeq = Number(serverSeq);
      this.#actions.push(objectOf(action));
      this.#events.emit('action');
    }
    if (isResponse(message)) this.#events.emit(`answer ${message.id}`, message.result);
  }
}

/** One turn to its end, and then a third prompt before the second is answered. */
export async function playUser(url: string): Promise<void> {
  const client = new DemoClient(url);
  await client.openChat();
  client.prompt('t1', 'Why does the test fail?');
  await client.heard('chat/turnComplete', 't1');
  client.prompt('t2', 'Fix it.');
  await client.heard('chat/delta', 't2', 4);
  client.prompt('t3', 'No, wait. Change nothing.');
  await client.heard('chat/turnComplete', 't3');
  await client.heard('chat/turnComplete', 't2');
  await client.close();
}
