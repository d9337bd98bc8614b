import { Conversation } from '../core/conversation.js';
import type { Entry, OpenBody } from '../core/entry.js';
import { PROTOCOL_NAMES } from '../core/filter.js';
import type { Message } from '../core/message.js';
import type { Protocol, ProtocolDefinition, StreamPiece } from '../core/protocol.js';
import type { Step } from '../core/step.js';
import { UserError } from '../support/errors.js';
import { acp } from './acp/index.js';
import { ahp } from './ahp/index.js';
import codex from './described/codex.json' with { type: 'json' };
import { checkDescription, type Description } from './described/description.js';
import { describedProtocol } from './described/index.js';
import zcode from './described/zcode.json' with { type: 'json' };
import { jsonrpc } from './jsonrpc/index.js';
import { mcp } from './mcp/index.js';

const DEFINITIONS: readonly ProtocolDefinition[] = [ahp, acp, mcp, describedProtocol(codex), describedProtocol(zcode)];

const added = new Set<string>();
const protocols = [...DEFINITIONS.map(completed), jsonrpc];

/** In the order in which they are asked to recognise a message. */
export const PROTOCOLS: readonly Protocol[] = protocols;

function completed(definition: ProtocolDefinition): Protocol {
  return { ...jsonrpc, rules: [], ...definition };
}

/** From now on it is known in this thread, ahead of the other backends and in place of one of its name. */
export function addDescription(description: Description): void {
  const known = protocols.findIndex(({ name }) => name === description.name);
  if (known !== -1 && !protocols[known]!.backend)
    throw new UserError(`a description cannot be called "${description.name}"`);
  if (known !== -1) protocols.splice(known, 1);
  else PROTOCOL_NAMES.push(description.name);
  protocols.splice(protocols.indexOf(protocolNamed(mcp.name)) + 1, 0, completed(describedProtocol(description)));
}

/** Adds the description that came with a connection, if one did. */
export function addDescriptionOf({ description }: Pick<OpenBody, 'description'>): void {
  const text = JSON.stringify(description);
  if (description === undefined || added.has(text)) return;
  addDescription(checkDescription(description, 'the "description" of a connection'));
  added.add(text);
}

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
