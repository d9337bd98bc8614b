// A small AHP host with a scripted model. It has one bug, on purpose: a second turn simply replaces a running one.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocketServer, type WebSocket } from 'ws';
import {
  ErrorCode,
  errorLine,
  notificationLine,
  parseFrame,
  responseLine,
  type Message,
} from '../../../src/core/message.js';
import { ROOT } from '../../../src/protocols/ahp/frames.js';
import { kindOfAction, reduce } from '../../../src/protocols/ahp/vscode.js';
import { objectOf, stringsOf, type JsonObject } from '../../../src/support/json.js';

interface Peer {
  socket: WebSocket;
  clientId?: unknown;
  channels: Set<string>;
}

const WORD_MS = 25;
const REPLIES: [RegExp, string][] = [
  [/fail/i, 'The test reads the file before the write has finished, so it sees the old text.'],
  [/fix/i, 'I will await the write, and then run the whole suite to make sure that nothing else moved.'],
  [/./, 'Understood. I have left the code alone.'],
];

export class SmallHost {
  readonly #server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  readonly #states = new Map<string, JsonObject>([
    [ROOT, { agents: [{ provider: 'demo', displayName: 'Demo', description: 'A scripted model', models: [] }] }],
  ]);
  readonly #log: { channel: string; serverSeq: number }[] = [];
  readonly #peers = new Set<Peer>();

  async start(): Promise<string> {
    this.#server.on('connection', (socket) => {
      const peer: Peer = { socket, channels: new Set() };
      this.#peers.add(peer);
      socket.on('close', () => this.#peers.delete(peer));
      socket.on('message', (data) => {
        const message = parseFrame(String(data));
        if (message.kind !== 'invalid') this.#hear(peer, message);
      });
    });
    await once(this.#server, 'listening');
    return `ws://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  stop(): void {
    for (const { socket } of this.#peers) socket.terminate();
    this.#server.close();
  }

  #hear(peer: Peer, message: Message): void {
    const { method, params } = message;
    const channel = String(params.channel);
    if (method === 'dispatchAction' && this.#states.has(channel) && channel !== ROOT) {
      const action = objectOf(params.action);
      this.#publish(channel, action, { clientId: peer.clientId, clientSeq: params.clientSeq });
      if (action.type === 'chat/turnStarted') void this.#reply(channel, action);
    }
    if (message.kind !== 'request') return;
    const result = this.#resultOf(peer, message, channel);
    peer.socket.send(
      result === undefined
        ? errorLine(message.id, ErrorCode.methodNotFound, `no ${method} here`)
        : responseLine(message.id, result),
    );
  }

  #resultOf(peer: Peer, { method, params }: Message, channel: string): unknown {
    const subscribe = (resource: string): object => {
      peer.channels.add(resource);
      return { resource, state: this.#states.get(resource), fromSeq: this.#log.length };
    };
    peer.clientId ??= params.clientId;
    switch (method) {
      case 'initialize': {
        const serverInfo = { name: 'agent-tape-demo', version: '1' };
        return {
          protocolVersion: '1.0.0',
          serverSeq: this.#log.length,
          serverInfo,
          snapshots: stringsOf(params.initialSubscriptions).map(subscribe),
        };
      }
      case 'reconnect':
        stringsOf(params.subscriptions).forEach(subscribe);
        return {
          type: 'replay',
          actions: this.#log
            .slice(Number(params.lastSeenServerSeq))
            .filter((envelope) => peer.channels.has(envelope.channel)),
          missing: [],
        };
      case 'subscribe':
        return { snapshot: subscribe(channel) };
      case 'createSession': {
        const chat = {
          resource: `ahp-chat:/${randomUUID()}`,
          title: '',
          status: 1,
          modifiedAt: new Date().toISOString(),
        };
        const { provider, workingDirectories } = params;
        const session = { provider, title: '', status: 1, lifecycle: 'ready', activeClients: [], workingDirectories };
        this.#states
          .set(channel, { ...session, chats: [chat], defaultChat: chat.resource })
          .set(chat.resource, { ...chat, turns: [] });
        return null;
      }
      default:
        return method === 'ping' ? null : undefined;
    }
  }

  async #reply(channel: string, { turnId, message }: JsonObject): Promise<void> {
    const [, reply] = REPLIES.find(([pattern]) => pattern.test(String(objectOf(message).text))) ?? REPLIES.at(-1)!;
    const words = reply.match(/\S+\s*/g)!;
    const partId = `${String(turnId)}-reply`;
    this.#publish(channel, { type: 'chat/responsePart', turnId, part: { kind: 'markdown', id: partId, content: '' } });
    for (const content of words) {
      await sleep(WORD_MS);
      this.#publish(channel, { type: 'chat/delta', turnId, partId, content });
    }
    this.#publish(channel, { type: 'chat/turnComplete', turnId, duration: words.length * WORD_MS });
  }

  #publish(channel: string, action: JsonObject, origin?: object): void {
    const envelope = { channel, action, serverSeq: this.#log.length + 1, origin };
    this.#log.push(envelope);
    this.#states.set(channel, reduce(kindOfAction(String(action.type)) ?? '', this.#states.get(channel)!, action));
    for (const { socket, channels } of this.#peers)
      if (channels.has(channel)) socket.send(notificationLine('action', envelope));
  }
}
