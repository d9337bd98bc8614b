import { objectOf, objectsOf, stringOf, type JsonObject } from '../../support/json.js';
import { notificationLine, responseLine } from '../../core/message.js';
import { answersInjectedRequest, type Meddler } from '../../core/parts/faults.js';
import type { Step } from '../../core/protocol.js';
import { AhpFold, clientOf } from './fold.js';
import { canonical, envelopeOf, isTurnEnd } from './frames.js';
import { deliveredBy } from './reader.js';

/** Far above any client's own count, so that an echo of ours confirms nothing of theirs. */
export const FIRST_INJECTED_CLIENT_SEQ = 1_000_000_000;

export class AhpMeddler implements Meddler {
  readonly #fold = new AhpFold();
  /** The start of each running turn, by chat. A dispatch counts, so that a fault can land before the echo. */
  readonly #running = new Map<string, JsonObject>();
  #dispatches = 0;

  see(step: Step, isHidden: boolean): void {
    const { channel, type, turn } = step.facts;
    const params = deliveredBy(step)?.params;
    if (!isHidden) this.#fold.apply(step);
    if (channel === undefined || !params) return;
    if (type === 'chat/turnStarted' && !params.rejectionReason) this.#running.set(channel, objectOf(params.action));
    else if ((isTurnEnd(type) || type === 'chat/turnStarted') && this.#running.get(channel)?.turnId === turn)
      this.#running.delete(channel);
  }

  cancel(at: Step): string | undefined {
    return this.#dispatch(at, ({ turnId }) => ({ type: 'chat/turnCancelled', turnId, duration: 0 }));
  }

  preempt(at: Step, text: string | undefined, now: Date): string | undefined {
    return this.#dispatch(at, ({ message }) => ({
      type: 'chat/turnStarted',
      turnId: `agent-tape-${this.#dispatches}`,
      startedAt: now.toISOString(),
      message: text === undefined ? message : { text, origin: { kind: 'user' } },
    }));
  }

  answersUs(step: Step): boolean {
    return (
      answersInjectedRequest(step) || (isOurEcho(step.message?.params) && Boolean(step.message?.params.rejectionReason))
    );
  }

  /** The client must follow the host's state, so it gets our action as if the host had made it. */
  disguise({ entry, message }: Step): string | undefined {
    if (entry.dir !== 's2c' || this.#dispatches === 0 || !message) return undefined;
    const anonymous = (envelope: JsonObject): JsonObject =>
      isOurEcho(envelope) ? { ...envelope, origin: undefined } : envelope;
    if (isOurEcho(message.params)) return notificationLine('action', anonymous(message.params));
    if (message.kind !== 'response' || !objectsOf(message.result.actions).some(isOurEcho)) return undefined;
    const actions = objectsOf(message.result.actions).filter(
      (envelope) => !(isOurEcho(envelope) && envelope.rejectionReason),
    );
    return responseLine(message.id, { ...message.result, actions: actions.map(anonymous) });
  }

  reject(step: Step): string | undefined {
    if (step.message?.method !== 'dispatchAction') return undefined;
    const { channel, clientSeq, action } = step.message.params;
    const clientId = clientOf(step);
    // A number that the client has seen, so that its next reconnect misses nothing.
    const serverSeq = this.#fold.clients.get(clientId)?.highestSeq ?? 0;
    const rejectionReason = 'rejected by an agent-tape fault';
    return notificationLine('action', { channel, action, serverSeq, origin: { clientId, clientSeq }, rejectionReason });
  }

  asSnapshots(step: Step): string | undefined {
    const { message, facts } = step;
    if (facts.method !== 'reconnect' || message?.kind !== 'response' || message.result.type !== 'replay')
      return undefined;
    const { subscriptions, highestSeq: fromSeq } = this.#fold.clients.get(clientOf(step))!;
    const windowed = new Set(
      objectsOf(objectOf(message.result.windows).items).map(({ channel }) => canonical(stringOf(channel) ?? '')),
    );
    const snapshots = [...subscriptions.values()]
      .filter(({ channel, status, confirmed }) => status === 'live' && confirmed && !windowed.has(channel))
      .map(({ channel, confirmed }) => ({ resource: channel, state: confirmed, fromSeq }));
    return responseLine(message.id, { type: 'snapshot', snapshots, windows: message.result.windows });
  }

  #dispatch({ facts }: Step, actionFor: (start: JsonObject) => JsonObject): string | undefined {
    const channel = this.#running.has(facts.channel ?? '') ? facts.channel : [...this.#running.keys()].at(-1);
    if (channel === undefined) return undefined;
    const clientSeq = FIRST_INJECTED_CLIENT_SEQ + ++this.#dispatches;
    return notificationLine('dispatchAction', { channel, clientSeq, action: actionFor(this.#running.get(channel)!) });
  }
}

function isOurEcho(envelope: unknown): boolean {
  return (envelopeOf(envelope)?.origin?.clientSeq ?? 0) >= FIRST_INJECTED_CLIENT_SEQ;
}
