// One event stream to a client. What is sent while the client does not have it open waits for it.
import type { ServerResponse } from 'node:http';
import { HIGH_WATER_BYTES, type HttpAnswer } from '../link.js';
import { eventOf, KEEP_ALIVE } from './events.js';
import { writeHead } from './messages.js';

/** Clients and gateways give up on a silent response. */
const KEEP_ALIVE_MS = 15_000;

interface OutgoingListener {
  drained(): void;
  /** The client has closed it. */
  dropped(): void;
}

export class OutgoingStream {
  /** The size of the events that wait. */
  waitingBytes = 0;
  #waiting: (Buffer | { isAbrupt: boolean })[] = [];
  #response: ServerResponse | undefined;

  constructor(private readonly listener: OutgoingListener) {}

  get isOpen(): boolean {
    return this.#response !== undefined;
  }

  get isFull(): boolean {
    return (this.#response?.writableLength ?? 0) >= HIGH_WATER_BYTES;
  }

  open(response: ServerResponse, answer: HttpAnswer): void {
    this.#response = response;
    writeHead(response, answer).flushHeaders();
    const timer = setInterval(() => this.#response === response && response.write(KEEP_ALIVE), KEEP_ALIVE_MS);
    response.on('drain', () => this.listener.drained());
    response.on('close', () => {
      clearInterval(timer);
      if (this.#response !== response) return;
      this.#response = undefined;
      this.listener.dropped();
      this.listener.drained();
    });
    this.waitingBytes = 0;
    for (const item of this.#waiting.splice(0)) {
      if (Buffer.isBuffer(item)) this.#write(item);
      else this.end(item.isAbrupt);
    }
    this.listener.drained();
  }

  send(data: Buffer): void {
    this.#write(eventOf(data));
  }

  /** What was sent is delivered first. The client may open the stream again. */
  end(isAbrupt: boolean): void {
    const response = this.#response;
    if (!response) return void this.#waiting.push({ isAbrupt });
    this.#response = undefined;
    // A response that lacks its last chunk is a network error to the client.
    if (isAbrupt) response.socket?.destroySoon();
    else response.end();
    this.listener.drained();
  }

  #write(event: Buffer): void {
    if (this.#response) return void this.#response.write(event);
    this.#waiting.push(event);
    this.waitingBytes += event.length;
  }
}
