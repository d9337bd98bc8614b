// The shapes that AHP frames carry, checked.
import { isResponse, type Message } from '../../core/message.js';
import { arrayOf, isObject, numberOf, objectOf, objectsOf, stringOf, type JsonObject } from '../../support/json.js';

export const ROOT = 'ahp-root://';
/** What a host answers to the `reconnect` of a client that it does not know. */
export const NOT_FOUND = -32008;

export interface Envelope {
  channel: string;
  type: string;
  action: JsonObject;
  serverSeq: number;
  origin: { clientId: string; clientSeq: number } | undefined;
  rejectionReason: string | undefined;
  /** As it came. */
  json: JsonObject;
}

export interface Snapshot {
  channel: string;
  /** Not checked: a wrong shape makes the timeline uncertain. */
  state: unknown;
  fromSeq: number;
}

export interface WindowLimits {
  windowBytes: number;
  frameBytes: number;
}

export function envelopeOf(value: unknown): Envelope | undefined {
  const json = objectOf(value);
  const { channel, action, serverSeq, origin, rejectionReason } = json;
  if (typeof channel !== 'string' || !isObject(action) || typeof action.type !== 'string') return undefined;
  const { clientId, clientSeq } = objectOf(origin);
  return {
    channel: canonical(channel),
    type: action.type,
    action,
    serverSeq: numberOf(serverSeq) ?? NaN,
    origin: typeof clientId === 'string' && typeof clientSeq === 'number' ? { clientId, clientSeq } : undefined,
    rejectionReason: rejectionReason ? String(stringOf(rejectionReason) ?? 'rejected') : undefined,
    json,
  };
}

export function snapshotOf(value: unknown, fallbackChannel?: string): Snapshot | undefined {
  const { resource, state, fromSeq } = objectOf(value);
  const channel = stringOf(resource) ?? fallbackChannel;
  return channel === undefined ? undefined : { channel: canonical(channel), state, fromSeq: numberOf(fromSeq) ?? 0 };
}

export function limitsOf(value: unknown): WindowLimits | undefined {
  const { windowBytes, maxFrameBytes, maximumFrameBytes } = objectOf(value);
  const frameBytes = numberOf(maxFrameBytes) ?? numberOf(maximumFrameBytes) ?? Infinity;
  return typeof windowBytes === 'number' ? { windowBytes, frameBytes } : undefined;
}

/** The windows that a `reconnect` offers, or that its result keeps, by channel. */
export function windowsOf({ windows }: JsonObject): Map<string, JsonObject> {
  return new Map(objectsOf(objectOf(windows).items).map((item) => [canonical(stringOf(item.channel) ?? ''), item]));
}

/** What a frame of this many UTF-16 units takes out of a window. */
export function windowCost(chars: number): number {
  return 2 * chars;
}

export function countsAgainstWindow(method: string | undefined): boolean {
  return method !== 'channel/credit' && method !== 'unsubscribe' && method !== 'tcp/reset';
}

/** A URI library drops the root's empty authority, and both spellings are on the wire. */
export function canonical(channel: string): string {
  return channel === 'ahp-root:' ? ROOT : channel;
}

export function isTurnEnd(type: string | undefined): boolean {
  return type === 'chat/turnComplete' || type === 'chat/turnCancelled' || type === 'chat/error';
}

/** From any of the four places where snapshots arrive. */
export function snapshotsIn(message: Message): Snapshot[] {
  const holder = isResponse(message) ? message.result : message.params;
  return [holder.snapshot, ...arrayOf(holder.snapshots)].flatMap((value) =>
    value ? (snapshotOf(value, stringOf(holder.channel)) ?? []) : [],
  );
}

/** The chats that a session's snapshot lists, or that an action adds to it. */
export function chatsIn(message: Message): unknown[] {
  const added = objectOf(objectOf(message.params.action).summary).resource;
  return [
    added,
    ...snapshotsIn(message).flatMap(({ state }) => objectsOf(objectOf(state).chats).map(({ resource }) => resource)),
  ];
}

/** Whether a chat's state shows the turn, running or ended. */
export function hasTurn(chat: JsonObject | undefined, id: unknown): boolean {
  const isIt = (turn: unknown): boolean => objectOf(turn).id === id;
  return id !== undefined && (isIt(chat?.activeTurn) || arrayOf(chat?.turns).findLastIndex(isIt) !== -1);
}

/** The tool calls of a chat's active turn. */
export function toolCallsOf(chat: JsonObject | undefined): JsonObject[] {
  return objectsOf(objectsOf(objectOf(chat?.activeTurn).responseParts).map(({ toolCall }) => toolCall));
}

/** The search starts at the end, where the calls that are still changing are. */
export function toolCallIn(chat: JsonObject | undefined, id: unknown): JsonObject | undefined {
  const callOf = (part: unknown): JsonObject => objectOf(objectOf(part).toolCall);
  const part = arrayOf(objectOf(chat?.activeTurn).responseParts).findLast((other) => callOf(other).toolCallId === id);
  return typeof id === 'string' && part ? callOf(part) : undefined;
}
