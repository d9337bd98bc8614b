// What an ACP message does inside its turn, in the words that the rules of both protocols share.
import { isResponse, type Message } from '../../core/message.js';
import type { ToolChange, TurnChange } from '../../core/parts/state.js';
import type { Step } from '../../core/step.js';
import { objectOf, objectsOf, stringOf, type JsonObject } from '../../support/json.js';
import { isGrant, toolCallOf, updateOf } from './frames.js';
import { isToolOver } from './parts.js';

/** `ownerOf` gives the id of the tool call that a piece of background work is, or belongs to. */
export function turnChangesOf(
  { turn, facts, request, connection }: Step,
  message: Message,
  ownerOf: (work: JsonObject) => unknown,
): TurnChange[] {
  const update = updateOf(message);
  if (facts.type === 'agent_message_chunk' || facts.type === 'agent_thought_chunk') {
    const text = stringOf(objectOf(update.content).text);
    return turn && text ? [{ kind: 'text', turn, text, isThought: facts.type === 'agent_thought_chunk' }] : [];
  }
  const { channel } = facts;
  // A history's tool calls belong to turns that never run.
  if (channel === undefined || (!turn && facts.turn !== undefined)) return [];
  const change = (toolCall: JsonObject, status: ToolChange['status']): ToolChange[] => {
    const id = stringOf(toolCall.toolCallId);
    if (id === undefined) return [];
    const { turns } = connection;
    // With no turn of its own, a call is taken for the latest turn's, and its end goes to every turn that may have it.
    const running = turns.running(channel);
    const owners = status === 'over' ? [...running, turns.lastEnded(channel)] : [turn ?? running.at(-1)];
    return owners.map((owner) => ({ kind: 'tool', channel, turn: owner, id, title: stringOf(toolCall.title), status }));
  };

  if (facts.method === 'session/request_permission') {
    if (!isResponse(message)) return change(toolCallOf(message.params), 'waiting');
    const { params } = request!.message;
    return change(toolCallOf(params), isGrant(params, message.result) ? 'running' : 'over');
  }
  if (facts.type === 'state_update')
    return objectsOf(update.background).flatMap((work) => change({ toolCallId: ownerOf(work) }, 'over'));
  if (isToolOver(update)) return change(update, 'over');
  return change(update, facts.type === 'tool_call' || typeof update.status === 'string' ? 'running' : undefined);
}
