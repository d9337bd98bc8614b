// What both ends of streamable HTTP share. The client POSTs each frame, and GETs one event stream for the connection
// and one for each session. The first POST opens the connection, and has the host's first frame as its answer.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { HttpAnswer, UpgradeRequest } from '../link.js';

export const CONNECTION_HEADER = 'acp-connection-id';
export const SESSION_HEADER = 'acp-session-id';
/** The name of the stream that belongs to no session. */
export const CONNECTION_STREAM = '';
export const EVENT_STREAM = 'text/event-stream';
export const JSON_TYPE = 'application/json';

export const Status = {
  ok: 200,
  accepted: 202,
  noContent: 204,
  badRequest: 400,
  unauthorized: 401,
  forbidden: 403,
  notFound: 404,
  methodNotAllowed: 405,
  notAcceptable: 406,
  conflict: 409,
  gone: 410,
  tooLarge: 413,
  unsupportedType: 415,
  badGateway: 502,
} as const;

/** What the transport must know of a frame to put it on the right stream. */
export interface MessageHead {
  kind: 'request' | 'response' | 'other';
  id?: unknown;
  /** The session that it names, or that a response hands out. */
  session?: string;
  opensConnection?: boolean;
  /** Its session's stream carries what it brings about, and the connection's stream its response. */
  isAnsweredApart?: boolean;
}

/** The protocol's part in the transport, since nothing here reads a frame. */
export interface Routing {
  headOf(data: Buffer): MessageHead;
  /** The error response that a client makes of the HTTP error with which its request was turned down. */
  errorFor(id: unknown, status: number, reason: string): Buffer;
}

/** Headers that belong to one hop. */
const OWN_HEADER =
  /^(host|connection|upgrade|keep-alive|expect|content-length|transfer-encoding|sec-websocket-(key|version|accept|extensions|protocol))$/i;

export function headersForHost({ headers }: UpgradeRequest): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !OWN_HEADER.test(name)));
}

export function headersForClient({ rawHeaders }: IncomingMessage): string[] {
  return rawHeaders.flatMap((name, index) =>
    index % 2 === 0 && !OWN_HEADER.test(name) ? [`${name}: ${rawHeaders[index + 1]}`] : [],
  );
}

export function headerPairs(lines: readonly string[]): [name: string, value: string][] {
  return lines.map((line) => [line.slice(0, line.indexOf(':')), line.slice(line.indexOf(':') + 2)]);
}

export function headerOf({ headers }: HttpAnswer, name: string): string | undefined {
  return headerPairs(headers).find(([given]) => given.toLowerCase() === name)?.[1];
}

export function isSuccess({ status }: HttpAnswer): boolean {
  return status >= Status.ok && status < 300;
}

export function isUnauthorized({ status }: HttpAnswer): boolean {
  return status === Status.unauthorized || status === Status.forbidden;
}

export function emptyAnswer(status: number, ...headers: string[]): HttpAnswer {
  return { status, headers, body: Buffer.alloc(0) };
}

/** Which web pages may read an answer is for our listener to say, and not for the host behind it. */
export function writeHead(response: ServerResponse, { status, headers }: HttpAnswer): ServerResponse {
  response.statusCode = status;
  for (const [name, value] of headerPairs(headers))
    if (!/^access-control-/i.test(name)) response.appendHeader(name, value);
  return response;
}

/** A request gets one answer, the first. */
export function respond(response: ServerResponse, answer: HttpAnswer): void {
  if (!response.headersSent) writeHead(response, answer).end(answer.body);
}

/** Resolves with nothing as soon as the body is known to be over `limit`, and rejects if it breaks off. */
export function readBody(message: IncomingMessage, limit: number): Promise<Buffer | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = Number(message.headers['content-length']) > limit ? Infinity : 0;
    if (size > limit) resolve(undefined);
    message.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= limit) return chunks.push(chunk);
      chunks.length = 0;
      return resolve(undefined);
    });
    message.on('end', () => resolve(Buffer.concat(chunks))).on('error', reject);
    if (message.destroyed) reject(new Error('aborted'));
  });
}
