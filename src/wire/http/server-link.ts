// The link to a client that speaks streamable HTTP.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { FRAME_LIMIT_BYTES } from '../../support/limits.js';
import { obtain } from '../../support/maps.js';
import {
  ABRUPT,
  NORMAL,
  Refusal,
  TOO_LARGE,
  type Ending,
  type Frame,
  type HttpAnswer,
  type HttpHost,
  type Link,
  type LinkListener,
  type StreamEnd,
  type UpgradeRequest,
} from '../link.js';
import {
  CONNECTION_HEADER,
  CONNECTION_STREAM,
  emptyAnswer,
  EVENT_STREAM,
  headerOf,
  isSuccess,
  isUnauthorized,
  JSON_TYPE,
  readBody,
  respond,
  SESSION_HEADER,
  Status,
  type Routing,
} from './messages.js';
import { OutgoingStream } from './outgoing-stream.js';
import { StreamOrder } from './stream-order.js';

/** How much may wait for streams that the client has not opened, as in the SDK's server. */
const WAITING_LIMIT_BYTES = 64 * 1024 * 1024;
/** A client that is killed says nothing, so it counts as gone once it has had no request or stream open for this long. */
const ABANDONED_MS = 15_000;
/** A client closes its streams just before it closes the connection, so a drop is reported only after this long. */
const REPORT_DROP_AFTER_MS = 250;
const STREAM_ANSWER = emptyAnswer(Status.ok, `Content-Type: ${EVENT_STREAM}`, 'Cache-Control: no-cache');

export interface ServerLinkOptions {
  routing: Routing;
  /** A real host behind us. It judges every request itself, so a client gets nothing on another's credential. */
  host: HttpHost | undefined;
  /** Makes the connection known under an id, which is the host's own if that is free. */
  register(wanted: string | undefined): string;
  onClosed(): void;
}

export class HttpServerLink implements Link {
  readonly #streams = new Map<string, OutgoingStream>();
  /** By the id of each open request of the client: the stream for its response, and the one that it must not overtake. */
  readonly #routes = new Map<unknown, { stream: string; behind?: string }>();
  readonly #order = new StreamOrder((stream) => this.#streams.get(stream)?.isFull ?? false);
  /** The streams that the client has closed, until we have said so. */
  readonly #unreported = new Map<string, NodeJS.Timeout>();
  /** Those that it has closed, until a replay comes to the place where the recorded client did. */
  readonly #dropped = new Set<string>();
  #listener!: LinkListener;
  /** The first POST, until the host's response to it has come. */
  #opening: { id: unknown; response: ServerResponse; answer: HttpAnswer } | undefined;
  /** The POSTs that wait to be read, while we are paused. */
  #unread: (() => void)[] | undefined;
  #waitingBytes = 0;
  #openRequests = 0;
  #abandoned: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(private readonly options: ServerLinkOptions) {}

  listen(listener: LinkListener): void {
    this.#listener = listener;
  }

  /** Takes the POST that opens the connection. */
  start(data: Buffer, request: UpgradeRequest, response: ServerResponse): void {
    const { id } = this.options.routing.headOf(data);
    const opening = (this.#opening = { id, response, answer: emptyAnswer(Status.ok, `Content-Type: ${JSON_TYPE}`) });
    this.#keepAliveDuring(response);
    response.on('close', () => this.#opening && this.close({ code: ABRUPT }));
    const onAnswer = (answer: HttpAnswer): void =>
      isSuccess(answer) ? void (opening.answer = answer) : respond(response, answer);
    this.#listener.frame({ data, post: { request, takeOver: () => onAnswer } });
  }

  async post(request: UpgradeRequest, body: IncomingMessage, response: ServerResponse): Promise<void> {
    this.#keepAliveDuring(response);
    while (this.#unread) await new Promise<void>((resolve) => this.#unread!.push(resolve));
    const data = await readBody(body, FRAME_LIMIT_BYTES);
    if (this.#isClosed) throw unknownConnection();
    if (!data) {
      this.close({ code: ABRUPT, reason: TOO_LARGE, problem: TOO_LARGE });
      throw new Refusal(Status.tooLarge, TOO_LARGE);
    }
    const { kind, id, session, isAnsweredApart } = this.options.routing.headOf(data);
    const stream = request.headers[SESSION_HEADER] ?? session ?? CONNECTION_STREAM;
    if (kind === 'request')
      this.#routes.set(id, isAnsweredApart ? { stream: CONNECTION_STREAM, behind: session } : { stream });
    let isTaken = false;
    const takeOver = (): ((answer: HttpAnswer) => void) | undefined =>
      isTaken ? undefined : ((isTaken = true), (answer) => respond(response, answer));
    this.#listener.frame({ data, stream, post: { request, takeOver } });
    // No real host has it yet: a fault keeps it, or the host is a fake one.
    takeOver()?.(emptyAnswer(Status.accepted));
  }

  async get(request: UpgradeRequest, response: ServerResponse): Promise<void> {
    const { host } = this.options;
    const name = request.headers[SESSION_HEADER] ?? CONNECTION_STREAM;
    this.#keepAliveDuring(response);
    if (this.#streams.get(name)?.isOpen) throw new Refusal(Status.conflict, 'that stream is open already');
    if (!host && !request.headers.accept?.toLowerCase().includes(EVENT_STREAM))
      throw new Refusal(Status.notAcceptable, `a GET must accept ${EVENT_STREAM}`);
    this.#reportDrop(name);
    const answer = host ? await host.openStream(name, request) : STREAM_ANSWER;
    if (!isSuccess(answer)) return respond(response, answer);
    if (this.#isClosed) throw unknownConnection();
    if (response.destroyed) return host?.dropStream(name);
    const stream = this.#stream(name);
    this.#countingWaitingBytes(stream, () => stream.open(response, answer));
  }

  async delete(request: UpgradeRequest, response: ServerResponse): Promise<void> {
    const answer = (await this.options.host?.delete(request)) ?? emptyAnswer(Status.accepted);
    respond(response, answer);
    if (!isUnauthorized(answer)) this.close({ code: NORMAL });
  }

  send({ data, stream: given, isAnswerToPost }: Frame): boolean {
    if (this.#isClosed) return true;
    const { kind, id, session } = this.options.routing.headOf(data);
    const route = kind === 'response' ? this.#routes.get(id) : { stream: session ?? CONNECTION_STREAM };
    if (kind === 'response') this.#routes.delete(id);
    if (this.#opening && (isAnswerToPost || (kind === 'response' && id === this.#opening.id))) {
      this.#answerOpening(data);
      return true;
    }
    if (isAnswerToPost) return true;
    const name = given ?? route?.stream ?? CONNECTION_STREAM;
    const stream = this.#stream(name);
    this.#order.run(name, () => this.#countingWaitingBytes(stream, () => stream.send(data)), route?.behind);
    return !stream.isFull && this.#waitingBytes < WAITING_LIMIT_BYTES;
  }

  endStream({ stream: name, isAbrupt, isClients }: StreamEnd): boolean {
    const { host } = this.options;
    const stream = this.#stream(name);
    if (isClients && (this.#dropped.delete(name) || !stream.isOpen)) return false;
    // A fake host may be ahead of its client, so there the end waits for the stream as the frames do.
    if (host && !stream.isOpen) return false;
    this.#order.run(name, () => (stream.end(isAbrupt), host?.dropStream(name)));
    return true;
  }

  pause(): void {
    if (!this.#isClosed) this.#unread ??= [];
  }

  resume(): void {
    const unread = this.#unread ?? [];
    this.#unread = undefined;
    for (const read of unread) read();
  }

  close(ending: Ending): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    for (const timer of [this.#abandoned, ...this.#unreported.values()]) clearTimeout(timer);
    this.#order.flush();
    const isAbrupt = ending.code === ABRUPT || ending.signal !== undefined;
    for (const stream of this.#streams.values()) stream.end(isAbrupt);
    if (this.#opening)
      respond(this.#opening.response, new Refusal(Status.badGateway, 'the connection ended before it was open'));
    this.resume();
    this.options.onClosed();
    this.#listener.closed(ending);
  }

  #answerOpening(body: Buffer): void {
    const { response, answer } = this.#opening!;
    if (response.headersSent) return;
    this.#opening = undefined;
    const id = this.options.register(headerOf(answer, CONNECTION_HEADER));
    const others = answer.headers.filter((line) => !line.toLowerCase().startsWith(`${CONNECTION_HEADER}:`));
    respond(response, { status: answer.status, headers: [...others, `${CONNECTION_HEADER}: ${id}`], body });
  }

  #stream(name: string): OutgoingStream {
    const dropped = (): void => {
      this.options.host?.dropStream(name);
      this.#dropped.add(name);
      this.#unreported.set(
        name,
        setTimeout(() => this.#reportDrop(name), REPORT_DROP_AFTER_MS),
      );
    };
    // A stream can drain within our own `send`, before `#waitingBytes` is up to date, so the listener hears of it later.
    const drained = (): void => queueMicrotask(() => this.#listener.drained());
    return obtain(this.#streams, name, () => new OutgoingStream({ drained, dropped }));
  }

  #countingWaitingBytes(stream: OutgoingStream, change: () => void): void {
    this.#waitingBytes -= stream.waitingBytes;
    change();
    this.#waitingBytes += stream.waitingBytes;
  }

  #reportDrop(stream: string): void {
    clearTimeout(this.#unreported.get(stream));
    if (this.#unreported.delete(stream)) this.#listener.streamEnded({ stream, isAbrupt: false });
  }

  #keepAliveDuring(response: ServerResponse): void {
    this.#openRequests++;
    clearTimeout(this.#abandoned);
    response.on('close', () => {
      if (--this.#openRequests > 0 || this.#isClosed) return;
      const reason = 'the client has no stream open, and never closed the connection';
      this.#abandoned = setTimeout(() => this.close({ code: ABRUPT, reason }), ABANDONED_MS);
    });
  }
}

export function unknownConnection(): Refusal {
  return new Refusal(Status.notFound, 'there is no such connection: it has ended, or was never opened');
}
