import { Conversation } from '../core/conversation.js';
import type { Entry } from '../core/entry.js';
import type { Message } from '../core/message.js';
import type { Protocol, ProtocolDefinition, StreamPiece } from '../core/protocol.js';
import type { Step } from '../core/step.js';
import { acp } from './acp/index.js';
import { ahp } from './ahp/index.js';
import { jsonrpc } from './jsonrpc/index.js';

const DEFINITIONS: readonly ProtocolDefinition[] = [ahp, acp];

/** In the order in which they are asked to recognise a message. */
export const PROTOCOLS: readonly Protocol[] = [
  ...DEFINITIONS.map((definition): Protocol => ({ ...jsonrpc, rules: [], ...definition })),
  jsonrpc,
];

export function protocolNamed(name: string | null | undefined): Protocol {
  return PROTOCOLS.find((protocol) => protocol.name === name) ?? jsonrpc;
}

export function newConversation(): Conversation {
  return new Conversation(PROTOCOLS);
}

export function stepsOf(entries: Iterable<Entry>): Generator<Step> {
  return newConversation().steps(entries);
}

// These ask every protocol, because redacting and scrubbing must not depend on a connection having been recognised.

export function isSignIn(method: string | undefined): boolean {
  return method !== undefined && PROTOCOLS.some(({ sharing }) => sharing.isSignIn(method));
}

export function streamPieceOf(message: Message): StreamPiece | undefined {
  for (const protocol of PROTOCOLS) {
    const piece = protocol.streamPiece(message);
    if (piece) return piece;
  }
  return undefined;
}
