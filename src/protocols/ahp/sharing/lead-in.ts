// Makes the frames that bring a fresh client to the state that a recorded one had reached.
import type { Direction, Draft } from '../../../core/entry.js';
import { notificationLine, requestLine, responseLine, type Request, type Response } from '../../../core/message.js';
import { isHeld } from '../../../core/parts/state.js';
import { objectOf, type JsonObject } from '../../../support/json.js';
import type { AhpClient } from '../client.js';
import { limitsOf, windowCost, type WindowLimits } from '../frames.js';
import type { Subscription } from '../subscription.js';
import { WindowSender } from '../window.js';

type Exchange = [Request, Response];

/** What one client did before the stretch. */
export interface Past {
  /** Its latest connection, and that one's ends. */
  conn: number;
  open?: Draft;
  close?: Draft;
  initialize?: Exchange;
  /** It stands in for `initialize` when the recording began after that. */
  reconnect?: Request;
  created: Exchange[];
  subscribed: Map<string, Exchange>;
}

export interface LeadIn {
  drafts: Draft[];
  /** By channel, the bytes that it takes of the host's window. */
  sent: Map<string, number>;
}

export function leadIn(past: Past, client: AhpClient | undefined, channels: ReadonlySet<string>, t: number): LeadIn {
  const drafts: Draft[] = past.open ? [{ ...past.open, t }] : [];
  const sent = new Map<string, number>();
  const say = (dir: Direction, line: string): unknown => drafts.push({ t, conn: past.conn, dir, line });
  const exchange = ([{ id, method, params }, { json }]: Exchange, asked?: JsonObject, answered?: JsonObject): void => {
    say('c2s', requestLine(id, method, { ...params, ...asked }));
    say('s2c', responseLine(id, answered ? { ...objectOf(json.result), ...answered } : json.result));
  };
  const held = [...(client?.subscriptions.values() ?? [])].filter(
    ({ channel, status, confirmed }) => channels.has(channel) && confirmed && isHeld(status),
  );

  const initial = held.filter(({ channel }) => !past.subscribed.has(channel));
  if (client && past.initialize) {
    const asked = initial.length > 0 ? initial.map(({ channel }) => channel) : undefined;
    const answered = { serverSeq: client.highestSeq, snapshots: initial.map(snapshotOf) };
    exchange(past.initialize, { initialSubscriptions: asked }, answered);
  } else if (past.reconnect) {
    const { id, method, params } = past.reconnect;
    say('c2s', requestLine(id, method, { ...params, subscriptions: initial.map(({ channel }) => channel) }));
    say('s2c', responseLine(id, { type: 'snapshot', snapshots: initial.map(snapshotOf) }));
  }
  for (const creation of past.created) exchange(creation);

  for (const subscription of held) {
    const { channel } = subscription;
    const subscribed = past.subscribed.get(channel);
    if (!subscribed) continue;
    const snapshot = snapshotOf(subscription);
    const limits = limitsOf(objectOf(subscribed[1].result.flowControl).clientReceive);
    exchange(subscribed, undefined, limits ? undefined : { snapshot });
    if (!limits) continue;
    for (const line of framesOf(notificationLine('channel/snapshot', { channel, snapshot }), channel, limits)) {
      sent.set(channel, (sent.get(channel) ?? 0) + windowCost(line.length));
      say('s2c', line);
      // It leaves the whole window to the recorded frames that follow.
      say('c2s', notificationLine('channel/credit', { channel, consumedBytes: sent.get(channel) }));
    }
  }

  const doubt = held.find(({ uncertain }) => uncertain)?.uncertain;
  if (doubt) drafts.push({ t, conn: past.conn, event: 'hole', reason: `before the cut, ${doubt.reason}` });
  if (past.close) drafts.push({ ...past.close, t });
  return { drafts, sent };
}

function snapshotOf({ channel, confirmed, lastSeq }: Subscription): JsonObject {
  return { resource: channel, state: confirmed, fromSeq: lastSeq };
}

/** Each frame is credited at once, so it has the whole window to itself. */
function framesOf(text: string, channel: string, { windowBytes, frameBytes }: WindowLimits): string[] {
  const frames: string[] = [];
  const limits = { windowBytes: Infinity, frameBytes: Math.min(windowBytes, frameBytes) };
  new WindowSender(channel, limits, (frame) => frames.push(frame)).send(text, undefined);
  return frames;
}
