// One run of the peer under test, with some faults, and what went wrong in it.
import { checkEntries } from '../../analysis/checker.js';
import type { Recording } from '../../store/recording.js';
import { clip } from '../../support/display.js';
import type { Pace } from '../player.js';

export interface Symptom {
  /** Failures with one cause are one failure: a rule's id, a kind of `Failure`, or `status N`. */
  cause: string;
  text: string;
  isFinding?: true;
}

export interface TrialResult {
  symptoms: Symptom[];
  /** Why the run tested less than it was meant to. */
  untested: string[];
  leftOut?: string[];
  /** How long it listened for late work. */
  lingerMs?: number;
  /** The caller closes it. */
  run: Recording;
}

export interface TrialSetup {
  faults: readonly string[];
  /** Absent for all of them. */
  turns?: readonly number[];
  /** The recording as it is, with no final checks. */
  isPlain?: true;
}

export type RunTrial = (setup: TrialSetup) => Promise<TrialResult>;

export interface TrialOptions {
  pace: Pace;
  timeoutMs: number;
  /** How long a peer may take to start. */
  startMs: number;
  signal: AbortSignal;
}

/** Adds the line of a program's output that best says why it failed. */
export function withComplaint(text: string, output: readonly string[]): string {
  const lines = output.map((line) => line.trim()).filter(Boolean);
  const words = lines.find((line) => /error|fail/i.test(line) && !/^(at|throw) /.test(line)) ?? lines.at(-1);
  return words ? `${text}: ${clip(words, 300)}` : text;
}

/** `ours` is the side that we played, whose findings say nothing of the peer under test. */
export function findingsIn(run: Recording, ours?: 'client'): Symptom[] {
  return (
    checkEntries(run.entries())
      .filter(
        ({ severity, side, rule }) => severity !== 'info' && (!ours || side !== ours) && rule !== 'rpc/not-judged',
      )
      // Where a rule about hops blames no side, the cause is a fault of ours.
      .filter(({ rule, side }) => side !== undefined || !rule.startsWith('hop/'))
      .map(({ rule, n, message }) => ({ cause: rule, text: `entry ${n}: ${message}`, isFinding: true }))
  );
}
