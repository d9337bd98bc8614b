// The shapes that ACP frames carry.
import { isInjected } from '../../core/entry.js';
import type { Message } from '../../core/message.js';
import type { Step } from '../../core/step.js';
import { arrayOf, objectOf, stringOf, type JsonObject } from '../../support/json.js';

export const TEXT_CHUNKS = new Set<unknown>(['user_message_chunk', 'agent_message_chunk', 'agent_thought_chunk']);

export const OPENS_SESSION = /^session\/(new|fork|load|resume)$/;

export function replaysHistory({ method, params }: Message): boolean {
  return method === 'session/load' || (method === 'session/resume' && Boolean(params.replayFrom));
}

/** Version 2 answers a prompt at once, and ends its turn later. */
export function acceptsOnly(promptResult: JsonObject): boolean {
  return promptResult.stopReason === undefined && promptResult.messageId !== undefined;
}

/** The client never got a frame that a fault took. The answer to a fault's own prompt still ends that prompt's turn. */
export function isUnheard({ entry, request }: Step): boolean {
  return entry.dir === 's2c' && entry.lost === true && !(request && isInjected(request.entry));
}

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
