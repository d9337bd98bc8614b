// Runs every rule over a stream of steps, in one pass.
import { PROTOCOLS } from '../protocols/index.js';
import type { Change, Fold, Protocol } from '../protocols/protocol.js';
import type { Finding, Rule, Watcher } from '../protocols/rule.js';
import type { Entry } from '../recording/entry.js';
import { Moment, type Applied } from './moment.js';

export const RULES: readonly Rule[] = PROTOCOLS.flatMap(({ rules }) => rules);

export class Checker {
  readonly #findings: Finding[] = [];
  readonly #watchers = new Map<Protocol, Watcher<Fold, Change>[]>();

  /** `onFinding` hears each cause once, when it is first seen. */
  constructor(onFinding?: (finding: Finding) => void) {
    for (const protocol of PROTOCOLS) {
      const watchers = protocol.rules.map(({ id, severity, watch }) =>
        watch((report) => {
          const finding = { rule: id, severity, ...report };
          this.#findings.push(finding);
          onFinding?.(finding);
        }),
      );
      this.#watchers.set(protocol, watchers);
    }
  }

  /** Those so far, by entry. */
  get findings(): Finding[] {
    return this.#findings.toSorted((a, b) => a.n - b.n);
  }

  see({ step, changes, fold }: Applied): void {
    for (const watcher of this.#watchers.get(step.protocol)!) watcher.step(step, changes, fold);
  }

  /** Adds what only the end of the recording shows. Nothing may be seen after it. */
  finish(end: Moment): Finding[] {
    for (const [protocol, watchers] of this.#watchers)
      for (const watcher of watchers) watcher.end?.(end.foldOf(protocol));
    return this.findings;
  }
}

export function checkEntries(entries: Iterable<Entry>): Finding[] {
  const moment = new Moment();
  const checker = new Checker();
  for (const entry of entries) checker.see(moment.apply(entry));
  return checker.finish(moment);
}
