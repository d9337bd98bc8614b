// Makes the HTTP requests of one connection to a host.
import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import type { Socket } from 'node:net';
import { MemoryAcpCookieStore } from '@agentclientprotocol/sdk/experimental/http-client';
import { FRAME_LIMIT_BYTES } from '../../support/limits.js';
import { obtain } from '../../support/maps.js';
import { Refusal, TOO_LARGE, type HttpAnswer, type UpgradeRequest } from '../link.js';
import { CONNECT_LIMIT_MS, mergedUrl, REFUSAL_BODY_LIMIT, unreachable, type Upstream } from '../upstream.js';
import {
  CONNECTION_HEADER,
  CONNECTION_STREAM,
  EVENT_STREAM,
  headerPairs,
  headersForClient,
  headersForHost,
  isSuccess,
  JSON_TYPE,
  readBody,
  SESSION_HEADER,
  Status,
} from './messages.js';

type Method = 'GET' | 'POST' | 'DELETE';

interface Sending {
  /** The request of a live client that this one passes on. */
  client?: UpgradeRequest;
  body?: Buffer;
  /** Gets the response to a GET that succeeded, with its body unread. */
  onStream?(response: http.IncomingMessage): void;
}

/** Less than servers keep an idle socket for, so that no POST is sent on one that is being closed. */
const IDLE_SOCKET_MS = 4000;
/** A load balancer's cookie leads a client's next connection to the machine that has its sessions. */
const COOKIES = new WeakMap<Upstream, MemoryAcpCookieStore>();

export class Requester {
  connectionId: string | undefined;
  readonly #library: typeof http | typeof https;
  readonly #agent: http.Agent;
  readonly #cookies: MemoryAcpCookieStore | undefined;
  /** What our own requests go by: the latest of the client's that the host took. */
  #model: UpgradeRequest;

  /** A live client keeps its own cookies, so that none gets another's. */
  constructor(
    private readonly upstream: Upstream,
    first: UpgradeRequest,
    keepsCookies: boolean,
  ) {
    this.#library = upstream.url.protocol === 'https:' ? https : http;
    this.#agent = new this.#library.Agent({ keepAlive: true, timeout: IDLE_SOCKET_MS });
    this.#model = first;
    this.#cookies = keepsCookies ? obtain(COOKIES, upstream, () => new MemoryAcpCookieStore()) : undefined;
  }

  /** The POST that will open the connection, once it has its socket. Rejects with a Refusal. */
  async beginFirst(client?: UpgradeRequest): Promise<http.ClientRequest> {
    const event = this.#library === https ? 'secureConnect' : 'connect';
    let timer: NodeJS.Timeout | undefined;
    try {
      const request = this.#begin('POST', CONNECTION_STREAM, client);
      timer = setTimeout(() => request.destroy(new Error('it did not answer in time')), CONNECT_LIMIT_MS);
      await new Promise((resolve, reject) =>
        request.on('error', reject).on('socket', (socket: Socket) => socket.once(event, resolve)),
      );
      return request;
    } catch (error) {
      throw unreachable(this.upstream, error);
    } finally {
      clearTimeout(timer);
    }
  }

  finishFirst(first: http.ClientRequest, body: Buffer): Promise<HttpAnswer> {
    return this.#finish(() => first, { body });
  }

  /** It never rejects: where the host gave no answer, it resolves with a Refusal of our own. */
  send(method: Method, stream: string, sending: Sending = {}): Promise<HttpAnswer> {
    return this.#finish(() => this.#begin(method, stream, sending.client), sending);
  }

  /** Ends every request that is under way. */
  destroy(): void {
    this.#agent.destroy();
  }

  /** A request that is not sent yet. */
  #begin(method: Method, stream: string, client?: UpgradeRequest): http.ClientRequest {
    const headers = client ? headersForHost(client) : this.#ownHeaders(method, stream);
    // We must be able to read the answer.
    delete headers['accept-encoding'];
    if (this.connectionId !== undefined) headers[CONNECTION_HEADER] = this.connectionId;
    const url = mergedUrl(this.upstream, (client ?? this.#model).target);
    const { socketPath } = this.upstream;
    const request = this.#library.request(url, { method, headers, socketPath, agent: this.#agent });
    request.on('error', () => {});
    request.on('response', (response) => {
      response.on('error', () => {});
      this.#cookies?.store(new Headers(headerPairs(headersForClient(response))));
      if (client && response.statusCode! < Status.badRequest) this.#model = client;
    });
    return request;
  }

  async #finish(begin: () => http.ClientRequest, { body, onStream }: Sending): Promise<HttpAnswer> {
    try {
      const request = begin();
      if (request.destroyed) throw new Error('it closed the connection');
      const [response] = (await once(request.end(body), 'response')) as [http.IncomingMessage];
      const answer = { status: response.statusCode!, headers: headersForClient(response), body: Buffer.alloc(0) };
      if (answer.status < Status.ok) throw new Error(`its answer has the status ${answer.status}`);
      const isGood = isSuccess(answer);
      if (isGood && onStream) return (onStream(response), answer);
      const whole = await readBody(response, isGood ? FRAME_LIMIT_BYTES : REFUSAL_BODY_LIMIT);
      if (whole) return { ...answer, body: whole };
      response.destroy();
      return isGood ? new Refusal(Status.badGateway, TOO_LARGE) : answer;
    } catch (error) {
      return unreachable(this.upstream, error);
    }
  }

  #ownHeaders(method: Method, stream: string): Record<string, string> {
    const headers = new Headers(headersForHost(this.#model));
    for (const name of ['content-type', 'content-encoding', 'accept', SESSION_HEADER]) headers.delete(name);
    if (method === 'POST') headers.set('content-type', JSON_TYPE);
    if (method === 'GET') headers.set('accept', EVENT_STREAM);
    if (stream) headers.set(SESSION_HEADER, stream);
    this.#cookies?.apply(headers);
    return Object.fromEntries(headers);
  }
}
