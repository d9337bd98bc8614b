// What AHP's actions and snapshots do inside a turn, in the words that the rules of both protocols share.
import type { ToolChange, TurnChange } from '../../core/parts/state.js';
import type { Step } from '../../core/step.js';
import type { Turn } from '../../core/turns.js';
import { objectOf, stringOf, type JsonObject } from '../../support/json.js';
import type { Envelope } from './frames.js';
import { toolCallIn, toolCallsOf } from './states.js';
import type { Subscription } from './subscription.js';

const TEXT_KINDS = new Map([
  ['chat/delta', 'markdown'],
  ['chat/reasoning', 'reasoning'],
]);
const STATUSES = new Map<unknown, ToolChange['status']>([
  ['streaming', 'running'],
  ['running', 'running'],
  ['completed', 'over'],
  ['cancelled', 'over'],
]);

/** For an envelope that has just changed the confirmed state. */
export function envelopeChange(
  { connection }: Step,
  { channel, type, action }: Envelope,
  chat: JsonObject | undefined,
): TurnChange | undefined {
  const { kind, content } =
    type === 'chat/responsePart' ? objectOf(action.part) : { kind: TEXT_KINDS.get(type), content: action.content };
  const isText = kind === 'markdown' || kind === 'reasoning';
  if (typeof action.turnId !== 'string' || !(isText || type.startsWith('chat/toolCall'))) return undefined;
  const turn = connection.turns.named(channel, action.turnId);
  if (!turn) return undefined;
  const text = stringOf(content);
  if (isText) return text ? { kind: 'text', turn, text, isThought: kind === 'reasoning' } : undefined;
  const call = toolCallIn(chat, action.toolCallId);
  return call && toolChange(turn, call);
}

export function snapshotChanges({ connection }: Step, { channel, confirmed }: Subscription): TurnChange[] {
  const turn = connection.turns.active(channel);
  return turn ? toolCallsOf(confirmed?.activeTurn).map((call) => toolChange(turn, call)) : [];
}

function toolChange(turn: Turn, { toolCallId, displayName, toolName, status, contributor }: JsonObject): ToolChange {
  return {
    kind: 'tool',
    channel: turn.channel,
    turn,
    id: stringOf(toolCallId) ?? '',
    title: stringOf(displayName ?? toolName),
    status: STATUSES.get(status) ?? 'waiting',
    isClients: status === 'running' && objectOf(contributor).kind === 'client',
  };
}
