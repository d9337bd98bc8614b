// Judges a driven run by what the recorded host did with the same frames.
import { isSignIn } from '../../protocols/index.js';
import { errorText } from '../../core/message.js';
import type { Step } from '../../core/protocol.js';
import { spokenIn, type Spoken } from '../../core/parts/replay.js';
import { listed } from '../../core/wording.js';
import { roleIn, turnKey, type Part } from './part.js';

/** A shorter one could be in another by chance. */
const SHORTEST_NAME = 8;

interface Attempt {
  recorded: Step;
  live?: Step;
  isAnswered?: boolean;
  isOver?: boolean;
  failure?: string;
}

/** A client's requests and turns, by their recorded entry, and what the host made of each. */
class Attempts {
  readonly all = new Map<number | undefined, Attempt>();
  readonly #byTurn = new Map<string, Attempt>();

  sent(recorded: Step, live: Step | undefined, lane: number | undefined): void {
    const isTurn = roleIn(spokenIn(recorded)) === 'turn-start';
    if (!isTurn && recorded.facts.kind !== 'request') return;
    const attempt = { recorded, live };
    this.all.set(recorded.entry.n, attempt);
    if (isTurn && live) this.#byTurn.set(turnKey(lane, live.facts.channel, live.facts.turn), attempt);
  }

  heard(spoken: Spoken, lane: number | undefined, request: number | undefined): void {
    const { step, message } = spoken;
    const attempt = step.request
      ? this.all.get(request)
      : this.#byTurn.get(turnKey(lane, step.facts.channel, step.facts.turn));
    if (!attempt || attempt.isOver) return;
    attempt.isAnswered = true;
    attempt.isOver = roleIn(spoken) === 'turn-end' || (step.request && step.facts.turn === undefined);
    attempt.failure ??=
      message.kind === 'error' ? errorText(message.error) : step.protocol.replay.turnFailure?.(message);
  }
}

export class Verdict {
  readonly #recorded = new Attempts();
  readonly #live = new Attempts();
  readonly #excused = new Set<Attempt>();
  readonly #neverMade: string[] = [];
  #excusesAll = false;

  constructor(private readonly part: Part) {
    for (const spoken of part.messages) {
      const { step } = spoken;
      const lane = part.lanes.get(step.entry.conn);
      if (step.entry.dir === 'c2s') this.#recorded.sent(step, step, lane);
      else this.#recorded.heard(spoken, lane, step.facts.request);
    }
  }

  sent(recorded: Step, live: Step | undefined): void {
    this.#live.sent(recorded, live, this.part.lanes.get(recorded.entry.conn));
    const attempt = this.#live.all.get(recorded.entry.n);
    if (!attempt) return;
    // A host names things after their channel or turn, and cannot have those that we never asked for.
    const { channel = '', turn } = recorded.facts;
    if (this.#excusesAll || this.#neverMade.some((name) => channel.includes(name))) this.#excused.add(attempt);
    const name = turn ?? channel;
    if (!live && name.length >= SHORTEST_NAME && !isSignIn(recorded.message!)) this.#neverMade.push(name);
  }

  heard(live: Spoken, lane: number | undefined, request: number | undefined): void {
    this.#live.heard(live, lane, request);
  }

  /** A correct host may fail what a fault disturbs, and the rules judge how it did. A second prompt may outlast it. */
  faultFired(action: string): void {
    if (action === 'delay') return;
    for (const attempt of this.#live.all.values()) if (!attempt.isOver) this.#excused.add(attempt);
    this.#excusesAll ||= action === 'preempt';
  }

  /** Each recorded success that is now an error. */
  failures(): string[] {
    return this.#expected()
      .filter((attempt) => attempt.failure !== undefined && !this.#excused.has(attempt))
      .map(
        ({ recorded: { entry, facts }, failure }) =>
          `entry ${entry.n}, ${facts.type ?? facts.method}, worked in the recording and now got ${failure}`,
      );
  }

  /** Why the run proves nothing, or less than it was meant to. `hasRun` knows of turns that only a snapshot showed. */
  untested(hasRun: (live: Step) => boolean): string | undefined {
    const expected = this.#expected();
    const turns = expected.filter(({ recorded }) => recorded.facts.turn !== undefined);
    const missed = (turns.length > 0 ? turns : expected).filter(
      (attempt) =>
        !attempt.live ||
        (turns.length > 0 && !attempt.isAnswered && !hasRun(attempt.live) && !this.#excused.has(attempt)),
    );
    const entries = listed(missed.map(({ recorded }) => recorded.entry.n));
    if (missed.length > 0)
      return `the ${turns.length > 0 ? 'turn' : 'request'}${missed.length > 1 ? 's of entries' : ' of entry'} ${entries} never ran`;
    return [...this.#live.all.values()].some(({ isAnswered }) => isAnswered) ? undefined : 'the host answered nothing';
  }

  /** The live attempts whose recorded ones did not fail. */
  #expected(): Attempt[] {
    return [...this.#live.all].flatMap(([n, attempt]) =>
      this.#recorded.all.get(n)?.failure === undefined && roleIn(spokenIn(attempt.recorded)) !== 'housekeeping'
        ? [attempt]
        : [],
    );
  }
}
