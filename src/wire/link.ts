// One end of a connection, whatever carries it. Bytes only.

export interface Frame {
  data: Buffer;
  /** A binary WebSocket message. */
  binary?: boolean;
  /** On stdio a frame is one line, less its newline, unless it is raw bytes of the stream or a line with no end. */
  shape?: 'chunk' | 'unterminated';
  /** Made by a fault. */
  injected?: boolean;
  /** The recorded entry that a fake peer is playing. */
  n?: number;
}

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
}

/** The host would not take the connection. The client gets the same answer. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    reason: string,
    readonly headers: string[] = ['Content-Type: text/plain; charset=utf-8'],
    readonly body: Buffer = Buffer.from(`agent-tape: ${reason}\n`),
  ) {
    super(reason);
  }
}
