import { acp } from './acp/index.js';
import { ahp } from './ahp/index.js';
import { jsonrpc } from './jsonrpc/index.js';
import type { Message } from '../core/message.js';
import type { Protocol, ProtocolName, StreamPiece } from '../core/protocol.js';

/** In the order in which they are asked to recognise a message. */
export const PROTOCOLS: readonly Protocol[] = [ahp, acp, jsonrpc];

export function protocolNamed(name: ProtocolName | undefined): Protocol {
  return PROTOCOLS.find((protocol) => protocol.name === name) ?? jsonrpc;
}

// Redaction asks every protocol, because it must not depend on a connection having been recognised.

export function isSignIn(message: Message): boolean {
  return message.kind === 'request' && PROTOCOLS.some((protocol) => protocol.isSignIn(message));
}

export function streamPieceOf(message: Message): StreamPiece | undefined {
  for (const protocol of PROTOCOLS) {
    const piece = protocol.streamPiece(message);
    if (piece) return piece;
  }
  return undefined;
}
