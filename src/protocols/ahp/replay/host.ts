// A fake AHP host. The recording is played into a state, from which it answers what the recording does not have.
import { errorLine, responseLine, type Message, type Request } from '../../../core/message.js';
import type { DueFrame, HostContext, HostModel } from '../../../core/parts/host-model.js';
import type { MessageStep, Step } from '../../../core/step.js';
import { numberOf, objectOf, stringOf } from '../../../support/json.js';
import { FIRST_INJECTED_CLIENT_SEQ } from '../faults.js';
import { NOT_FOUND, ROOT } from '../frames.js';
import { answerInitialize, answerReconnect, answerSubscribe } from './answers.js';
import { HostState } from './host-state.js';
import { Playback } from './playback.js';
import type { PlayedState } from './played-state.js';
import type { Subscriber } from './subscriber.js';

export class AhpHost implements HostModel {
  readonly #state: HostState;
  readonly #playback: Playback;

  constructor(private readonly context: HostContext) {
    this.#state = new HostState(context);
    this.#playback = new Playback(this.#state, context);
  }

  hear({ entry, facts, piece, message: whole }: Step): boolean {
    const message = piece ?? whole;
    if (!message || !entry.dir) return false;
    const subscriber = this.#state.subscriber(entry.conn);
    if (message.kind === 'notification') subscriber.account(facts.channel ?? '', message, entry.line.length);
    if (message.kind !== 'request') return message.method === 'channel/credit';
    const client = this.#state.clients.get(facts.client);
    if (message.method === 'initialize' && client) client.isForgotten = false;
    if (message.method === 'ping') subscriber.transmit(responseLine(message.id, null));
    else if (message.method === 'reconnect' && client?.isForgotten) this.#refuseUnknown(subscriber, message);
    else return false;
    return true;
  }

  matched({ facts }: MessageStep, recorded: Message): void {
    const client = this.#state.client(facts.client);
    const clientSeq = numberOf(recorded.params.clientSeq);
    if (clientSeq === undefined || !facts.clientSeq) return;
    client.clientSeqs.set(clientSeq, facts.clientSeq);
    client.dispatches.set(facts.clientSeq, false);
  }

  answerFromState(step: MessageStep, clientNumber: number | undefined, isRecorded: boolean): boolean {
    const { message } = step;
    const own = clientNumber === undefined ? undefined : this.#state.played(clientNumber);
    if (message.method === 'dispatchAction') return this.#answerDispatch(step, own, isRecorded);
    if (message.kind !== 'request') return false;

    const question = this.#state.question(step.entry.conn, message, own);
    const channel = step.facts.channel ?? '';
    switch (message.method) {
      case 'initialize':
        this.#state.client(step.facts.client);
        answerInitialize(
          question,
          own?.initializeResult ??
            [...this.#state.playedStates.values()].find(({ initializeResult }) => initializeResult)?.initializeResult,
        );
        return true;
      case 'reconnect':
        if (this.#state.clients.has(step.facts.client)) answerReconnect(question, own, this.context.reconnect);
        else this.#refuseUnknown(question.subscriber, message);
        return true;
      case 'subscribe':
        // Another client's view would not join up with the frames that the recording has for this one.
        if (isRecorded ? !own?.has(channel) : !question.playedWith(channel)) return false;
        answerSubscribe(question);
        return true;
      case 'listSessions':
        question.subscriber.transmit(
          responseLine(message.id, { items: this.#state.sessions.items(this.#state.playedStates.values()) }),
        );
        return true;
      default:
        return false;
    }
  }

  refuse(step: MessageStep, reason: string): void {
    if (step.message.method === 'dispatchAction') this.#state.reject(step, step.message.params, reason);
  }

  play(frame: DueFrame): void {
    this.#playback.play(frame);
  }

  backlog(conn: number): number {
    return this.#state.subscribers.get(conn)?.backlog ?? 0;
  }

  closed(conn: number): void {
    this.#state.subscribers.delete(conn);
  }

  restart(): void {
    this.#state.sequence.restart();
    for (const client of this.#state.clients.values()) client.isForgotten = true;
    for (const played of this.#state.playedStates.values()) played.forgetHistory();
  }

  #answerDispatch(step: MessageStep, own: PlayedState | undefined, isRecorded: boolean): boolean {
    const { entry, facts, role } = step;
    const { params } = step.message;
    const { channel = '', clientSeq = 0, type, turn } = facts;
    const { dispatches } = this.#state.client(facts.client);
    const isInjected = entry.dir && entry.injected && clientSeq >= FIRST_INJECTED_CLIENT_SEQ;
    if (dispatches.has(clientSeq)) {
      // A second echo would be applied twice. A rejection settles the dispatch and changes no state.
      if (dispatches.get(clientSeq)) this.#state.reject(step, params, 'agent-tape: this dispatch was applied already');
      return true;
    }
    // The root has no pending actions, so nobody waits for an echo there.
    if (channel === ROOT && role === 'housekeeping') return true;
    if (!isInjected && (role !== 'housekeeping' || isRecorded)) return false;

    const playedStates = [...this.#state.playedStates.values()].filter(
      (played) => played === own || played.has(channel),
    );
    const running = stringOf(objectOf(own?.stateOf(channel)?.activeTurn).id);
    if (isInjected) this.context.abandonTurn(entry.conn, channel);
    if (isInjected && type === 'chat/turnStarted' && running)
      this.#state.invent(playedStates, {
        channel,
        action: { type: 'chat/turnCancelled', turnId: running, duration: 0 },
      });
    if (clientSeq > 0) dispatches.set(clientSeq, true);
    this.#state.invent(playedStates, { channel, action: params.action, origin: { clientId: facts.client, clientSeq } });
    if (isInjected && type === 'chat/turnStarted')
      this.#state.invent(playedStates, { channel, action: { type: 'chat/turnComplete', turnId: turn, duration: 0 } });
    return true;
  }

  #refuseUnknown(subscriber: Subscriber, { id }: Request): void {
    subscriber.transmit(errorLine(id, NOT_FOUND, 'agent-tape: this host does not know the client'));
  }
}
