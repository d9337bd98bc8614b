import type { Side } from '../recording/entry.js';
import type { Change, Fold, Step } from './protocol.js';

export type Severity = 'error' | 'warning' | 'info';

export interface Finding {
  rule: string;
  severity: Severity;
  n: number;
  /** Quotes traffic: escape it before it is shown. */
  message: string;
  related: number[];
  /** Who did it, where one side did. */
  side?: Side;
}

export type Report = (finding: Omit<Finding, 'rule' | 'severity'>) => void;

export interface Watcher<F extends Fold, C extends Change> {
  /** `fold` has the step applied already. */
  step(step: Step, changes: readonly C[], fold: F): void;
  end?(fold: F): void;
}

export interface Rule<F extends Fold = Fold, C extends Change = Change> {
  id: string;
  severity: Severity;
  /** When it fires, in one sentence. */
  firesWhen: string;
  /** What it means for the user, and where to look for the cause. */
  explanation: string;
  watch(report: Report): Watcher<F, C>;
}
