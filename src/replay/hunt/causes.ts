// Groups the symptoms of a hunt, so that one bug makes one report.
import { obtain } from '../../support/maps.js';
import type { Symptom, TrialResult } from './trials.js';

/** A symptom, and the trial that showed it. */
export interface Hit extends Pick<TrialResult, 'lingerMs'> {
  symptom: Symptom;
  /** Its place in the schedule. */
  trial: number;
  faults: readonly string[];
}

/** One bug shows as any member of its family, according to where the fault lands. The most telling comes first. */
const FAMILIES = [
  ['acp/turn-residue', 'acp/update-after-turn', 'acp/cancel-ignored', 'late-tool'],
  ['follow-up', 'error', 'outcome'],
];
/** These say only that something went wrong, so any other symptom of the same trials explains them. */
const VAGUE = /^(follow-up|error|outcome|state|status \d+|rpc\/unanswered|\w+\/turn-stalled)$/;

const familyOf = (cause: string): string[] => FAMILIES.find((family) => family.includes(cause)) ?? [cause];

/** The most telling first. */
export function bySeverity(a: Symptom, b: Symptom): number {
  const rank = ({ cause }: Symptom): number =>
    cause === 'crash' || cause === 'hang' ? 0 : (VAGUE.test(cause) ? 20 : 10) + familyOf(cause).indexOf(cause);
  return rank(a) - rank(b);
}

/**
 * Each group is one report, and its hits are in the order in which to try them. A family joins another if the two always
 * show together, or if it is vague and never shows alone. What shows with no fault is in every trial, and so explains nothing.
 */
export function groupByCause(hits: readonly Hit[]): Hit[][] {
  const families = new Map<string, Hit[]>();
  const sorted = hits.toSorted(
    (a, b) => bySeverity(a.symptom, b.symptom) || a.faults.length - b.faults.length || a.trial - b.trial,
  );
  for (const hit of sorted) obtain(families, familyOf(hit.symptom.cause)[0]!, () => []).push(hit);

  const groups: { hits: Hit[]; trials: Set<number>; needsFault: boolean }[] = [];
  for (const family of families.values()) {
    const trials = new Set(family.map(({ trial }) => trial));
    const needsFault = family.every(({ faults }) => faults.length > 0);
    const peers = groups.filter((group) => group.needsFault === needsFault);
    const isVague = VAGUE.test(family[0]!.symptom.cause);
    const isExplained = [...trials].every((trial) => peers.some((group) => group.trials.has(trial)));
    const shared = (group: (typeof groups)[number]): number =>
      [...trials].filter((trial) => group.trials.has(trial)).length;
    const owner = peers.find((group) =>
      isVague ? isExplained && shared(group) > 0 : shared(group) === trials.size && group.trials.size === trials.size,
    );
    if (owner) owner.hits.push(...family);
    else groups.push({ hits: family, trials, needsFault });
  }
  return groups.map((group) => group.hits);
}
