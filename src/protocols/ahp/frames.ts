// The shapes that AHP frames carry, checked.
import { isObject, numberOf, objectOf, objectsOf, stringOf, type JsonObject } from '../../support/json.js';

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

/** A URI library drops the root's empty authority, and both spellings are on the wire. */
export function canonical(channel: string): string {
  return channel === 'ahp-root:' ? ROOT : channel;
}

export function isTurnEnd(type: string | undefined): boolean {
  return type === 'chat/turnComplete' || type === 'chat/turnCancelled' || type === 'chat/error';
}
