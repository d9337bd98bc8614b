import { notificationLine, requestLine } from '../../core/message.js';
import type { FaultWriter } from '../../core/parts/faults.js';

export function faultWriter(): FaultWriter {
  let prompts = 0;
  return {
    cancel: ({ channel: sessionId }) => notificationLine('session/cancel', { sessionId }),
    preempt({ channel: sessionId, prompt: first }, text) {
      const prompt = text === undefined ? (first?.params.prompt ?? []) : [{ type: 'text', text }];
      return requestLine(`agent-tape-${++prompts}`, 'session/prompt', { sessionId, prompt });
    },
  };
}
