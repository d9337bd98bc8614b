// Which entries the list holds: all of them, or those that a filter lets through.
import { parseFilter, type Filter } from '../../recording/filter.js';
import type { Recording } from '../../recording/recording.js';
import { Pace } from '../survey/pace.js';
import { RoleReader } from '../survey/roles.js';
import { Runs } from '../survey/runs.js';
import { countUpTo, hasBetween } from '../survey/sorted.js';
import type { Survey } from '../survey/survey.js';

export interface Selection {
  /** The filter as typed; empty for everything. */
  readonly text: string;
  readonly runs: Runs;
  readonly size: number;
  /** From 0 to 1, while entries are still being tested. */
  readonly progress: number | undefined;
  /** Whether entry `n` belongs, even if the scan has not got there. */
  admits(n: number): boolean;
  after(n: number): number | undefined;
  before(n: number): number | undefined;
  /** Does one short slice. Returns whether there was anything to do. */
  work(): boolean;
}

export function everything(survey: Survey): Selection {
  return {
    text: '',
    runs: survey.runs,
    get size() {
      return survey.length;
    },
    progress: undefined,
    admits: (n) => n >= 1 && n <= survey.length,
    after: (n) => (n < survey.length ? n + 1 : undefined),
    before: (n) => (n > 1 && survey.length > 0 ? Math.min(n - 1, survey.length) : undefined),
    work: () => false,
  };
}

export class Matches implements Selection {
  readonly text: string;
  readonly runs = new Runs();
  readonly #filter: Filter;
  readonly #recording: Recording;
  readonly #survey: Survey;
  readonly #entries: number[] = [];
  readonly #roles = new RoleReader();
  readonly #pace = new Pace();
  #scanned: number;

  /** Throws a `FilterError`. */
  constructor(text: string, recording: Recording, survey: Survey) {
    this.text = text;
    this.#filter = parseFilter(text);
    this.#recording = recording;
    this.#survey = survey;
    this.#scanned = Math.max(this.#filter.range.from - 1, 0);
  }

  get size(): number {
    return this.#entries.length;
  }

  get progress(): number | undefined {
    return this.#scanned < this.#last ? this.#scanned / this.#last : undefined;
  }

  admits(n: number): boolean {
    if (n <= this.#scanned) return hasBetween(this.#entries, n, n);
    const row = this.#recording.row(n);
    return row !== undefined && this.#filter.matches(row);
  }

  after(n: number): number | undefined {
    return this.#entries[countUpTo(this.#entries, n)];
  }

  before(n: number): number | undefined {
    return this.#entries[countUpTo(this.#entries, n - 1) - 1];
  }

  work(): boolean {
    if (this.progress === undefined) return false;
    const to = Math.min(this.#last, this.#scanned + this.#pace.next());
    for (const row of this.#recording.rows({ from: this.#scanned + 1, to })) {
      this.#pace.saw(row.entry);
      if (!this.#filter.matches(row)) continue;
      this.#entries.push(row.entry.n);
      this.runs.see(row, this.#roles.roleOf(row));
    }
    this.#scanned = to;
    return true;
  }

  get #last(): number {
    return Math.min(this.#filter.range.to, this.#survey.length);
  }
}
