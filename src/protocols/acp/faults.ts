import { notificationLine, requestLine, responseLine } from '../../core/message.js';
import type { FaultWriter } from '../../core/parts/faults.js';
import { objectsOf, type JsonObject } from '../../support/json.js';

/** The result that refuses a permission request once. */
export function refusalOf({ options }: JsonObject): JsonObject {
  const refusal = objectsOf(options).find(({ kind }) => kind === 'reject_once');
  return { outcome: refusal ? { outcome: 'selected', optionId: refusal.optionId } : { outcome: 'cancelled' } };
}

export function faultWriter(): FaultWriter {
  let prompts = 0;
  return {
    cancel: ({ channel: sessionId }) => notificationLine('session/cancel', { sessionId }),
    cancelIdle: (sessionId) => notificationLine('session/cancel', { sessionId }),
    deny: ({ request }) =>
      request?.message.method === 'session/request_permission'
        ? responseLine(request.message.id, refusalOf(request.message.params))
        : undefined,
    preempt({ channel: sessionId, prompt: first }, text) {
      const prompt = text === undefined ? (first?.params.prompt ?? []) : [{ type: 'text', text }];
      return requestLine(`agent-tape-${++prompts}`, 'session/prompt', { sessionId, prompt });
    },
  };
}
