// The shapes that ACP frames carry.
import { arrayOf, objectOf, stringOf, type JsonObject } from '../../support/json.js';
import type { Message } from '../../core/message.js';

export const TEXT_CHUNKS = new Set<unknown>(['user_message_chunk', 'agent_message_chunk', 'agent_thought_chunk']);

/** The `update` of a `session/update`; empty for any other message. */
export function updateOf({ method, params }: Message): JsonObject {
  return objectOf(method === 'session/update' ? params.update : undefined);
}

/** The tool call that a permission request is about, in either version. */
export function toolCallOf(permission: JsonObject): JsonObject {
  return objectOf(permission.toolCall ?? objectOf(permission.subject).toolCall);
}

/** One content block or a list of them, as text. */
export function contentText(content: unknown): string {
  return (Array.isArray(content) ? arrayOf(content) : content ? [content] : [])
    .map((item) => {
      const block = objectOf(item);
      if (block.type === 'text') return stringOf(block.text) ?? '';
      const name = stringOf(block.uri) ?? stringOf(objectOf(block.resource).uri) ?? stringOf(block.path);
      return block.type === 'content'
        ? contentText(block.content)
        : `[${[stringOf(block.type), name].filter(Boolean).join(' ')}]`;
    })
    .join('');
}
