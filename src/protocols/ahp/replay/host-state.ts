// What the fake AHP host knows: its lanes, its live clients, and how an envelope reaches them.
import type { JsonObject } from '../../../support/json.js';
import { obtain } from '../../../support/maps.js';
import { notificationLine, type Request } from '../../../core/message.js';
import type { Step } from '../../../core/protocol.js';
import type { HostStage } from '../../../core/parts/replay.js';
import { envelopeOf, type Envelope } from '../frames.js';
import type { Asking } from './answers.js';
import { Lane } from './played-state.js';
import { Peer } from './subscriber.js';
import { Sequence } from './sequence.js';
import { SessionList } from './sessions.js';

/** A live client, across its connections. */
interface Client {
  /** Live `clientSeq` by recorded. */
  clientSeqs: Map<number, number>;
  /** By live `clientSeq`: whether the dispatch has had its echo. */
  dispatches: Map<number, boolean>;
  isForgotten: boolean;
}

export class World {
  readonly lanes = new Map<number, Lane>();
  readonly peers = new Map<number, Peer>();
  readonly clients = new Map<unknown, Client>();
  readonly sequence = new Sequence();
  readonly sessions = new SessionList();

  constructor(private readonly stage: HostStage) {}

  makeUp(lanes: readonly Lane[], envelope: JsonObject): void {
    const json = { ...envelope, serverSeq: this.sequence.next() };
    for (const lane of lanes) this.publish(lane, envelopeOf(json)!, notificationLine('action', json));
  }

  reject({ entry, facts }: Step, { channel, action, clientSeq }: JsonObject, rejectionReason: string): void {
    const peer = this.peer(entry.conn);
    const origin = { clientId: facts.client, clientSeq };
    const text = notificationLine('action', {
      channel,
      action,
      serverSeq: this.sequence.next(),
      origin,
      rejectionReason,
    });
    const feed = peer.feeds.get(facts.channel ?? '');
    if (feed) peer.deliver(feed, text);
    else peer.transmit(text);
  }

  publish(lane: Lane, envelope: Envelope, text: string, n?: number, own?: Peer): void {
    const { channel, origin } = envelope;
    const dispatches = origin && this.clients.get(origin.clientId)?.dispatches;
    if (dispatches?.has(origin!.clientSeq)) dispatches.set(origin!.clientSeq, true);
    lane.takeEnvelope(envelope, text);
    this.broadcast(lane, channel, text, n, own);
  }

  /** To the channel's subscribers. What the recorded client got without a subscription, its live one gets too. */
  broadcast(lane: Lane, channel: string, text: string, n: number | undefined, own: Peer | undefined): void {
    for (const peer of this.peers.values()) {
      const feed = peer.feeds.get(channel);
      if (feed?.lane === lane && !feed.needsSnapshot) peer.deliver(feed, text, n);
      else if (!feed && peer === own && !lane.has(channel)) peer.transmit(text, n);
    }
  }

  asking(conn: number, request: Request, own: Lane | undefined): Asking {
    const laneWith = (channel: string): Lane | undefined =>
      [own, ...this.lanes.values()].find((lane) => lane && (lane.has(channel) || lane.awaited.has(channel)));
    return { peer: this.peer(conn), request, laneWith, isYetToCome: this.stage.isYetToCome, sequence: this.sequence };
  }

  lane(number: number): Lane {
    return obtain(this.lanes, number, () => new Lane());
  }

  peer(conn: number): Peer {
    return obtain(this.peers, conn, () => new Peer((text, n) => this.stage.send(conn, text, n)));
  }

  client(id: string | undefined): Client {
    return obtain(this.clients, id, () => ({ clientSeqs: new Map(), dispatches: new Map(), isForgotten: false }));
  }
}
