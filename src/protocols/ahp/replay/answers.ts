// The fake host's answers to `initialize`, `subscribe` and `reconnect`, made from the state at the current position.
import {
  numberOf,
  objectOf,
  objectsOf,
  parseJson,
  stringOf,
  stringsOf,
  type JsonObject,
} from '../../../support/json.js';
import { notificationLine, responseLine, type Message, type Request } from '../../../core/message.js';
import type { ReconnectStyle } from '../../../core/parts/replay.js';
import { canonical, limitsOf, type WindowLimits } from '../frames.js';
import type { Lane } from './played-state.js';
import type { Peer } from './subscriber.js';
import type { Sequence } from './sequence.js';

const HOST_WINDOW: WindowLimits = { windowBytes: 1024 * 1024, frameBytes: 16 * 1024 * 1024 };

export interface Asking {
  peer: Peer;
  request: Request;
  /** The lane that has, or is about to have, a channel's state: the client's own if it can. */
  laneWith(channel: string): Lane | undefined;
  /** A channel that exists, although no lane has its state yet. */
  isYetToCome(channel: string): boolean;
  sequence: Sequence;
  /** The recorded entry that the answer stands for. */
  n?: number;
}

/** The channels that a request asks for, each with the window that it offers, if it offers one. */
export function wishesOf({ method, params }: Message): Map<string, WindowLimits | undefined> {
  const offerIn = (holder: JsonObject): WindowLimits | undefined => limitsOf(objectOf(holder.flowControl).receive);
  if (method === 'subscribe') return new Map([[canonical(stringOf(params.channel) ?? ''), offerIn(params)]]);
  const offers = new Map(objectsOf(objectOf(params.windows).items).map((item) => [item.channel, offerIn(item)]));
  return new Map(
    stringsOf(params.subscriptions ?? params.initialSubscriptions).map((channel) => [
      canonical(channel),
      offers.get(channel),
    ]),
  );
}

export function answerSubscribe(asking: Asking): void {
  const { peer, request, n } = asking;
  const [channel, offer] = [...wishesOf(request)][0]!;
  if (offer) {
    peer.transmit(responseLine(request.id, { flowControl: flowControl(offer) }), n);
    return openWindow(asking, channel, offer);
  }
  whenKnown(asking, [channel], () =>
    peer.transmit(responseLine(request.id, { snapshot: snapshotsFor(asking, [channel])[0] }), n),
  );
}

export function answerInitialize(asking: Asking, welcome: JsonObject | undefined): void {
  const { peer, request, sequence, n } = asking;
  const channels = [...wishesOf(request).keys()];
  whenKnown(asking, channels, () => {
    const [protocolVersion = '1.0.0'] = stringsOf(request.params.protocolVersions);
    const result = {
      protocolVersion,
      ...welcome,
      serverSeq: sequence.current,
      snapshots: snapshotsFor(asking, channels),
    };
    peer.transmit(responseLine(request.id, result), n);
  });
}

export function answerReconnect(asking: Asking, own: Lane | undefined, style: ReconnectStyle): void {
  const { peer, request, laneWith, n } = asking;
  const wishes = [...wishesOf(request)];
  const missing = wishes
    .filter(([channel]) => !laneWith(channel) && !asking.isYetToCome(channel))
    .map(([channel]) => channel);
  const kept = wishes.filter(([channel]) => laneWith(channel));
  const plain = kept.filter(([, offer]) => !offer).map(([channel]) => channel);
  const windowed = kept.flatMap(([channel, offer]) => (offer && style !== 'resubscribe' ? [{ channel, offer }] : []));

  whenKnown(asking, plain, () => {
    const lane = own ?? laneWith(plain[0] ?? '');
    const canReplay = style !== 'snapshot' && plain.every((channel) => laneWith(channel) === lane);
    const missed = canReplay ? lane?.since(numberOf(request.params.lastSeenServerSeq) ?? 0, new Set(plain)) : undefined;
    const snapshots = snapshotsFor(asking, plain);
    const actions = missed?.map((text) => objectOf(parseJson(text)).params);
    const items = windowed.map(({ channel, offer }) => ({
      channel,
      flowControl: flowControl(offer),
      recovery: 'snapshot',
    }));
    const result = actions ? { type: 'replay', actions, missing } : { type: 'snapshot', snapshots };
    peer.transmit(responseLine(request.id, { ...result, windows: request.params.windows && { items } }), n);
    for (const { channel, offer } of windowed) openWindow(asking, channel, offer);
  });
}

/** Subscribes a peer as a recorded answer says, when that answer is sent as it is. */
export function adoptAnswer({ peer, request }: Asking, lane: Lane, result: JsonObject): void {
  const granted = new Map(objectsOf(objectOf(result.windows).items).map((item) => [item.channel, item.flowControl]));
  for (const channel of wishesOf(request).keys()) {
    if (request.method !== 'subscribe' && !lane.has(channel) && !lane.awaited.has(channel) && result.type !== 'replay')
      continue;
    const { clientReceive, hostReceive } = objectOf(result.flowControl ?? granted.get(channel));
    const [send, receive = HOST_WINDOW] = [limitsOf(clientReceive), limitsOf(hostReceive)];
    peer.subscribe(channel, lane, send && { send, receive }).needsSnapshot = lane.awaited.has(channel);
  }
}

function openWindow(asking: Asking, channel: string, offer: WindowLimits): void {
  const { peer, laneWith } = asking;
  const lane = laneWith(channel)!;
  const feed = peer.subscribe(channel, lane, { send: offer, receive: HOST_WINDOW });
  feed.needsSnapshot = lane.awaited.has(channel);
  if (!feed.needsSnapshot)
    peer.deliver(feed, notificationLine('channel/snapshot', { channel, snapshot: snapshotOf(lane, channel) }));
}

/** Also subscribes the peer to each channel that there is a state for. */
function snapshotsFor(asking: Asking, channels: readonly string[]): object[] {
  return channels.flatMap((channel) => {
    const lane = asking.laneWith(channel);
    if (!lane) return [];
    asking.peer.subscribe(channel, lane);
    return [snapshotOf(lane, channel)];
  });
}

/** `fromSeq` is the channel's own: a lower number than the host's highest may still be on its way. */
function snapshotOf(lane: Lane, channel: string): object {
  return { resource: channel, state: lane.stateOf(channel), fromSeq: lane.lastSeqOf(channel) };
}

function whenKnown({ peer, laneWith }: Asking, channels: readonly string[], answer: () => void): void {
  const attempt = (): boolean => {
    if (channels.some((channel) => laneWith(channel)?.awaited.has(channel))) return false;
    answer();
    return true;
  };
  if (!attempt()) peer.deferred.push(attempt);
}

function flowControl(offer: WindowLimits): object {
  const spelled = ({ windowBytes, frameBytes }: WindowLimits): object => {
    const limit = Math.min(frameBytes, HOST_WINDOW.frameBytes);
    return { windowBytes, maxFrameBytes: limit, maximumFrameBytes: limit };
  };
  return { clientReceive: spelled(offer), hostReceive: spelled(HOST_WINDOW) };
}
