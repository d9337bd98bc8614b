import { count, preview } from '../../support/display.js';
import { arrayOf, objectOf, stringOf, type JsonObject } from '../../support/json.js';
import { payloadOf, payloadText } from '../jsonrpc/describe.js';
import { isResponse, type Message } from '../../core/message.js';
import type { Facts, Role, StreamPiece } from '../../core/protocol.js';
import { contentText, TEXT_CHUNKS, toolCallOf, updateOf } from './frames.js';
import { acceptsOnly } from './reader.js';

const HOUSEKEEPING = new Set<unknown>(['available_commands_update', 'usage_update']);

export function roleOf(message: Message, method: string | undefined): Role | undefined {
  if (method === 'session/prompt')
    return !isResponse(message) ? 'turn-start' : acceptsOnly(message.result) ? undefined : 'turn-end';
  if (method === 'session/load' || method === 'session/resume') return 'reconnect';
  const { sessionUpdate, state } = updateOf(message);
  if (sessionUpdate === 'state_update' && state === 'idle') return 'turn-end';
  if (stringOf(sessionUpdate)?.endsWith('_chunk')) return 'chunk';
  return HOUSEKEEPING.has(sessionUpdate) ? 'housekeeping' : undefined;
}

export function streamPiece(message: Message): StreamPiece | undefined {
  const { sessionUpdate, content } = updateOf(message);
  const text = TEXT_CHUNKS.has(sessionUpdate) ? stringOf(objectOf(content).text) : undefined;
  return text === undefined ? undefined : { stream: stringOf(message.params.sessionId) ?? '', text };
}

export function summarise(message: Message, { method }: Facts): string {
  const payload = objectOf(payloadOf(message));
  if (method === 'initialize') {
    const { name, version } = objectOf(payload.clientInfo ?? payload.agentInfo ?? payload.info);
    return words(`ACP ${preview(payload.protocolVersion)}`, name, version);
  }
  if (isResponse(message)) {
    const { outcome, optionId } = objectOf(payload.outcome);
    return words(payload.stopReason, outcome, optionId) || payloadText(payloadOf(message), 'sessionId');
  }
  if (method === 'session/prompt') return preview(contentText(payload.prompt), 160);
  if (method === 'session/request_permission') return words(payload.title ?? toolCallOf(payload).title);
  return method === 'session/update' ? updateSummary(updateOf(message)) : payloadText(payloadOf(message), 'sessionId');
}

function updateSummary(update: JsonObject): string {
  if (update.toolCallId !== undefined) return words(update.status, update.title ?? update.toolCallId);
  if (update.content !== undefined) return preview(contentText(update.content), 160);
  if (update.availableCommands) return count(arrayOf(update.availableCommands).length, 'command');
  return words(update.state, update.stopReason) || payloadText(update, 'sessionUpdate');
}

function words(...values: unknown[]): string {
  return values.filter((value) => typeof value === 'string').join(' ');
}
