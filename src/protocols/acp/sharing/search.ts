// What a list of recordings shows of ACP traffic, and which of its texts a search joins.
import type { Message } from '../../../core/message.js';
import type { Labels } from '../../../core/parts/sharing.js';
import type { StreamPiece } from '../../../core/protocol.js';
import type { Facts, MessageStep } from '../../../core/step.js';
import { objectsOf, stringOf } from '../../../support/json.js';
import { streamPiece } from '../describe.js';
import { contentText, updateOf } from '../frames.js';

export function labelsOf({ message, facts: { type } }: MessageStep): Labels | undefined {
  if (type === 'session_info_update') return { title: stringOf(updateOf(message).title) };
  if (type === 'user_message_chunk') {
    // An agent may put its own context, in tags, before the first prompt of a history.
    const text = contentText(updateOf(message).content);
    return text.startsWith('<') ? undefined : { earlier: text };
  }
  if (message.method !== 'session/prompt') return undefined;
  const texts = objectsOf(message.params.prompt).map(({ text }) => stringOf(text));
  return { prompt: texts.find(Boolean) ?? contentText(message.params.prompt) };
}

export function streamedTexts(message: Message, { type, turn }: Facts): StreamPiece[] {
  const piece = streamPiece(message);
  return piece ? [{ text: piece.text, stream: `${piece.stream} ${type} ${turn}` }] : [];
}
