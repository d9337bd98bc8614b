// Folds content updates into a turn's parts.
import { arrayOf, objectOf, stringOf, type JsonObject } from '../../support/json.js';
import { contentText } from './frames.js';
import type { Part } from './state.js';

const TEXT_KINDS = new Map<unknown, 'message' | 'thought' | 'user'>([
  ['agent_message_chunk', 'message'],
  ['agent_message', 'message'],
  ['agent_thought_chunk', 'thought'],
  ['agent_thought', 'thought'],
  ['user_message_chunk', 'user'],
  ['user_message', 'user'],
]);
const TOOL_UPDATES = new Set<unknown>(['tool_call', 'tool_call_update', 'tool_call_content_chunk']);

/** Whether an update is part of a turn, and not a setting or a notice that may come at any time. */
export function isTurnContent({ sessionUpdate }: JsonObject): boolean {
  return TEXT_KINDS.has(sessionUpdate) || TOOL_UPDATES.has(sessionUpdate);
}

export function isUserMessage({ sessionUpdate }: JsonObject): boolean {
  return TEXT_KINDS.get(sessionUpdate) === 'user';
}

export function isToolOver({ status }: JsonObject): boolean {
  return status === 'completed' || status === 'failed' || status === 'cancelled';
}

export function toolCallIndex(parts: readonly Part[], toolCallId: unknown): number {
  return parts.findLastIndex((part) => part.kind === 'tool' && part.toolCall.toolCallId === toolCallId);
}

export function addUpdate(parts: readonly Part[], update: JsonObject): readonly Part[] {
  const kind = TEXT_KINDS.get(update.sessionUpdate);
  if (kind) return addText(parts, kind, update);
  return TOOL_UPDATES.has(update.sessionUpdate) ? addToolUpdate(parts, update) : [...parts, { kind: 'other', update }];
}

function addText(parts: readonly Part[], kind: 'message' | 'thought' | 'user', update: JsonObject): readonly Part[] {
  const messageId = stringOf(update.messageId);
  const text = contentText(update.content);
  const isChunk = (update.sessionUpdate as string).endsWith('_chunk');
  const continues = (part: Part | undefined): boolean => part?.kind === kind && part.messageId === messageId;
  // A chunk joins the text that it follows. A whole message replaces the one with its id.
  const index = isChunk ? parts.length - 1 : messageId === undefined ? -1 : parts.findLastIndex(continues);
  const part = parts[index];
  if (!part || !continues(part) || !('text' in part)) return [...parts, { kind, messageId, text }];
  if (!isChunk && update.content === undefined) return parts;
  return parts.with(index, { kind, messageId, text: isChunk ? part.text + text : text });
}

function addToolUpdate(parts: readonly Part[], update: JsonObject): readonly Part[] {
  const { sessionUpdate, ...members } = update;
  const index = toolCallIndex(parts, update.toolCallId);
  const part = parts[index];
  const known = objectOf(part?.kind === 'tool' ? part.toolCall : undefined);
  const changed =
    sessionUpdate === 'tool_call_content_chunk'
      ? { toolCallId: update.toolCallId, content: [...arrayOf(known.content), update.content] }
      : Object.fromEntries(Object.entries(members).filter(([, value]) => value !== null));
  const next: Part = { kind: 'tool', toolCall: { ...known, ...changed } };
  return part ? parts.with(index, next) : [...parts, next];
}
