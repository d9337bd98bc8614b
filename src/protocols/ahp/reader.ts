// Follows one AHP connection: whose it is, and the messages that come in pieces.
import { FRAME_LIMIT_BYTES } from '../../support/limits.js';
import { arrayOf, numberOf, objectOf, stringOf, type JsonObject } from '../../support/json.js';
import { parseFrame, type Message } from '../../core/message.js';
import type { InnerAction, Reader, Step } from '../../core/protocol.js';
import { canonical } from './frames.js';

/** Stands for a message that outgrew the frame limit, until its last piece. */
const TOO_LARGE = Symbol('too large');

export class AhpReader implements Reader {
  client: string | undefined;
  /** By direction and channel. */
  #unfinished = new Map<string, string | typeof TOO_LARGE>();

  read(step: Step, message: Message): void {
    const { facts } = step;
    const { method, params } = message;
    if (typeof params.channel === 'string') facts.channel = canonical(params.channel);

    if (method === 'action' || method === 'dispatchAction') {
      addActionFacts(facts, params);
    } else if (method === 'channel/frame') {
      if (!(step.entry.dir && step.entry.lost && step.entry.dir === 's2c')) this.#addPiece(step, params);
    } else if (method === 'initialize' || method === 'reconnect') {
      this.client = stringOf(params.clientId) ?? this.client;
    } else if (message.kind === 'response' && (facts.method ?? 'reconnect') === 'reconnect') {
      const actions = arrayOf(message.result.actions);
      if (actions.length > 0) facts.inner = actions.map(innerAction);
    }
  }

  fork(): AhpReader {
    const copy = new AhpReader();
    copy.client = this.client;
    copy.#unfinished = new Map(this.#unfinished);
    return copy;
  }

  #addPiece(step: Step, { data, final }: JsonObject): void {
    const key = `${step.entry.dir} ${step.facts.channel}`;
    const before = this.#unfinished.get(key) ?? '';
    const text = before === TOO_LARGE ? before : before + (stringOf(data) ?? '');
    if (text !== TOO_LARGE && text.length > FRAME_LIMIT_BYTES) {
      step.whole = { text: '', message: { kind: 'invalid', reason: 'too large' } };
    }
    if (!final) {
      this.#unfinished.set(key, step.whole ? TOO_LARGE : text);
      return;
    }
    this.#unfinished.delete(key);
    if (text === TOO_LARGE || step.whole) return;

    const message = parseFrame(text);
    step.whole = { text, message };
    if (message.kind !== 'notification') return;
    if (message.method === 'action' || message.method === 'dispatchAction') addActionFacts(step.facts, message.params);
    if (message.method === 'action') step.facts.inner = [innerAction(message.params)];
  }
}

/** The message that a step delivers: the frame's own, or the one that it completes. None for an earlier piece. */
export function deliveredBy({ message, whole }: Step): Message | undefined {
  if (message?.method !== 'channel/frame') return message;
  return whole?.message.kind === 'invalid' ? undefined : whole?.message;
}

function addActionFacts(facts: InnerAction, params: JsonObject): void {
  const action = objectOf(params.action);
  facts.type = stringOf(action.type);
  facts.turn = stringOf(action.turnId);
  facts.serverSeq = numberOf(params.serverSeq);
  facts.clientSeq = numberOf(params.clientSeq) ?? numberOf(objectOf(params.origin).clientSeq);
}

function innerAction(envelope: unknown): InnerAction {
  const inner: InnerAction = { channel: stringOf(objectOf(envelope).channel), envelope };
  addActionFacts(inner, objectOf(envelope));
  return inner;
}
