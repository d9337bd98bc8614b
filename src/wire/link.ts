// One end of a connection, whatever carries it. Bytes only.
import { FRAME_LIMIT_TEXT } from '../support/limits.js';

/** How the messages on stdio are told apart. */
export type Framing = 'lines' | 'content-length';

export interface Frame {
  data: Buffer;
  /** A binary WebSocket message. */
  binary?: boolean;
  /** On stdio a frame is one line, less its newline, unless it is raw bytes of the stream or a line with no end. */
  shape?: 'chunk' | 'unterminated';
  /** How it came on stdio, and so how it goes on. Without it, it is framed as the receiver frames its own. */
  framing?: Framing;
  /** The exact bytes of its Content-Length header block. */
  header?: Buffer;
  /** Made by a fault. */
  injected?: boolean;
  /** The recorded entry that a fake peer is playing. */
  n?: number;
  /** Over HTTP, the session whose stream it belongs to, or '' for the connection's own. Without it, its content decides. */
  stream?: string;
  /** The POST of a live client that brought it. */
  post?: Post;
  /** It stands for the answer to a live client's POST, and so goes on no stream. */
  isAnswerToPost?: true;
}

export interface HttpAnswer {
  status: number;
  /** Header lines. */
  headers: string[];
  body: Buffer;
}

export interface Post {
  request: UpgradeRequest;
  /** Takes on the duty to answer the POST. It returns nothing if that is done or taken already. */
  takeOver(): ((answer: HttpAnswer) => void) | undefined;
}

/** One event stream of an HTTP connection has ended, and the connection has not. */
export interface StreamEnd {
  stream: string;
  isAbrupt: boolean;
  /** In a replay: the recorded client's side ended it, and the live client may do that again by itself. */
  isClients?: boolean;
}

/** Takes the requests of a live HTTP client that carry no frame. */
export interface HttpHost {
  openStream(stream: string, request: UpgradeRequest): Promise<HttpAnswer>;
  dropStream(stream: string): void;
  delete(request: UpgradeRequest): Promise<HttpAnswer>;
}

export const TOO_LARGE = `a frame is over the limit of ${FRAME_LIMIT_TEXT}`;
/** With this much unsent, `send` asks its caller to wait. */
export const HIGH_WATER_BYTES = 256 * 1024;

export const NORMAL = 1000;
export const ABRUPT = 1006;
export const NO_CODE = 1005;
export const GOING_AWAY = 1001;

/** Whether a close frame may carry this code. */
export function isSendable(code: number): boolean {
  return (code >= 1000 && code <= 1014 && ![1004, NO_CODE, ABRUPT].includes(code)) || (code >= 3000 && code <= 4999);
}

export interface Ending {
  /** A WebSocket close code, or a process's exit status. */
  code?: number;
  reason?: string;
  signal?: string;
  /** The other side brought it about, as when an agent exits because its input ended. */
  wasAsked?: boolean;
  /** A fault brought it about. */
  injected?: true;
  /** Why we ended it ourselves, for the user. */
  problem?: string;
}

export type Heartbeat = 'ping' | 'pong';

export interface LinkListener {
  frame(frame: Frame): void;
  stderr(chunk: Buffer): void;
  heartbeat(kind: Heartbeat, data: Buffer): void;
  /** The peer sends no more, but still listens. */
  inputEnded(): void;
  streamEnded(end: StreamEnd): void;
  /** The host turned a frame down with this HTTP status. */
  rejected(status: number, reason: string): void;
  /** `send` may go on after it returned false. */
  drained(): void;
  closed(ending: Ending): void;
}

export interface Link {
  /** Nothing is read before this. */
  listen(listener: LinkListener): void;
  /** Always takes the frame. False asks the caller to wait for `drained`. */
  send(frame: Frame): boolean;
  pause(): void;
  resume(): void;
  /** What was sent is delivered first. */
  close(ending: Ending): void;
  sendStderr?(chunk: Buffer): boolean;
  sendHeartbeat?(kind: Heartbeat, data: Buffer): void;
  endInput?(): void;
  /** Makes a link that passes on chunks give whole frames, or undoes that. It resolves once no frame is half passed on. */
  needWholeFrames?(isNeeded: boolean): Promise<void>;
  /** False if it has no such stream to end. */
  endStream?(end: StreamEnd): boolean;
  /** Ends the host behind this link as a crash would. */
  crash?(): void;
}

/** What a client asked for when it connected. */
export interface UpgradeRequest {
  /** The path and query. */
  target: string;
  headers: Record<string, string>;
  subprotocols: string[];
}

export interface Accepted {
  link: Link;
  subprotocol?: string;
  /** Header lines for the client. */
  headers?: string[];
  httpHost?: HttpHost;
  /** Over HTTP a host can refuse only once it has the first frame. This resolves if it does. */
  refused?: Promise<Refusal>;
}

/** The host would not take the connection. The client gets the same answer. */
export class Refusal extends Error implements HttpAnswer {
  constructor(
    readonly status: number,
    reason: string,
    readonly headers: string[] = ['Content-Type: text/plain; charset=utf-8'],
    readonly body: Buffer = Buffer.from(`agent-tape: ${reason}\n`),
  ) {
    super(reason);
  }
}
