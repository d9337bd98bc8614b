// Plays one lane: decides which of the host's beats may go, and when.
import { obtain } from '../../support/maps.js';
import { pause, type Pace } from '../player.js';
import { beatsOf, isDispensable, type Beat } from './beats.js';
import type { Ledger } from './ledger.js';
import type { Cue, Lane, Script } from './script.js';

export interface Conductor {
  pace: Pace;
  /** False keeps the beat, and all after it, for later: the client is behind, or the user has paused. */
  mayPlay(track: Track, beat: Beat): boolean;
  play(track: Track, beat: Beat): void;
}

/** A cue to wait for, and whether later beats of the channel wait too. */
type Wait = { cue?: Cue; holds: boolean };

/** How far past beats that must wait we look for some that need not. */
const LOOKAHEAD = 1000;
/** A prompt client gets everything in the recorded order. Only for a slower one do we look past the frame that waits. */
const GRACE_MS = 25;
/** Lets the event loop turn between bursts. */
const BURST = 2000;
/** After a stop we catch up by at most this much. */
const CATCH_UP_MS = 50;
const BEHIND_OTHERS: Wait = { holds: true };

export class Track {
  /** The live connection, while there is one. */
  conn: number | undefined;
  /** The live client's id, where the protocol has one. */
  client: string | undefined;
  /** The first cue that holds anything up. */
  awaited: Cue | undefined;
  readonly #beats: Iterator<Beat>;
  #isExhausted = false;
  #grace: { cue: Cue | undefined; end: number } | undefined;
  #lastRead = 0;
  /** Read and not yet played, in the recorded order. */
  #window: Beat[] = [];
  /** Beats that were overtaken while their cue did not come. */
  readonly #parked = new Map<Cue, Beat[]>();
  readonly #voidTurns = new Set<string>();
  #last = { n: 0, t: -Infinity, at: -Infinity };

  constructor(
    private readonly script: Script,
    readonly lane: Lane,
    readonly ledger: Ledger,
    private readonly conductor: Conductor,
  ) {
    this.#beats = beatsOf(script, lane);
  }

  /** The last entry that was played, and its recorded time. */
  get position(): { n: number; t: number } {
    return this.#last;
  }

  get isFinished(): boolean {
    return this.#isExhausted && this.#window.every((beat) => isDispensable(beat) || beat.answers?.weight === 'query');
  }

  /** Whether some beat before entry `n` is still to be played. */
  hasBefore(n: number, counts: (beat: Beat) => boolean): boolean {
    while (!this.#isExhausted && this.#window.length < LOOKAHEAD && (this.#window.at(-1)?.step.entry.n ?? 0) < n) {
      const beat = this.#read();
      if (beat) this.#window.push(beat);
    }
    const isUnread = !this.#isExhausted && (this.#window.at(-1)?.step.entry.n ?? 0) < n;
    return isUnread || this.#window.some((beat) => beat.step.entry.n < n && counts(beat));
  }

  /** Everything that has not been played. It reads the rest of the lane anew, and leaves the track as it is. */
  *unplayed(): Generator<Beat> {
    const read = [...[...this.#parked.values()].flat(), ...this.#window].sort(
      (a, b) => a.step.entry.n - b.step.entry.n,
    );
    yield* read;
    if (this.#isExhausted) return;
    for (const beat of beatsOf(this.script, this.lane)) if (beat.step.entry.n > this.#lastRead) yield beat;
  }

  /** Leaves out a cue that will not come, and what it caused. */
  abandon(cue: Cue): void {
    this.ledger.settle(cue, { is: 'void' });
    if (!cue.startsTurn) return;
    const turn = turnKey(cue.step.facts);
    this.#voidTurns.add(turn);
    for (const other of this.lane.cues) {
      if (this.ledger.isOpen(other) && turnKey(other.step.facts) === turn) this.ledger.settle(other, { is: 'void' });
    }
  }

  /** Takes up again the beats that were left behind for want of this cue. */
  release(cue: Cue): void {
    const late = this.#parked.get(cue)?.map((beat) => ({ ...beat, isLate: true }));
    if (late) this.#window = [...late, ...this.#window].sort((a, b) => a.step.entry.n - b.step.entry.n);
    this.#parked.delete(cue);
  }

  /** Returns when the next beat is due, if only time stands in its way. `upTo` plays the beats before an entry at once. */
  advance(now: number, upTo?: number): number | undefined {
    const unseen = this.#window;
    const waiting: { beat: Beat; wait: Wait }[] = [];
    const held = new Set<unknown>();
    let [next, played, sifted, sinceProgress] = [0, 0, 0, 0];
    let wake: number | undefined;
    let hasLookedPast = false;
    const finish = (beat?: Beat): number | undefined => {
      this.awaited = (
        waiting.find(({ wait }) => wait.cue && wait.holds) ?? waiting.find(({ beat: other }) => !isDispensable(other))
      )?.wait.cue;
      this.#window = [...waiting.map((item) => item.beat), ...(beat ? [beat] : []), ...unseen.slice(next)];
      return wake;
    };

    for (let beat = unseen[next++] ?? this.#read(); beat; beat = unseen[next++] ?? this.#read()) {
      const { entry, facts } = beat.step;
      if (upTo !== undefined && entry.n >= upTo) return finish(beat);
      if (this.#isVoid(beat)) continue;
      const wait = this.#waitOf(beat, held);
      if (wait) {
        waiting.push({ beat, wait });
        if (wait.holds) held.add(facts.channel);
        if (entry.event) break;
        if (!wait.holds || entry.n < this.ledger.furthest) continue;
        if (!hasLookedPast && upTo === undefined) wake = this.#graceEnd(wait.cue, now);
        hasLookedPast = true;
        if (wake !== undefined || ++sinceProgress > LOOKAHEAD) break;
        continue;
      }
      const due = upTo === undefined ? this.#dueTime(beat) : now;
      if (upTo === undefined && !this.conductor.mayPlay(this, beat)) return finish(beat);
      if (due > now || ++played > BURST) return ((wake = Math.max(due, now)), finish(beat));

      if (waiting.length > sifted) this.#park(waiting, sifted);
      [sifted, sinceProgress] = [waiting.length, 0];
      if (entry.n > this.#last.n) this.#last = { n: entry.n, t: entry.t, at: Math.max(due, now - CATCH_UP_MS) };
      this.conductor.play(this, beat);
    }
    return finish();
  }

  /** Until when a cue may still come in its recorded place; nothing once other channels should go on without it. */
  #graceEnd(cue: Cue | undefined, now: number): number | undefined {
    if (!this.#grace || this.#grace.cue !== cue) this.#grace = { cue, end: now + GRACE_MS };
    return this.#grace.end > now ? this.#grace.end : undefined;
  }

  #read(): Beat | undefined {
    const next = this.#beats.next();
    if (next.done) this.#isExhausted = true;
    else this.#lastRead = next.value.step.entry.n;
    return next.done ? undefined : next.value;
  }

  #isVoid({ answers, step }: Beat): boolean {
    if (answers && this.ledger.standingOf(answers)?.is === 'void') return true;
    return this.#voidTurns.size > 0 && this.#voidTurns.has(turnKey(step.facts));
  }

  #waitOf(
    { step: { entry, facts, request }, answers, accompanies }: Beat,
    held: ReadonlySet<unknown>,
  ): Wait | undefined {
    const { ledger, lane } = this;
    if (entry.event) {
      const cue = ledger.requiredBefore(entry.n, lane);
      return cue ? { cue, holds: true } : held.size > 0 ? BEHIND_OTHERS : undefined;
    }
    const scope = this.script.scopes.of(facts.channel);
    // Its ids have no live counterparts yet.
    const creator = ledger.passedCreatorOf(scope);
    if (creator) return { cue: creator, holds: false };
    const own = answers ?? accompanies;
    if (own && own.weight !== 'ordered') {
      const standing = ledger.standingOf(own)?.is;
      const isAside = own.weight === 'query' || own.weight === 'chore';
      if (!standing) return { cue: own, holds: !isAside };
      if (standing === 'passed' && own.weight === 'call') return { cue: own, holds: false };
      // An answer goes out of turn, since the client may be waiting for it before it goes on.
      if (request || accompanies) return undefined;
    }
    const cue = ledger.awaitedBy(entry.n, lane, scope, facts);
    if (cue) return { cue, holds: entry.dir !== 'stderr' };
    return held.has(facts.channel) ? BEHIND_OTHERS : undefined;
  }

  /** Takes the beats that hold nothing up out of `waiting`, from `start` on, so that they are not looked at again. */
  #park(waiting: { beat: Beat; wait: Wait }[], start: number): void {
    for (const item of waiting.splice(start)) {
      if (item.wait.holds || item.beat.step.entry.dir === 'stderr') waiting.push(item);
      else obtain(this.#parked, item.wait.cue!, () => []).push(item.beat);
    }
  }

  #dueTime({ step: { entry } }: Beat): number {
    const { pace } = this.conductor;
    if (pace.speed === Infinity) return -Infinity;
    const given = this.ledger.lastGiven(this.#last.n, entry.n);
    if (!given) return this.#last.at + pause(pace, entry.t - this.#last.t);
    return Math.max(given.at, this.#last.at) + pause(pace, entry.t - given.cue.step.entry.t);
  }
}

function turnKey({ channel, turn }: Cue['step']['facts']): string {
  return `${turn} ${channel}`;
}
