// Runs of stream chunks and housekeeping. They are noted during a scan, so that drawing one never reads it.
import type { Role, Row } from '../../core/step.js';
import { indexAfter } from '../../support/sorted.js';
import { isFault } from './faults.js';

export interface Run {
  from: number;
  to: number;
  chunks: number;
  housekeeping: number;
  /** Of the first chunk; in a run with none, of the first entry. */
  name: string;
  channel: string | undefined;
  turn?: string;
  /** Its chunks belong to more than one channel. */
  isMixed: boolean;
  /** In its first channel, they belong to more than one turn. */
  mixesTurns?: true;
}

export class Runs {
  readonly #runs: Run[] = [];
  #growing: Run | undefined;

  /** Takes the entries in order. */
  see({ entry, facts }: Row, role: Role | undefined): void {
    if ((role !== 'chunk' && role !== 'housekeeping') || facts.kind === 'error' || isFault(entry)) {
      this.#growing = undefined;
      return;
    }
    const { channel, turn } = facts;
    const name = facts.type ?? facts.method ?? facts.kind;
    let run = this.#growing;
    // Thinking that turns into an answer reads better as two rows.
    if (role === 'chunk' && run?.chunks && !run.isMixed && run.channel === channel && run.name !== name)
      run = undefined;

    this.#growing = run ??= { from: entry.n, to: entry.n, chunks: 0, housekeeping: 0, name, channel, isMixed: false };
    run.to = entry.n;
    if (role === 'housekeeping') run.housekeeping++;
    else if (run.chunks++ === 0) Object.assign(run, { name, channel, turn });
    else if (run.channel !== channel) run.isMixed = true;
    else if (run.turn !== turn) run.mixesTurns = true;
    if (run.chunks + run.housekeeping === 2) this.#runs.push(run);
  }

  around(n: number): Run | undefined {
    const run = this.#runs[indexAfter(this.#runs, n, ({ from }) => from) - 1];
    return run && run.to >= n ? run : undefined;
  }
}
