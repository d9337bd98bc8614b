import { stringOf } from '../../../support/json.js';
import { isRedacted } from '../../frame-flags.js';
import { DISTURBED_ORDER } from '../../../core/parts/rule.js';
import { named } from '../../../core/wording.js';
import { isTurnContent, isUserMessage } from '../parts.js';
import { Prompts, wasCancelled, type Prompt } from './prompts.js';
import type { AcpRule } from './rule.js';

interface Replaced {
  prompt: Prompt;
  toolCalls: Set<unknown>;
  messages: Set<unknown>;
}

export const turnResidue: AcpRule = {
  id: 'acp/turn-residue',
  severity: 'warning',
  firesWhen: 'A turn carries tool call or message ids of the turn that it replaced.',
  explanation:
    "The tail of a cancelled or preempted turn lands in the next one, so the user reads the old question's answer " +
    'under the new question. A new `tool_call` may take an old id: some agents count from 1 in every turn.',
  silencedBy: DISTURBED_ORDER,
  watch({ report, use }) {
    const prompts = use(Prompts);
    const replaced = new Map<string, Replaced>();
    return {
      action({ sessionId, action, before }, { entry: { n, conn } }) {
        for (const prompt of prompts.justEnded) {
          const isPreempted = prompts.openIn(sessionId).some((other) => other.n > prompt.n);
          if (wasCancelled(prompt) || isPreempted) replaced.set(sessionId, idsOf(prompt));
          else replaced.delete(sessionId);
        }
        const old = replaced.size > 0 && replaced.get(sessionId);
        if (!old || action.type !== 'update' || before.loading || old.prompt.conn !== conn) return;
        const { update } = action;
        const current = before.running.at(-1);
        if (!current || current.n < old.prompt.n || !isTurnContent(update) || isUserMessage(update)) return;
        if (update.sessionUpdate === 'tool_call') old.toolCalls.delete(update.toolCallId);
        const isTool = old.toolCalls.has(update.toolCallId);
        if (!isTool && !old.messages.has(update.messageId)) return;

        const what = isTool
          ? `tool call ${named(stringOf(update.toolCallId))}`
          : `message ${named(stringOf(update.messageId))}`;
        report({
          n,
          channel: sessionId,
          conn,
          side: 'host',
          related: [old.prompt.n, old.prompt.end?.n, current.n],
          cause: `${sessionId} ${old.prompt.n}`,
          message: `The agent went on with ${what}, from the prompt of entry ${old.prompt.n}, inside the turn of entry ${current.n} that replaced it. The user sees the old turn's output under the new prompt.`,
        });
      },
    };
  },
};

function idsOf(prompt: Prompt): Replaced {
  const { parts } = prompt.outcome!;
  const known = (ids: unknown[]): Set<unknown> =>
    new Set(ids.filter((id) => typeof id === 'string' && !isRedacted(id)));
  return {
    prompt,
    toolCalls: known(parts.map((part) => part.kind === 'tool' && part.toolCall.toolCallId)),
    messages: known(parts.map((part) => 'text' in part && part.messageId)),
  };
}
