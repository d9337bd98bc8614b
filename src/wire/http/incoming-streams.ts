// The event streams that one connection has open to its host.
import type { IncomingMessage } from 'node:http';
import { Refusal, type HttpAnswer, type StreamEnd, type UpgradeRequest } from '../link.js';
import { eventReader } from './events.js';
import { isSuccess, Status } from './messages.js';
import type { Requester } from './requester.js';

const DROP_GRACE_MS = 1000;

interface IncomingListener {
  frame(stream: string, data: Buffer): void;
  tooLarge(): void;
  /** `wasDropped` says that we asked for it. */
  ended(end: StreamEnd, wasDropped: boolean): void;
}

interface Incoming {
  response?: IncomingMessage;
  closed?: Promise<void>;
  isDropped?: true;
}

export class IncomingStreams {
  isPaused = false;
  /** By name, from the moment that each is asked for. */
  readonly #streams = new Map<string, Incoming>();

  constructor(
    private readonly requester: Requester,
    private readonly listener: IncomingListener,
  ) {}

  get size(): number {
    return this.#streams.size;
  }

  async open(name: string, client?: UpgradeRequest): Promise<HttpAnswer> {
    const earlier = this.#streams.get(name);
    // The host refuses a second reader, so it must have seen the first one go.
    if (earlier?.isDropped) await earlier.closed;
    if (this.#streams.has(name)) return new Refusal(Status.conflict, 'that stream is open already');
    const stream: Incoming = {};
    this.#streams.set(name, stream);
    const onStream = (response: IncomingMessage): void => this.#read(name, stream, response);
    const answer = await this.requester.send('GET', name, { client, onStream });
    if (!isSuccess(answer)) this.#streams.delete(name);
    return answer;
  }

  /** False if it is not open. Only our half of the socket is closed at first, so what the host has sent is not lost. */
  drop(name: string): boolean {
    const stream = this.#streams.get(name);
    const response = stream?.response;
    if (!response || stream.isDropped) return false;
    stream.isDropped = true;
    if (!response.complete) response.socket.end();
    const timer = setInterval(() => this.isPaused || response.destroy(), DROP_GRACE_MS);
    void stream.closed!.then(() => clearInterval(timer));
    return true;
  }

  setPaused(isPaused: boolean): void {
    this.isPaused = isPaused;
    for (const { response } of this.#streams.values()) response?.[isPaused ? 'pause' : 'resume']();
  }

  #read(name: string, stream: Incoming, response: IncomingMessage): void {
    const reader = eventReader({
      frame: (data) => this.listener.frame(name, data),
      tooLarge: () => this.listener.tooLarge(),
    });
    stream.response = response;
    response.on('data', (chunk: Buffer) => reader.push(chunk));
    if (this.isPaused) response.pause();
    stream.closed = new Promise((resolve) =>
      response.on('close', () => {
        // Node leaves in the buffer what a response had brought before it broke off.
        response.removeAllListeners('data');
        for (let chunk; (chunk = response.read() as Buffer | null);) reader.push(chunk);
        if (response.complete) reader.end();
        this.#streams.delete(name);
        resolve();
        this.listener.ended({ stream: name, isAbrupt: !response.complete }, stream.isDropped ?? false);
      }),
    );
  }
}
