// Plays a recorded AHP frame into the fake host's state, and on to whoever is subscribed.
import { isDeepStrictEqual } from 'node:util';
import { arrayOf, numberOf, objectOf, objectsOf, stringOf, stringsOf } from '../../../support/json.js';
import { isResponse, notificationLine, parseFrame, withId } from '../../../core/message.js';
import type { Message, Request, Response } from '../../../core/message.js';
import type { HostStage, Played } from '../../../core/parts/replay.js';
import { canonical, envelopeOf, ROOT } from '../frames.js';
import { FIRST_INJECTED_CLIENT_SEQ } from '../faults.js';
import { adoptAnswer, answerInitialize, answerReconnect, answerSubscribe, wishesOf } from './answers.js';
import { chunkIn, snapshotsIn } from './frames.js';
import type { Lane } from './played-state.js';
import type { Peer } from './subscriber.js';
import { renumber, type Renumbering } from './renumber.js';
import type { World } from './host-state.js';

export class Playback {
  readonly #renumbering: Renumbering;
  #hasHeldBack = false;

  constructor(
    private readonly world: World,
    private readonly stage: HostStage,
  ) {
    const onHeldBack = (): void => {
      if (!this.#hasHeldBack)
        stage.tell('held back a tool call that the editor would run; --allow-side-effects sends it');
      this.#hasHeldBack = true;
    };
    this.#renumbering = {
      sequence: this.world.sequence,
      // An echo of something that the live client never sent must confirm nothing that it did send.
      clientSeq: (clientId, recorded) => {
        const client = this.world.clients.get(clientId);
        return client && recorded < FIRST_INJECTED_CLIENT_SEQ ? (client.clientSeqs.get(recorded) ?? 0) : undefined;
      },
      onHeldBack: stage.allowSideEffects ? undefined : onHeldBack,
    };
  }

  play(played: Played): void {
    const lane = this.world.lane(played.lane);
    const { step } = played;
    const own = played.conn === undefined ? undefined : this.world.peer(played.conn);
    if (this.#playChunk(played, lane, own)) return;
    if (step.request?.message.method === 'initialize' && lane.welcome && isResponse(played.message)) {
      if ((numberOf(played.message.result.serverSeq) ?? Infinity) < this.world.sequence.current)
        this.world.sequence.rewind();
    }
    const { text, message } = this.#inLiveNumbers(played.text);
    this.world.sessions.see(message, played.recordedRequest);

    if (isResponse(message)) this.#playResponse({ ...played, text }, message, lane);
    else if (message.method === 'channel/snapshot') this.#playSnapshot(lane, message, text, step.entry.n);
    else if (message.method === 'action') this.#playAction(played, lane, message, text, own);
    else if (message.method !== 'channel/credit')
      this.world.broadcast(lane, canonical(stringOf(message.params.channel) ?? ROOT), text, step.entry.n, own);

    for (const peer of this.world.peers.values())
      if (peer.deferred.length > 0) peer.deferred = peer.deferred.filter((attempt) => !attempt());
  }

  /** The short way for the frames that a long recording is made of. */
  #playChunk({ step: { entry, facts }, message, text, channel }: Played, lane: Lane, own: Peer | undefined): boolean {
    const chunk = chunkIn(message);
    if (!chunk || channel === undefined || facts.serverSeq === undefined) return false;
    this.world.sequence.reach(facts.serverSeq);
    const live = renumber(text, [], this.#renumbering);
    lane.takeChunk(channel, this.world.sequence.live(facts.serverSeq), chunk, live);
    this.world.broadcast(lane, channel, live, entry.n, own);
    return true;
  }

  #inLiveNumbers(text: string): { text: string; message: Message } {
    const message = parseFrame(text) as Message;
    const origins: unknown[] = [];
    const envelopes = isResponse(message)
      ? objectsOf(message.result.actions)
      : message.method === 'action'
        ? [message.params]
        : [];
    for (const { serverSeq, origin } of envelopes) {
      this.world.sequence.reach(numberOf(serverSeq) ?? 0);
      if (origin) origins.push(objectOf(origin).clientId);
    }
    if (message.method !== 'action') for (const { fromSeq } of snapshotsIn(message)) this.world.sequence.reach(fromSeq);
    const live = renumber(text, origins, this.#renumbering);
    return { text: live, message: live === text ? message : (parseFrame(live) as Message) };
  }

  #playAction({ step, isLate }: Played, lane: Lane, message: Message, text: string, own: Peer | undefined): void {
    const envelope = envelopeOf(message.params);
    if (!envelope) own?.transmit(text, step.entry.n);
    else if (isLate && envelope.serverSeq <= lane.lastSeqOf(envelope.channel)) this.world.makeUp([lane], envelope.json);
    else this.world.publish(lane, envelope, text, step.entry.n, own);
  }

  #playSnapshot(lane: Lane, message: Message, text: string, n: number): void {
    for (const snapshot of snapshotsIn(message)) {
      const wasAskedFor = lane.awaited.has(snapshot.channel);
      lane.takeSnapshot(snapshot);
      for (const peer of this.world.peers.values()) {
        const feed = peer.feeds.get(snapshot.channel);
        if (feed?.lane !== lane || !feed.window || (wasAskedFor && !feed.needsSnapshot)) continue;
        feed.needsSnapshot = false;
        peer.deliver(feed, text, n);
      }
    }
  }

  #playResponse({ conn, step, text, recordedRequest, liveRequest }: Played, response: Response, lane: Lane): void {
    const method = recordedRequest?.method;
    const subscribes = method === 'initialize' || method === 'subscribe' || method === 'reconnect';
    if (subscribes) this.#learn(lane, recordedRequest!, response, step.entry.n);
    if (conn === undefined || (step.request && !liveRequest)) return;
    const peer = this.world.peer(conn);
    if (!liveRequest) return peer.transmit(text, step.entry.n);

    const asking = { ...this.world.asking(conn, liveRequest, lane), n: step.entry.n };
    const stateless = method === 'subscribe' && !asking.laneWith(canonical(stringOf(liveRequest.params.channel) ?? ''));
    if (!subscribes || stateless || response.kind === 'error' || this.#asksAlike(recordedRequest!, liveRequest)) {
      if (subscribes && response.kind === 'response') adoptAnswer(asking, lane, response.result);
      peer.transmit(withId(text, liveRequest.id), step.entry.n);
    } else if (method === 'initialize') answerInitialize(asking, response.result);
    else if (method === 'subscribe') answerSubscribe(asking);
    else answerReconnect(asking, lane, response.result.type === 'snapshot' ? 'snapshot' : this.stage.reconnect);
  }

  /** Folds a recorded answer into the lane, whatever the live client is going to be told. */
  #learn(lane: Lane, request: Message, response: Response, n: number): void {
    const { result } = response;
    const channel = canonical(stringOf(request.params.channel) ?? '');
    if (response.kind === 'error') return request.method === 'subscribe' ? lane.forget(channel) : undefined;
    if (request.method === 'initialize') {
      lane.forgetAll();
      lane.welcome = result;
    }
    if (result.flowControl) lane.awaited.add(channel);
    for (const item of objectsOf(objectOf(result.windows).items))
      if (item.recovery === 'snapshot') lane.awaited.add(stringOf(item.channel) ?? '');
    for (const lost of stringsOf(result.missing)) lane.forget(canonical(lost));
    for (const snapshot of snapshotsIn(response)) lane.takeSnapshot(snapshot);
    for (const envelope of arrayOf(result.actions).map(envelopeOf)) {
      // A client that has not reconnected gets them live. One that has is not subscribed yet, and gets the answer.
      if (envelope) this.world.publish(lane, envelope, notificationLine('action', envelope.json), n);
    }
  }

  #asksAlike(recorded: Message, live: Request): boolean {
    const lastSeen = numberOf(recorded.params.lastSeenServerSeq);
    const isAsFar = lastSeen === undefined || this.world.sequence.live(lastSeen) === live.params.lastSeenServerSeq;
    return isAsFar && isDeepStrictEqual(wishesOf(recorded), wishesOf(live));
  }
}
