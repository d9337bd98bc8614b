// Runs a schedule of trials, groups what fails by cause, and shrinks each failure.
import type { Recording } from '../../store/recording.js';
import { UserError } from '../../support/errors.js';
import { momentsOf } from './moments.js';
import { canCancel, type Trial } from './schedule.js';
import type { RunTrial, Symptom } from './trials.js';

export interface HuntFailure {
  symptom: Symptom;
  faults: readonly string[];
  /** Absent when it takes them all, or when the turns are the client's to choose. */
  turns: readonly number[] | undefined;
  /** How many of the schedule's trials failed with this cause. */
  trials: number;
  /** How many of RERUNS more runs of the shrunk trial failed with it. */
  recurred: number;
  /** A run that shows it. The caller closes it. */
  run: Recording;
}

export interface HuntPlan {
  schedule: readonly Trial[];
  runTrial: RunTrial;
  /** How many turns there are to shrink; 0 if they are not ours to leave out. */
  turns: number;
  signal: AbortSignal;
  onProgress(phase: 'trying' | 'shrinking', done: number, total: number): void;
  tell(text: string): void;
}

export interface HuntResult {
  catches: HuntFailure[];
  /** The trials that ran, and those left out because a cancel could not land inside the live turn. */
  tried: number;
  skipped: number;
  /** Those that ran and proved nothing, because a fault never fired or a turn never ran. */
  inconclusive: number;
}

export const RERUNS = 3;
export const MOST_SHRINKS = 8;

export async function hunt(plan: HuntPlan): Promise<HuntResult> {
  const { schedule, runTrial, signal } = plan;
  const baseline = await runTrial([], undefined);
  const liveMoments = new Map(momentsOf(baseline.run.entries()).map((moment) => [moment.where, moment]));
  baseline.run.close();
  baseline.leftOut?.forEach(plan.tell);
  const fatal = baseline.symptoms.find(({ isFinding, cause }) => !isFinding && cause !== 'state');
  if (fatal && !signal.aborted)
    throw new UserError(`it fails with no fault at all, so there is nothing to hunt: ${fatal.text}`);
  if (baseline.untested.length > 0 && !signal.aborted)
    throw new UserError(`there is nothing to hunt, since even with no fault ${baseline.untested[0]}`);
  const known = new Set(baseline.symptoms.map(({ cause }) => cause));
  if (known.size > 0) plan.tell(`not reported, because it happens with no fault too: ${[...known].join(', ')}`);

  const isFair = (trial: Trial): boolean =>
    plan.turns === 0 ||
    trial.every(({ action, moment }) => action !== 'cancel' || canCancel(liveMoments.get(moment!.where) ?? moment!));
  const trials = schedule.filter(isFair);
  const catches = new Map<string, HuntFailure>();
  let [tried, inconclusive] = [0, 0];
  for (const trial of trials) {
    plan.onProgress('trying', tried, trials.length);
    const faults = trial.map(({ text }) => text);
    const { symptoms, untested, run } = await runTrial(faults, undefined);
    const fresh = signal.aborted
      ? []
      : symptoms.filter(
          ({ cause }, index) => !known.has(cause) && symptoms.findIndex((other) => other.cause === cause) === index,
        );
    for (const symptom of fresh) {
      if (!catches.has(symptom.cause))
        catches.set(symptom.cause, { symptom, faults, turns: undefined, trials: 0, recurred: 0, run });
      catches.get(symptom.cause)!.trials++;
    }
    if (![...catches.values()].some((caught) => caught.run === run)) run.close();
    if (signal.aborted) break;
    tried++;
    if (fresh.length === 0 && untested.length > 0) inconclusive++;
  }

  for (const [index, caught] of [...catches.values()].entries()) {
    plan.onProgress('shrinking', index, catches.size);
    await shrink(caught, plan);
  }
  return { catches: [...catches.values()], tried, inconclusive, skipped: schedule.length - trials.length };
}

async function shrink(caught: HuntFailure, { runTrial, turns: turnCount, signal }: HuntPlan): Promise<void> {
  const first = caught.run;
  /** Keeps the attempt if it fails in the same way. */
  const attempt = async (faults: readonly string[], turns: readonly number[] | undefined): Promise<boolean> => {
    if (signal.aborted) return false;
    const { symptoms, run } = await runTrial(faults, turns);
    const symptom = signal.aborted ? undefined : symptoms.find(({ cause }) => cause === caught.symptom.cause);
    // The first run may show other causes too.
    if (!symptom) run.close();
    else if (caught.run !== first) caught.run.close();
    if (symptom) Object.assign(caught, { symptom, faults, turns, run });
    return symptom !== undefined;
  };
  let left = MOST_SHRINKS;
  const trySmaller = async (faults: readonly string[], turns: readonly number[] | undefined): Promise<boolean> =>
    left-- > 0 && attempt(faults, turns);

  for (const fault of caught.faults) {
    if (caught.faults.length > 1)
      await trySmaller(
        caught.faults.filter((other) => other !== fault),
        undefined,
      );
  }
  const all = Array.from({ length: turnCount }, (_, index) => index + 1);
  // Try the first 1, 2, 4… turns until those fail, and then try leaving out each of them.
  for (let length = 1; length < turnCount && !(await trySmaller(caught.faults, all.slice(0, length)));) length *= 2;
  for (const turn of (caught.turns ?? all).toReversed()) {
    const rest = (caught.turns ?? all).filter((other) => other !== turn);
    if (rest.length > 0 && String(rest) !== '1') await trySmaller(caught.faults, rest);
  }
  for (let run = 0; run < RERUNS; run++) if (await attempt(caught.faults, caught.turns)) caught.recurred++;
}
