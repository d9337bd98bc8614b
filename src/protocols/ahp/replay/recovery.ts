// What a careful AHP client does after a cut: reconnect, take its channels back, and resend what never arrived.
import { isResponse, notificationLine, requestLine, type Message } from '../../../core/message.js';
import type { Step } from '../../../core/step.js';
import { arrayOf, objectOf, type JsonObject } from '../../../support/json.js';
import { obtain } from '../../../support/maps.js';
import type { AhpFold } from '../fold.js';
import { NOT_FOUND, ROOT } from '../frames.js';
import type { Subscription } from '../subscription.js';

interface Attempt {
  conn: number;
  client: string;
}

const ID_PREFIX = 'recover-';
const isOurs = ({ id }: Message): boolean => String(id).startsWith(ID_PREFIX);

export class Recovery {
  /** Each client's `initialize` params. */
  readonly #initializeParams = new Map<unknown, JsonObject>();
  /** Each client's dispatches that have had no echo, by `clientSeq`. */
  readonly #unconfirmed = new Map<unknown, Map<unknown, JsonObject>>();
  readonly #attempts = new Map<string, Attempt>();
  #requests = 0;

  constructor(
    private readonly fold: AhpFold,
    private readonly send: (conn: number, text: string) => void,
  ) {}

  get isUnderWay(): boolean {
    return this.#attempts.size > 0;
  }

  /** It asks for plain delivery, under which the host replays what was missed. */
  begin(conn: number, client: string): void {
    const attempt = { conn, client };
    this.#attempts.set(client, attempt);
    const subscriptions = this.#held(client)
      .filter(({ confirmed }) => confirmed)
      .map(({ channel }) => channel);
    const lastSeenServerSeq = this.fold.clients.get(client)?.highestSeq ?? 0;
    this.#ask(attempt, 'reconnect', {
      channel: ROOT,
      clientId: client,
      lastSeenServerSeq,
      subscriptions,
      _meta: this.#initializeParams.get(client)?._meta,
    });
  }

  see({ entry, facts, message, connection }: Step): void {
    if (!message) return;
    const unconfirmed = obtain(this.#unconfirmed, facts.client, () => new Map<unknown, JsonObject>());
    if (message.method === 'initialize') this.#initializeParams.set(facts.client, message.params);
    if (message.method === 'dispatchAction' && facts.clientSeq) unconfirmed.set(facts.clientSeq, message.params);
    else if (entry.dir === 's2c') {
      const envelopes = [message.params, ...(facts.inner ?? []).map(({ envelope }) => objectOf(envelope))];
      for (const { clientId, clientSeq } of envelopes.map(({ origin }) => objectOf(origin)))
        if (clientId === facts.client) unconfirmed.delete(clientSeq);
    }

    const attempt = this.#attempts.get(facts.client ?? '');
    if (attempt?.conn !== entry.conn || !isResponse(message) || !isOurs(message)) return;
    if (facts.method === 'reconnect' && message.error.code === NOT_FOUND) {
      this.#ask(attempt, 'initialize', { ...this.#initializeParams.get(attempt.client), initialSubscriptions: [ROOT] });
    } else if (facts.method !== 'subscribe') {
      for (const { channel, status } of this.#held(attempt.client))
        if (status === 'pending') this.#ask(attempt, 'subscribe', { channel });
    }
    if (!connection.requests.all('c2s').some((request) => isOurs(request.message))) this.#finish(attempt, unconfirmed);
  }

  #finish({ conn, client }: Attempt, unconfirmed: Map<unknown, JsonObject>): void {
    this.#attempts.delete(client);
    const states = new Map(this.#held(client).map(({ channel, confirmed }) => [channel as unknown, confirmed]));
    for (const [clientSeq, params] of unconfirmed) {
      const { type, turnId } = objectOf(params.action);
      const { turns, activeTurn } = objectOf(states.get(params.channel));
      const hasEnded = arrayOf(turns).some((turn) => objectOf(turn).id === turnId);
      if (hasEnded || (type === 'chat/turnStarted' && objectOf(activeTurn).id === turnId))
        unconfirmed.delete(clientSeq);
      else this.send(conn, notificationLine('dispatchAction', params));
    }
  }

  #ask(attempt: Attempt, method: string, params: object): void {
    this.send(attempt.conn, requestLine(`${ID_PREFIX}${++this.#requests}`, method, params));
  }

  #held(client: string): Subscription[] {
    const subscriptions = [...(this.fold.clients.get(client)?.subscriptions.values() ?? [])];
    return subscriptions.filter(({ status }) => status === 'live' || status === 'pending');
  }
}
