import type { JsonObject } from '../../support/json.js';
import { isResponse, notificationLine, requestLine } from '../../core/message.js';
import { answersInjectedRequest, type Meddler } from '../../core/parts/faults.js';
import type { Step } from '../../core/protocol.js';
import { roleOf } from './describe.js';

interface Running {
  conn: number;
  params: JsonObject;
  facts: Step['facts'];
}

export class AcpMeddler implements Meddler {
  #running: Running[] = [];
  #prompts = 0;

  see({ entry, facts, message, request }: Step): void {
    const role = message && roleOf(message, facts.method);
    if (role === 'turn-start') this.#running.push({ conn: entry.conn, params: message!.params, facts });
    if (role !== 'turn-end') return;
    this.#running = this.#running.filter((turn) =>
      isResponse(message!) ? turn.facts !== request?.facts : turn.facts.channel !== facts.channel,
    );
  }

  cancel(at: Step): string | undefined {
    const turn = this.#runningAt(at);
    return turn && notificationLine('session/cancel', { sessionId: turn.params.sessionId });
  }

  preempt(at: Step, text: string | undefined): string | undefined {
    const turn = this.#runningAt(at);
    if (!turn) return undefined;
    const prompt = text === undefined ? turn.params.prompt : [{ type: 'text', text }];
    return requestLine(`agent-tape-${++this.#prompts}`, 'session/prompt', { sessionId: turn.params.sessionId, prompt });
  }

  answersUs(step: Step): boolean {
    return answersInjectedRequest(step);
  }

  #runningAt({ entry, facts }: Step): Running | undefined {
    return this.#running.findLast(
      (turn) => turn.conn === entry.conn && turn.facts.channel === (facts.channel ?? turn.facts.channel),
    );
  }
}
