// Answers the live host's requests from the recording. Nothing is read, written or run.
import type { IdMap } from '../../core/ids.js';
import type { ClientModel } from '../../core/parts/client-model.js';
import type { MessageStep } from '../../core/step.js';
import { pause, type Pace } from '../player.js';
import type { RecordedClient } from '../recorded.js';
import type { ClientPlan, Exchange } from './plan.js';

interface Owed {
  live: MessageStep;
  exchange: Exchange | undefined;
  isSame: boolean;
  /** The answer waits until our actions have got past this recorded entry. */
  after: number;
  dueAt: number;
}

export class Answerer {
  readonly #used = new Set<Exchange>();
  #owed: Owed[] = [];

  constructor(
    private readonly plan: ClientPlan,
    private readonly ids: IdMap,
    private readonly model: ClientModel,
    private readonly pace: Pace,
  ) {}

  /** `[from, to]` is the stretch of the recording that we are in: from the turn's start to our next action. */
  hear(live: MessageStep, client: RecordedClient | undefined, [from, to]: [number, number], now: number): void {
    const alike = this.plan.exchanges.filter(
      ({ request }) =>
        request.message.method === live.message.method && this.plan.host.clientOf.get(request.entry.conn) === client,
    );
    const isHere = (exchange: Exchange): boolean => {
      const { n } = exchange.request.entry;
      return n > from && n < to && !this.#used.has(exchange);
    };
    const same = alike.filter(({ request }) => this.model.asksTheSame(request, live));
    // A recorded request for something else still tells us when to answer: before a cancel, or after it.
    const timing = same.find(isHere) ?? (same.length === 0 ? alike.find(isHere) : undefined);
    const exchange =
      timing ?? same.find((other) => other.answer && !this.#used.has(other)) ?? same.findLast(({ answer }) => answer);
    if (exchange) this.#used.add(exchange);
    const answered = timing?.answer?.entry;
    // The recorded client left it open, and so do we.
    if (timing && !answered) return;
    const dueAt = now + (answered ? pause(this.pace, answered.t - timing.request.entry.t) : 0);
    this.#owed.push({ live, exchange, isSame: same.includes(exchange!), after: answered?.n ?? 0, dueAt });
  }

  /** The answers that are due now that our next action is entry `next`. If that is due, they skip their pauses. */
  take(next: number, now: number, isActionDue: boolean): { conn: number; text: string; n: number | undefined }[] {
    const due = this.#owed.filter(({ after, dueAt }) => after < next && (isActionDue || dueAt <= now));
    this.#owed = this.#owed.filter((owed) => !due.includes(owed));
    return due.map(({ live, exchange, isSame }) => {
      const recorded = exchange?.answer && {
        request: exchange.request,
        text: this.ids.text(exchange.answer.text),
        isSame,
      };
      return { conn: live.entry.conn, text: this.model.answer(live, recorded), n: exchange?.answer?.entry.n };
    });
  }

  nextDue(next: number): number {
    return Math.min(...this.#owed.filter(({ after }) => after < next).map(({ dueAt }) => dueAt));
  }
}
