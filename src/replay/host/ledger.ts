// Which cues the live clients have given, and what the others still hold up.
import type { Request } from '../../core/message.js';
import type { Facts } from '../../core/protocol.js';
import { obtain } from '../../support/maps.js';
import type { Cue, Lane } from './script.js';

export type Standing =
  /** `conn` is the live connection that gave it, and `at` when. */
  | { is: 'given'; conn: number; at: number; request?: Request }
  /** The client moved on without it. It may still come. */
  | { is: 'passed' }
  /** We do not need it: its question was held back, or is answered already. */
  | { is: 'waived' }
  /** It will not come, and neither will what it caused. */
  | { is: 'void' };

/** Cues in the recorded order, with a bookmark at the first that is still open. */
class Queue {
  readonly cues: Cue[] = [];
  start = 0;

  firstOpen(standings: ReadonlyMap<Cue, Standing>): Cue | undefined {
    while (this.start < this.cues.length && standings.has(this.cues[this.start]!)) this.start++;
    return this.cues[this.start];
  }

  /** The index of the last one before entry `n`. */
  indexBefore(n: number): number {
    let [low, high] = [0, this.cues.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.cues[middle]!.n < n) low = middle + 1;
      else high = middle;
    }
    return low - 1;
  }

  lastBefore(n: number): Cue | undefined {
    return this.cues[this.indexBefore(n)];
  }
}

/** Stands for every scope at once. */
const ANY = Symbol('any scope');

export class Ledger {
  readonly #standings = new Map<Cue, Standing>();
  /** Cues that a fault kept from us. The client did its part, and may or may not try again. */
  readonly missed = new Set<Cue>();
  readonly #all = new Queue();
  /** By scope. */
  readonly #ordered = new Map<unknown, Queue>();
  readonly #calls = new Map<unknown, Queue>();
  readonly #creators = new Map<string | undefined, Cue | undefined>();
  /** By lane. */
  readonly #openings = new Map<Lane, Queue>();
  readonly #required = new Map<Lane, Queue>();
  readonly #optional = new Map<Lane, Queue>();
  readonly #watches = new Map<Lane, Map<unknown, Queue>>();
  /** The furthest cue that has been given. */
  furthest = 0;

  /** One ledger holds the lanes that can wait for one another. */
  constructor(lanes: readonly Lane[]) {
    const add = <K>(queues: Map<K, Queue>, key: K, cue: Cue): unknown =>
      obtain(queues, key, () => new Queue()).cues.push(cue);
    for (const cue of lanes.flatMap(({ cues }) => cues).sort((a, b) => a.n - b.n)) {
      const { weight, lane, scope } = cue;
      if (weight === 'chore' || weight === 'query') continue;
      this.#all.cues.push(cue);
      if (!this.#creators.has(scope)) this.#creators.set(scope, weight === 'call' ? cue : undefined);
      if (weight === 'ordered' || weight === 'call')
        for (const key of [scope, ANY]) add(weight === 'call' ? this.#calls : this.#ordered, key, cue);
      if (weight === 'opening') add(this.#openings, lane, cue);
      if (weight === 'watch')
        add(
          obtain(this.#watches, lane, () => new Map<unknown, Queue>()),
          cue.step.facts.channel,
          cue,
        );
      if (weight !== 'watch') add(this.#required, lane, cue);
      if (weight !== 'ordered') add(this.#optional, lane, cue);
    }
  }

  standingOf(cue: Cue): Standing | undefined {
    return this.#standings.get(cue);
  }

  isOpen(cue: Cue | undefined): cue is Cue {
    return cue !== undefined && !this.#standings.has(cue);
  }

  settle(cue: Cue, standing: Standing): void {
    this.#standings.set(cue, standing);
    if (standing.is !== 'given') return;
    this.furthest = Math.max(this.furthest, cue.n);
    if (cue.weight !== 'ordered') return;
    const optional = this.#optional.get(cue.lane);
    for (
      let open = optional?.firstOpen(this.#standings);
      open && open.n < cue.n;
      open = optional!.firstOpen(this.#standings)
    ) {
      this.#standings.set(open, { is: 'passed' });
    }
  }

  /** Opens a lane's cues again. */
  reset({ cues }: Lane): void {
    for (const cue of cues) this.#standings.delete(cue);
    for (const queues of [this.#ordered, this.#required, this.#optional])
      for (const queue of queues.values()) queue.start = 0;
  }

  /** The open cue that a host frame at entry `n` waits for, if there is one. */
  awaitedBy(n: number, lane: Lane, scope: string | undefined, { channel, type }: Facts): Cue | undefined {
    const watch = this.#watches.get(lane)?.get(channel)?.lastBefore(n);
    return (
      this.#openingAwaitedBy(n, lane, type !== undefined) ??
      this.#awaitedIn(scope ?? ANY, n) ??
      // A cue with no scope may have caused anything.
      (scope === undefined ? undefined : this.#openBefore(this.#ordered.get(undefined), n)) ??
      (this.isOpen(watch) ? watch : undefined)
    );
  }

  /** The call that brings a scope about, if the client has moved on without making it. */
  passedCreatorOf(scope: string | undefined): Cue | undefined {
    const creator = scope === undefined ? undefined : this.#creators.get(scope);
    return creator && this.#standings.get(creator)?.is === 'passed' ? creator : undefined;
  }

  /** The first open cue before entry `n` that the lane cannot do without. */
  requiredBefore(n: number, lane: Lane): Cue | undefined {
    return this.#openBefore(this.#required.get(lane), n);
  }

  /** The open cues that must come before this one, in its own lane and scope. */
  orderedBefore(cue: Cue): Cue[] {
    const queue = this.#ordered.get(cue.scope);
    if (cue.weight !== 'ordered' || !queue?.firstOpen(this.#standings)) return [];
    return queue.cues
      .slice(queue.start, queue.indexBefore(cue.n) + 1)
      .filter((other) => other.lane === cue.lane && this.isOpen(other));
  }

  /** The latest cue that was given between two entries. A pause in the recording is counted from there. */
  lastGiven(after: number, before: number): { cue: Cue; at: number } | undefined {
    for (let index = this.#all.indexBefore(before); index >= 0 && this.#all.cues[index]!.n > after; index--) {
      const cue = this.#all.cues[index]!;
      const standing = this.#standings.get(cue);
      if (standing?.is === 'given') return { cue, at: standing.at };
    }
    return undefined;
  }

  /** Its own handshake, or another client's reconnect: that client must not find the host further on than it was. */
  #openingAwaitedBy(n: number, own: Lane, movesOn: boolean): Cue | undefined {
    for (const [lane, openings] of this.#openings) {
      const opening = openings.lastBefore(n);
      if (this.isOpen(opening) && (lane === own || (movesOn && !this.isOpen(openings.cues[0])))) return opening;
    }
    return undefined;
  }

  #awaitedIn(scope: unknown, n: number): Cue | undefined {
    const call = this.#calls.get(scope)?.lastBefore(n);
    return this.#openBefore(this.#ordered.get(scope), n) ?? (this.isOpen(call) ? call : undefined);
  }

  #openBefore(queue: Queue | undefined, n: number): Cue | undefined {
    const first = queue?.firstOpen(this.#standings);
    return first && first.n < n ? first : undefined;
  }
}
