// A fake AHP host. The recording is played into a state, from which it answers what the recording does not have.
import { numberOf, objectOf, stringOf } from '../../../support/json.js';
import { errorLine, responseLine, type Message, type Request } from '../../../core/message.js';
import type { Step } from '../../../core/protocol.js';
import type { HostModel, HostStage, Played, Spoken } from '../../../core/parts/replay.js';
import { NOT_FOUND, ROOT } from '../frames.js';
import { FIRST_INJECTED_CLIENT_SEQ } from '../faults.js';
import { answerInitialize, answerReconnect, answerSubscribe } from './answers.js';
import { isUiDispatch } from './frames.js';
import type { Lane } from './played-state.js';
import type { Peer } from './subscriber.js';
import { Playback } from './playback.js';
import { World } from './host-state.js';

export class AhpHost implements HostModel {
  readonly #world: World;
  readonly #playback: Playback;

  constructor(private readonly stage: HostStage) {
    this.#world = new World(stage);
    this.#playback = new Playback(this.#world, stage);
  }

  hear({ entry, facts, message }: Step): boolean {
    if (!message || !entry.dir) return false;
    const peer = this.#world.peer(entry.conn);
    if (message.kind === 'notification') peer.account(facts.channel ?? '', message, entry.line.length);
    if (message.kind !== 'request') return message.method === 'channel/credit';
    const client = this.#world.clients.get(facts.client);
    if (message.method === 'initialize' && client) client.isForgotten = false;
    if (message.method === 'ping') peer.transmit(responseLine(message.id, null));
    else if (message.method === 'reconnect' && client?.isForgotten) this.#disown(peer, message);
    else return false;
    return true;
  }

  matched({ step: { facts } }: Spoken, recorded: Message): void {
    const client = this.#world.client(facts.client);
    const clientSeq = numberOf(recorded.params.clientSeq);
    if (clientSeq === undefined || !facts.clientSeq) return;
    client.clientSeqs.set(clientSeq, facts.clientSeq);
    client.dispatches.set(facts.clientSeq, false);
  }

  improvise(live: Spoken, laneNumber: number | undefined, isRecorded: boolean): boolean {
    const { step, message } = live;
    const own = laneNumber === undefined ? undefined : this.#world.lane(laneNumber);
    if (message.method === 'dispatchAction') return this.#improviseDispatch(live, own, isRecorded);
    if (message.kind !== 'request') return false;

    const asking = this.#world.asking(step.entry.conn, message, own);
    const channel = step.facts.channel ?? '';
    switch (message.method) {
      case 'initialize':
        this.#world.client(step.facts.client);
        answerInitialize(
          asking,
          own?.welcome ?? [...this.#world.lanes.values()].find(({ welcome }) => welcome)?.welcome,
        );
        return true;
      case 'reconnect':
        if (this.#world.clients.has(step.facts.client)) answerReconnect(asking, own, this.stage.reconnect);
        else this.#disown(asking.peer, message);
        return true;
      case 'subscribe':
        // Another client's view would not join up with the frames that the recording has for this one.
        if (isRecorded ? !own?.has(channel) : !asking.laneWith(channel)) return false;
        answerSubscribe(asking);
        return true;
      case 'listSessions':
        asking.peer.transmit(
          responseLine(message.id, { items: this.#world.sessions.items(this.#world.lanes.values()) }),
        );
        return true;
      default:
        return false;
    }
  }

  refuse({ step, message }: Spoken, reason: string): void {
    if (message.method === 'dispatchAction') this.#world.reject(step, message.params, reason);
  }

  play(played: Played): void {
    this.#playback.play(played);
  }

  backlog(conn: number): number {
    return this.#world.peers.get(conn)?.backlog ?? 0;
  }

  closed(conn: number): void {
    this.#world.peers.delete(conn);
  }

  restart(): void {
    this.#world.sequence.restart();
    for (const client of this.#world.clients.values()) client.isForgotten = true;
    for (const lane of this.#world.lanes.values()) lane.forgetHistory();
  }

  #improviseDispatch({ step, message: { params } }: Spoken, own: Lane | undefined, isRecorded: boolean): boolean {
    const { entry, facts } = step;
    const { channel = '', clientSeq = 0, type, turn } = facts;
    const { dispatches } = this.#world.client(facts.client);
    const isInjected = entry.dir && entry.injected && clientSeq >= FIRST_INJECTED_CLIENT_SEQ;
    if (dispatches.has(clientSeq)) {
      // A second echo would be applied twice. A rejection settles the dispatch and changes no state.
      if (dispatches.get(clientSeq)) this.#world.reject(step, params, 'agent-tape: this dispatch was applied already');
      return true;
    }
    // The root has no pending actions, so nobody waits for an echo there.
    if (channel === ROOT && isUiDispatch(params)) return true;
    if (!isInjected && (!isUiDispatch(params) || isRecorded)) return false;

    const lanes = [...this.#world.lanes.values()].filter((lane) => lane === own || lane.has(channel));
    const running = stringOf(objectOf(own?.stateOf(channel)?.activeTurn).id);
    if (isInjected) this.stage.abandonTurn(entry.conn, channel);
    if (isInjected && type === 'chat/turnStarted' && running)
      this.#world.makeUp(lanes, { channel, action: { type: 'chat/turnCancelled', turnId: running, duration: 0 } });
    if (clientSeq > 0) dispatches.set(clientSeq, true);
    this.#world.makeUp(lanes, { channel, action: params.action, origin: { clientId: facts.client, clientSeq } });
    if (isInjected && type === 'chat/turnStarted')
      this.#world.makeUp(lanes, { channel, action: { type: 'chat/turnComplete', turnId: turn, duration: 0 } });
    return true;
  }

  #disown(peer: Peer, { id }: Request): void {
    peer.transmit(errorLine(id, NOT_FOUND, 'agent-tape: this host does not know the client'));
  }
}
