// A fake AHP host. It plays the recording into a state, so that it can also answer what the recording does not have.
import { isDeepStrictEqual } from 'node:util';
import { arrayOf, numberOf, objectOf, objectsOf, stringOf, stringsOf, type JsonObject } from '../../../support/json.js';
import { obtain } from '../../../support/maps.js';
import { errorLine, isResponse, notificationLine, parseFrame, responseLine, withId } from '../../jsonrpc/message.js';
import type { Message, Request, Response } from '../../jsonrpc/message.js';
import type { Step } from '../../protocol.js';
import type { HostModel, HostStage, Played, Spoken } from '../../replay.js';
import { canonical, envelopeOf, NOT_FOUND, ROOT, type Envelope } from '../frames.js';
import { FIRST_INJECTED_CLIENT_SEQ } from '../meddler.js';
import { adoptAnswer, answerInitialize, answerReconnect, answerSubscribe, wishesOf, type Asking } from './answers.js';
import { chunkIn, isUiDispatch, snapshotsIn } from './frames.js';
import { Lane } from './lane.js';
import { Peer } from './peer.js';
import { renumber, type Renumbering } from './renumber.js';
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

export class AhpHost implements HostModel {
  readonly #lanes = new Map<number, Lane>();
  readonly #peers = new Map<number, Peer>();
  readonly #clients = new Map<unknown, Client>();
  readonly #sequence = new Sequence();
  readonly #sessions = new SessionList();
  readonly #renumbering: Renumbering;
  #hasHeldBack = false;

  constructor(private readonly stage: HostStage) {
    const onHeldBack = (): void => {
      if (!this.#hasHeldBack)
        stage.tell('held back a tool call that the editor would run; --allow-side-effects sends it');
      this.#hasHeldBack = true;
    };
    this.#renumbering = {
      sequence: this.#sequence,
      // An echo of something that the live client never sent must confirm nothing that it did send.
      clientSeq: (clientId, recorded) => {
        const client = this.#clients.get(clientId);
        return client && recorded < FIRST_INJECTED_CLIENT_SEQ ? (client.clientSeqs.get(recorded) ?? 0) : undefined;
      },
      onHeldBack: stage.allowSideEffects ? undefined : onHeldBack,
    };
  }

  hear({ entry, facts, message }: Step): boolean {
    if (!message || !entry.dir) return false;
    const peer = this.#peer(entry.conn);
    if (message.kind === 'notification') peer.account(facts.channel ?? '', message, entry.line.length);
    if (message.kind !== 'request') return message.method === 'channel/credit';
    const client = this.#clients.get(facts.client);
    if (message.method === 'initialize' && client) client.isForgotten = false;
    if (message.method === 'ping') peer.transmit(responseLine(message.id, null));
    else if (message.method === 'reconnect' && client?.isForgotten) this.#disown(peer, message);
    else return false;
    return true;
  }

  matched({ step: { facts } }: Spoken, recorded: Message): void {
    const client = this.#client(facts.client);
    const clientSeq = numberOf(recorded.params.clientSeq);
    if (clientSeq === undefined || !facts.clientSeq) return;
    client.clientSeqs.set(clientSeq, facts.clientSeq);
    client.dispatches.set(facts.clientSeq, false);
  }

  improvise(live: Spoken, laneNumber: number | undefined, isRecorded: boolean): boolean {
    const { step, message } = live;
    const own = laneNumber === undefined ? undefined : this.#lane(laneNumber);
    if (message.method === 'dispatchAction') return this.#improviseDispatch(live, own, isRecorded);
    if (message.kind !== 'request') return false;

    const asking = this.#asking(step.entry.conn, message, own);
    const channel = step.facts.channel ?? '';
    switch (message.method) {
      case 'initialize':
        this.#client(step.facts.client);
        answerInitialize(asking, own?.welcome ?? [...this.#lanes.values()].find(({ welcome }) => welcome)?.welcome);
        return true;
      case 'reconnect':
        if (this.#clients.has(step.facts.client)) answerReconnect(asking, own, this.stage.reconnect);
        else this.#disown(asking.peer, message);
        return true;
      case 'subscribe':
        // Another client's view would not join up with the frames that the recording has for this one.
        if (isRecorded ? !own?.has(channel) : !asking.laneWith(channel)) return false;
        answerSubscribe(asking);
        return true;
      case 'listSessions':
        asking.peer.transmit(responseLine(message.id, { items: this.#sessions.items(this.#lanes.values()) }));
        return true;
      default:
        return false;
    }
  }

  refuse({ step, message }: Spoken, _lane: number | undefined, reason: string): void {
    if (message.method === 'dispatchAction') this.#reject(step, message.params, reason);
  }

  play(played: Played): void {
    const lane = this.#lane(played.lane);
    const { step } = played;
    const own = played.conn === undefined ? undefined : this.#peer(played.conn);
    if (this.#playChunk(played, lane, own)) return;
    if (step.request?.message.method === 'initialize' && lane.welcome && isResponse(played.message)) {
      if ((numberOf(played.message.result.serverSeq) ?? Infinity) < this.#sequence.current) this.#sequence.rewind();
    }
    const { text, message } = this.#inLiveNumbers(played.text);
    this.#sessions.see(message, played.recordedRequest);

    if (isResponse(message)) this.#playResponse({ ...played, text }, message, lane);
    else if (message.method === 'channel/snapshot') this.#playSnapshot(lane, message, text, step.entry.n);
    else if (message.method === 'action') this.#playAction(played, lane, message, text, own);
    else if (message.method !== 'channel/credit')
      this.#broadcast(lane, canonical(stringOf(message.params.channel) ?? ROOT), text, step.entry.n, own);

    for (const peer of this.#peers.values())
      if (peer.deferred.length > 0) peer.deferred = peer.deferred.filter((attempt) => !attempt());
  }

  backlog(conn: number): number {
    return this.#peers.get(conn)?.backlog ?? 0;
  }

  closed(conn: number): void {
    this.#peers.delete(conn);
  }

  restart(): void {
    this.#sequence.restart();
    for (const client of this.#clients.values()) client.isForgotten = true;
    for (const lane of this.#lanes.values()) lane.forgetHistory();
  }

  /** The short way for the frames that a long recording is made of. */
  #playChunk({ step: { entry, facts }, message, text, channel }: Played, lane: Lane, own: Peer | undefined): boolean {
    const chunk = chunkIn(message);
    if (!chunk || channel === undefined || facts.serverSeq === undefined) return false;
    this.#sequence.reach(facts.serverSeq);
    const live = renumber(text, [], this.#renumbering);
    lane.takeChunk(channel, this.#sequence.live(facts.serverSeq), chunk, live);
    this.#broadcast(lane, channel, live, entry.n, own);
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
      this.#sequence.reach(numberOf(serverSeq) ?? 0);
      if (origin) origins.push(objectOf(origin).clientId);
    }
    if (message.method !== 'action') for (const { fromSeq } of snapshotsIn(message)) this.#sequence.reach(fromSeq);
    const live = renumber(text, origins, this.#renumbering);
    return { text: live, message: live === text ? message : (parseFrame(live) as Message) };
  }

  #playAction({ step, isLate }: Played, lane: Lane, message: Message, text: string, own: Peer | undefined): void {
    const envelope = envelopeOf(message.params);
    if (!envelope) own?.transmit(text, step.entry.n);
    else if (isLate && envelope.serverSeq <= lane.lastSeqOf(envelope.channel)) this.#makeUp([lane], envelope.json);
    else this.#publish(lane, envelope, text, step.entry.n, own);
  }

  #playSnapshot(lane: Lane, message: Message, text: string, n: number): void {
    for (const snapshot of snapshotsIn(message)) {
      const wasAskedFor = lane.awaited.has(snapshot.channel);
      lane.takeSnapshot(snapshot);
      for (const peer of this.#peers.values()) {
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
    const peer = this.#peer(conn);
    if (!liveRequest) return peer.transmit(text, step.entry.n);

    const asking = { ...this.#asking(conn, liveRequest, lane), n: step.entry.n };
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
      if (envelope) this.#publish(lane, envelope, notificationLine('action', envelope.json), n);
    }
  }

  #asksAlike(recorded: Message, live: Request): boolean {
    const lastSeen = numberOf(recorded.params.lastSeenServerSeq);
    const isAsFar = lastSeen === undefined || this.#sequence.live(lastSeen) === live.params.lastSeenServerSeq;
    return isAsFar && isDeepStrictEqual(wishesOf(recorded), wishesOf(live));
  }

  #improviseDispatch({ step, message: { params } }: Spoken, own: Lane | undefined, isRecorded: boolean): boolean {
    const { entry, facts } = step;
    const { channel = '', clientSeq = 0, type, turn } = facts;
    const { dispatches } = this.#client(facts.client);
    const isInjected = entry.dir && entry.injected && clientSeq >= FIRST_INJECTED_CLIENT_SEQ;
    if (dispatches.has(clientSeq)) {
      // A second echo would be applied twice. A rejection settles the dispatch and changes no state.
      if (dispatches.get(clientSeq)) this.#reject(step, params, 'agent-tape: this dispatch was applied already');
      return true;
    }
    // The root has no pending actions, so nobody waits for an echo there.
    if (channel === ROOT && isUiDispatch(params)) return true;
    if (!isInjected && (!isUiDispatch(params) || isRecorded)) return false;

    const lanes = [...this.#lanes.values()].filter((lane) => lane === own || lane.has(channel));
    const running = stringOf(objectOf(own?.stateOf(channel)?.activeTurn).id);
    if (isInjected) this.stage.abandonTurn(entry.conn, channel);
    if (isInjected && type === 'chat/turnStarted' && running)
      this.#makeUp(lanes, { channel, action: { type: 'chat/turnCancelled', turnId: running, duration: 0 } });
    if (clientSeq > 0) dispatches.set(clientSeq, true);
    this.#makeUp(lanes, { channel, action: params.action, origin: { clientId: facts.client, clientSeq } });
    if (isInjected && type === 'chat/turnStarted')
      this.#makeUp(lanes, { channel, action: { type: 'chat/turnComplete', turnId: turn, duration: 0 } });
    return true;
  }

  #makeUp(lanes: readonly Lane[], envelope: JsonObject): void {
    const json = { ...envelope, serverSeq: this.#sequence.next() };
    for (const lane of lanes) this.#publish(lane, envelopeOf(json)!, notificationLine('action', json));
  }

  #reject({ entry, facts }: Step, { channel, action, clientSeq }: JsonObject, rejectionReason: string): void {
    const peer = this.#peer(entry.conn);
    const origin = { clientId: facts.client, clientSeq };
    const text = notificationLine('action', {
      channel,
      action,
      serverSeq: this.#sequence.next(),
      origin,
      rejectionReason,
    });
    const feed = peer.feeds.get(facts.channel ?? '');
    if (feed) peer.deliver(feed, text);
    else peer.transmit(text);
  }

  #publish(lane: Lane, envelope: Envelope, text: string, n?: number, own?: Peer): void {
    const { channel, origin } = envelope;
    const dispatches = origin && this.#clients.get(origin.clientId)?.dispatches;
    if (dispatches?.has(origin!.clientSeq)) dispatches.set(origin!.clientSeq, true);
    lane.takeEnvelope(envelope, text);
    this.#broadcast(lane, channel, text, n, own);
  }

  /** To the channel's subscribers. What the recorded client got without a subscription, its live one gets too. */
  #broadcast(lane: Lane, channel: string, text: string, n: number | undefined, own: Peer | undefined): void {
    for (const peer of this.#peers.values()) {
      const feed = peer.feeds.get(channel);
      if (feed?.lane === lane && !feed.needsSnapshot) peer.deliver(feed, text, n);
      else if (!feed && peer === own && !lane.has(channel)) peer.transmit(text, n);
    }
  }

  #disown(peer: Peer, { id }: Request): void {
    peer.transmit(errorLine(id, NOT_FOUND, 'agent-tape: this host does not know the client'));
  }

  #asking(conn: number, request: Request, own: Lane | undefined): Asking {
    const laneWith = (channel: string): Lane | undefined =>
      [own, ...this.#lanes.values()].find((lane) => lane && (lane.has(channel) || lane.awaited.has(channel)));
    return { peer: this.#peer(conn), request, laneWith, isYetToCome: this.stage.isYetToCome, sequence: this.#sequence };
  }

  #lane(number: number): Lane {
    return obtain(this.#lanes, number, () => new Lane());
  }

  #peer(conn: number): Peer {
    return obtain(this.#peers, conn, () => new Peer((text, n) => this.stage.send(conn, text, n)));
  }

  #client(id: string | undefined): Client {
    return obtain(this.#clients, id, () => ({ clientSeqs: new Map(), dispatches: new Map(), isForgotten: false }));
  }
}
