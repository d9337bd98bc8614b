import { DISTURBED_ORDER } from '../../../core/parts/rule.js';
import { Prompts, type Prompt } from './prompts.js';
import type { AcpRule } from './rule.js';

const ENDS_WORK = new Set<unknown>(['session/close', 'session/delete', 'session/load', 'session/resume']);

export const cancelledUnasked: AcpRule = {
  id: 'acp/cancelled-unasked',
  severity: 'warning',
  firesWhen: 'A prompt ends as cancelled with no cancel, close or newer prompt.',
  explanation:
    'The answer stops with no reason given. Look for a cancel flag that outlives its turn or is shared between ' +
    'sessions, or for an error that the agent reports as a cancel.',
  silencedBy: DISTURBED_ORDER,
  watch({ report, use }) {
    const prompts = use(Prompts);
    const hadReason = new WeakSet<Prompt>();
    const excuse = (excused: readonly Prompt[]): void => excused.forEach((prompt) => hadReason.add(prompt));
    return {
      action({ sessionId, action }, { entry }) {
        if (action.type === 'prompt') excuse(prompts.openIn(sessionId).slice(0, -1));
        if (action.type === 'permitted' && action.outcome === 'cancelled') excuse(prompts.openIn(sessionId));
        for (const prompt of prompts.justEnded) {
          const { n, conn, id, cancel, outcome } = prompt;
          // A turn that the agent began by itself has no request, and is its own to stop.
          if (outcome?.stopReason !== 'cancelled' || cancel || id === undefined || hadReason.has(prompt)) continue;
          const message = `The agent ended the prompt of entry ${n} as cancelled, although the client sent no cancel, close or newer prompt. The user sees the answer stop for no reason.`;
          report({ n: entry.n, channel: sessionId, conn, side: 'host', related: [n], cause: sessionId, message });
        }
      },
      request({ facts }) {
        if (ENDS_WORK.has(facts.method)) excuse(prompts.openIn(facts.channel));
      },
      notification({ entry, message: { method, params } }) {
        if (method === '$/cancel_request')
          excuse(prompts.openOn(entry.conn).filter(({ id }) => id === params.requestId));
      },
      eof: ({ entry }) => excuse(prompts.openOn(entry.conn)),
    };
  },
};
