// One run of the peer under test, with some faults, and what went wrong in it.
import { checkEntries } from '../../analysis/checker.js';
import { FaultPlan } from '../../proxy/faults/plan.js';
import { ScratchRecorder } from '../../proxy/recorder/scratch.js';
import { RelayGroup } from '../../proxy/relay-group.js';
import type { Recording } from '../../store/recording.js';
import { drive, type Target } from '../client/drive.js';
import type { FolderOptions } from '../client/folders.js';
import { loadPlan } from '../client/plan.js';
import { runClient } from '../host/client-process.js';
import { serve } from '../host/serve.js';
import type { Pace } from '../player.js';
import { recordedHosts } from '../recorded.js';
import { NOTHING_PLAYED } from '../report.js';

export interface Symptom {
  /** Failures with one cause are one failure: a rule's id, `hang`, `crash`, `error`, `state` or `status N`. */
  cause: string;
  text: string;
  isFinding?: true;
}

export interface TrialResult {
  symptoms: Symptom[];
  /** Why the run tested less than it was meant to. */
  untested: string[];
  leftOut?: string[];
  /** The caller closes it. */
  run: Recording;
}

/** `turns` is absent for all of them. */
export type RunTrial = (faults: readonly string[], turns: readonly number[] | undefined) => Promise<TrialResult>;

export interface TrialOptions {
  pace: Pace;
  timeoutMs: number;
  signal: AbortSignal;
}

/** How long a host must be quiet before we believe that it has finished what a fault set off. */
export const LINGER_MS = 300;
const ignore = (): void => {};

export function hostTrials(recording: Recording, target: Target, options: TrialOptions & FolderOptions): RunTrial {
  return async (faults, turns) => {
    const scratch = new ScratchRecorder('the trial');
    const relays = new RelayGroup({ faults: new FaultPlan(faults), tell: ignore });
    relays.tap = scratch.tap;
    const driving = {
      ...options,
      relays,
      patienceMs: options.timeoutMs,
      lingerMs: LINGER_MS,
      audits: true,
      tell: ignore,
      diverge: ignore,
    };
    const { failures, ...rest } = await drive(
      loadPlan(recording, { ...options, turns, isForProcess: 'command' in target }),
      target,
      driving,
    );
    const run = scratch.recording;
    return {
      ...rest,
      run,
      symptoms: [...findingsIn(run), ...failures.map(({ kind, text }) => ({ cause: kind, text }))],
    };
  };
}

export function clientTrials(
  recording: Recording,
  command: string,
  options: TrialOptions & { allowSideEffects?: boolean },
): RunTrial {
  const { reconnects } = recordedHosts(recording)[0].protocol;
  let healthyMs: number | undefined;
  return async (faults) => {
    const served = await serve(recording, { ...options, faults, tell: ignore });
    const start = performance.now();
    // The first run has no faults, and shows how long the client needs.
    const limitMs =
      options.timeoutMs + (healthyMs ?? options.timeoutMs + (recording.row(recording.length)?.entry.t ?? 0));
    const stop = new AbortController();
    let hang: string | undefined;
    const timer = setTimeout(() => {
      const reason = served.host.waitingFor();
      hang = `the client did not finish${reason ? `; the host was waiting for ${reason}` : ''}`;
      stop.abort();
    }, limitMs);
    const abort = (): void => stop.abort();
    options.signal.addEventListener('abort', abort);
    const { status, output } = await runClient(command, {
      url: served.url,
      faults,
      isQuiet: true,
      signal: stop.signal,
    });
    options.signal.removeEventListener('abort', abort);
    clearTimeout(timer);
    healthyMs ??= performance.now() - start;
    await served.close();

    const run = served.run.recording;
    const symptoms = findingsIn(run);
    // A client whose agent died, or whose turn was cancelled, is right to say so in its status.
    const mayFail = !reconnects && faults.some((fault) => /^(cut|cancel) /.test(fault));
    const lines = output
      .split('\n')
      .map((line) => line.trim())
      .filter(Boolean);
    const words = lines.find((line) => /error|fail/i.test(line) && !/^(at|throw) /.test(line)) ?? lines.at(-1);
    const how = status === undefined ? 'was killed' : `exited with status ${status}`;
    if (hang) symptoms.push({ cause: 'hang', text: hang });
    else if (status !== 0 && !mayFail)
      symptoms.push({
        cause: status === undefined ? 'crash' : `status ${status}`,
        text: `the client ${how}${words ? `: ${words}` : ''}`,
      });
    const isUnplayed = faults.length === 0 && served.host.unplayed().prompts.received === 0;
    return { run, symptoms, untested: isUnplayed ? [NOTHING_PLAYED] : (served.faults?.idle() ?? []) };
  };
}

function findingsIn(run: Recording): Symptom[] {
  return checkEntries(run.entries())
    .filter(({ severity }) => severity !== 'info')
    .map(({ rule, n, message }) => ({ cause: rule, text: `entry ${n}: ${message}`, isFinding: true }));
}
