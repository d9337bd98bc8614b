// What a list of recordings shows of AHP traffic, and which of its texts a search joins.
import { isResponse, type Message } from '../../../core/message.js';
import type { Labels } from '../../../core/parts/sharing.js';
import type { StreamPiece } from '../../../core/protocol.js';
import type { MessageStep } from '../../../core/step.js';
import { arrayOf, objectOf, objectsOf, stringOf } from '../../../support/json.js';
import { streamPiece } from '../describe.js';
import { snapshotsIn } from '../frames.js';

export function labelsOf({ message, facts: { type } }: MessageStep): Labels | undefined {
  const action = objectOf(message.params.action);
  if (type === 'session/titleChanged') return { title: stringOf(action.title) };
  if (type === 'chat/turnStarted') return { prompt: stringOf(objectOf(action.message).text) };
  if (type !== undefined) return undefined;
  if (message.method === 'createSession') return { agent: stringOf(message.params.provider) };
  // A session that was made before the recording is known only by its snapshot.
  const session = snapshotsIn(message)
    .map(({ state }) => objectOf(state))
    .find((state) => 'provider' in state);
  if (!session) return undefined;
  const folder = stringOf(session.workingDirectory ?? arrayOf(session.workingDirectories)[0]);
  return { agent: stringOf(session.provider), folder, earlier: stringOf(session.title) };
}

/** A response part brings the first of its text with it, and a reconnect's result brings the chunks that were missed. */
export function streamedTexts(message: Message): StreamPiece[] {
  if (message.method === 'channel/frame') return [streamPiece(message) ?? []].flat();
  const envelopes = isResponse(message) ? objectsOf(message.result.actions) : [message.params];
  return envelopes.flatMap((envelope) => {
    const { type, turnId, partId, toolCallId, part } = objectOf(envelope.action);
    const { id, content } = objectOf(part);
    const text = stringOf(content) ?? streamPiece({ ...message, method: 'action', params: envelope } as Message)?.text;
    const names = [envelope.channel, turnId, id ?? partId ?? toolCallId ?? type];
    return text === undefined ? [] : [{ text, stream: names.map(stringOf).join(' ') }];
  });
}
