// Checks what a recorder has stored. It runs behind the writer and yields to it, so findings never slow the traffic.
import { Checker } from '../../analysis/checker.js';
import { Moment } from '../../analysis/moment.js';
import type { Range } from '../../core/entry.js';
import type { Finding } from '../../core/parts/rule.js';
import type { Database } from '../../store/database.js';
import { Recording } from '../../store/recording.js';

export interface CheckResult {
  findings: Finding[];
  entries: number;
  /** The entries that there was no time to check. */
  unchecked: number;
}

const SLICE_ENTRIES = 500;
/** A write of more than a slice is a flood, and checking waits until there has been none for this long. */
const FLOOD_PAUSE_MS = 100;

export class Follower {
  readonly #moment = new Moment();
  readonly #checker: Checker;
  /** Only our own entries: other recorders check theirs. */
  readonly #unchecked: Required<Range>[] = [];
  #source: { db: Database; recording: Recording } | undefined;
  #entries = 0;
  #checked = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(onFinding: (finding: Finding) => void) {
    this.#checker = new Checker(onFinding);
  }

  add(db: Database, { from, to }: Required<Range>): void {
    this.#entries += to - from + 1;
    this.#source ??= { db, recording: new Recording(db, db.name) };
    if (db !== this.#source.db || to < from) return;
    const last = this.#unchecked.at(-1);
    if (last?.to === from - 1) last.to = to;
    else this.#unchecked.push({ from, to });
    const isFlood = to - from > SLICE_ENTRIES;
    if (isFlood || !this.#timer) this.#schedule(isFlood ? FLOOD_PAUSE_MS : 0);
  }

  finish(budgetMs: number): CheckResult {
    const deadline = performance.now() + budgetMs;
    while (this.#unchecked.length > 0 && performance.now() < deadline) this.#checkSlice();
    clearTimeout(this.#timer);
    const unchecked = this.#entries - this.#checked;
    return {
      findings: unchecked === 0 ? this.#checker.finish() : this.#checker.findings,
      entries: this.#entries,
      unchecked,
    };
  }

  #schedule(delayMs: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      if (this.#unchecked.length > 0) this.#checkSlice();
      if (this.#unchecked.length > 0) this.#schedule(0);
    }, delayMs);
  }

  #checkSlice(): void {
    const range = this.#unchecked[0]!;
    const to = Math.min(range.to, range.from + SLICE_ENTRIES - 1);
    try {
      for (const entry of this.#source!.recording.entries({ from: range.from, to })) {
        this.#checker.see(this.#moment.apply(entry));
        this.#checked++;
      }
    } catch {
      // Storing comes first. What was skipped counts as unchecked, and `check` will say what is wrong.
    }
    range.from = to + 1;
    if (range.from > range.to) this.#unchecked.shift();
  }
}
