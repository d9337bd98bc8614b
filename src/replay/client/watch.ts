// What the live host has done so far, in the terms of a recording's marks.
import { spokenIn, type ClientModel, type Spoken } from '../../core/parts/replay.js';
import type { Step } from '../../core/protocol.js';
import { obtain } from '../../support/maps.js';
import type { IdMap } from '../../core/ids.js';
import { roleIn, trailKey, turnKey, type Mark, type Part } from './part.js';
import { TurnProgress } from './progress.js';

export class HostWatch {
  /** The recorded requests that have had their live answer, or cannot get one. */
  readonly answered = new Set<number>();
  readonly #progress = new Map<string, TurnProgress>();
  readonly #ended = new Set<string>();
  readonly #leftOut = new Set<string>();
  /** The live names of the turns that we began and that are not over, by lane and channel. */
  readonly #open = new Map<string, Set<string | undefined>>();
  /** The live name of each recorded turn, where turns are only counted. */
  readonly #names = new Map<string, string | undefined>();
  /** Recorded host frames whose ids have no live counterpart yet, by `trailKey`. */
  readonly #introductions = new Map<string, Spoken[]>();
  #trail = new Map<string, number>();

  constructor(
    private readonly part: Part,
    private readonly ids: IdMap,
    private readonly model: ClientModel,
  ) {
    for (const spoken of part.messages) {
      if (spoken.step.entry.dir === 's2c' && this.#isNew(spoken))
        obtain(this.#introductions, trailKey(spoken.step), () => []).push(spoken);
    }
  }

  /** We made a move: `live` is the frame as it was sent. */
  moved(recorded: Step, live: Step | undefined): void {
    this.#trail = new Map();
    if (roleIn(spokenIn(recorded)) !== 'turn-start') return;
    const lane = this.part.lanes.get(recorded.entry.conn);
    if (!live) return void this.#leftOut.add(turnKey(undefined, recorded.facts.channel, recorded.facts.turn));
    this.#names.set(turnKey(lane, recorded.facts.channel, recorded.facts.turn), live.facts.turn);
    obtain(this.#open, turnKey(lane, live.facts.channel, undefined), () => new Set()).add(live.facts.turn);
  }

  /** `request` is the recorded entry of the request that this answers. */
  see(live: Spoken, lane: number | undefined, request: number | undefined): void {
    const { facts } = live.step;
    this.#learnIds(live, request);
    if (request !== undefined) this.answered.add(request);
    const [key, shared] = [turnKey(lane, facts.channel, facts.turn), turnKey(lane, facts.channel, undefined)];
    if (roleIn(live) === 'turn-end') {
      const open = this.#open.get(shared);
      for (const turn of facts.turn === undefined ? [...(open ?? [])] : [facts.turn]) {
        this.#ended.add(turnKey(lane, facts.channel, turn));
        open?.delete(turn);
      }
      this.#progress.delete(key);
      this.#progress.delete(shared);
    } else if (facts.turn !== undefined || this.#open.get(shared)?.size) {
      obtain(this.#progress, key, () => new TurnProgress()).see(live);
    }
    this.#trail.set(trailKey(live.step), (this.#trail.get(trailKey(live.step)) ?? 0) + 1);
  }

  standing(mark: Mark): 'before' | 'at' | 'past' | 'over' {
    const { step } = mark;
    if (mark.is === 'answer') return this.answered.has(step.request!.entry.n) ? 'at' : 'before';
    if (mark.is === 'trailing') return (this.#trail.get(trailKey(step)) ?? 0) >= mark.count ? 'at' : 'before';

    const lane = this.part.lanes.get(step.entry.conn);
    const channel = this.ids.value(step.facts.channel ?? '');
    if (mark.is === 'snapshot') return this.model.awaitsSnapshot?.(channel) ? 'before' : 'at';
    if (this.#leftOut.has(turnKey(undefined, step.facts.channel, step.facts.turn))) return 'at';
    const turn =
      step.facts.turn &&
      (this.#names.get(turnKey(lane, step.facts.channel, step.facts.turn)) ?? this.ids.value(step.facts.turn));
    const key = turnKey(lane, channel, turn);
    const isOver =
      turn === undefined ? !this.#open.get(key)?.size : this.#ended.has(key) || this.model.isOver?.(channel, turn);
    if (mark.is === 'turn-end') return isOver ? 'at' : 'before';
    return isOver ? 'over' : (this.#progress.get(key) ?? new TurnProgress()).compareTo(mark.point);
  }

  #learnIds(live: Spoken, request: number | undefined): void {
    const { facts } = live.step;
    const waiting = this.#introductions.get(trailKey(live.step));
    if (!waiting) return;
    const fits = ({ step }: Spoken): boolean => {
      if (step.request) return step.request.entry.n === request;
      const { channel = '', turn } = step.facts;
      return (
        this.ids.value(channel) === (facts.channel ?? '') &&
        (!turn || !this.ids.isBound(turn) || this.ids.value(turn) === facts.turn)
      );
    };
    while (waiting.length > 0 && !this.#isNew(waiting[0]!)) waiting.shift();
    const recorded = waiting.find((spoken) => fits(spoken) && this.#isNew(spoken));
    const { particulars } = this.part.protocol.replay;
    if (recorded)
      this.ids.learn(
        { ids: particulars(recorded.message, facts.method).ids },
        { ids: particulars(live.message, facts.method).ids },
      );
  }

  #isNew({ step, message }: Spoken): boolean {
    return (this.part.protocol.replay.particulars(message, step.facts.method).ids ?? []).some(
      (id) => id && !this.ids.isBound(id),
    );
  }
}
