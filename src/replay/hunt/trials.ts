// One run of the peer under test, with some faults, and what went wrong in it.
import { checkEntries } from '../../analysis/checker.js';
import { FaultPlan } from '../../proxy/faults/plan.js';
import { ScratchRecorder } from '../../proxy/recorder/scratch.js';
import { RelayGroup } from '../../proxy/relay-group.js';
import type { Recording } from '../../store/recording.js';
import { clip } from '../../support/display.js';
import { drive, type DriveOptions, type Target } from '../client/drive.js';
import type { FolderOptions } from '../client/folders.js';
import { loadPlan, type ClientPlan } from '../client/plan.js';
import { runClient } from '../host/client-process.js';
import { serve } from '../host/serve.js';
import type { Pace } from '../player.js';
import { recordedHosts } from '../recorded.js';
import { NOTHING_PLAYED } from '../report.js';
import { surveyOf, type Survey } from './points.js';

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

export type HostTrialOptions = TrialOptions & FolderOptions & Pick<DriveOptions, 'command'>;
export type HostRun = Pick<DriveOptions, 'followsUp' | 'audits' | 'lingerMs' | 'cwd'> & TrialSetup;

/** How long a host must be quiet before we believe that it has finished what a fault set off. */
const LINGER_MS = 400;
/** Beside other trials, a start may take this many times as long as it did alone. */
const SLOWEST_START = 20;
/** After these, a tool call that should have stopped may still be running. */
const STOPS_WORK = /^(cancel(?! idle)|preempt|deny) /;
/** How often a client's time is checked. */
const WATCH_MS = 250;
const ignore = (): void => {};

/** How long a trial listens for late work, and waits for a start, in the light of a run with no fault. */
export function timesFor(
  faults: readonly string[],
  healthy: Survey | undefined,
  { timeoutMs, startMs }: TrialOptions,
): Pick<DriveOptions, 'lingerMs'> & Pick<TrialOptions, 'startMs'> {
  if (!healthy) return { lingerMs: LINGER_MS, startMs };
  return {
    lingerMs: LINGER_MS + (faults.some((fault) => STOPS_WORK.test(fault)) ? healthy.longestToolMs : 0),
    startMs: Math.min(startMs, timeoutMs + SLOWEST_START * healthy.startMs),
  };
}

export async function runOnHost(
  plan: ClientPlan,
  target: Target,
  options: HostTrialOptions & HostRun,
): Promise<TrialResult> {
  const scratch = new ScratchRecorder('the trial');
  const faults = new FaultPlan(options.faults);
  const relays = new RelayGroup({ faults, tell: ignore });
  relays.tap = scratch.tap;
  const driving = { ...options, relays, patienceMs: options.timeoutMs, tell: ignore, diverge: ignore };
  const { failures, untested, leftOut } = await drive(plan, target, driving);
  const run = scratch.recording;
  const symptoms = [
    ...findingsIn(run, 'client').filter(
      ({ cause }) => !faults.hasCancelledTooLate || cause !== 'acp/cancel-wrong-result',
    ),
    ...failures.map(({ kind, text }) => ({
      cause: kind,
      text: kind === 'crash' ? withComplaint(text, stderrOf(run)) : text,
    })),
  ];
  return { symptoms, untested, leftOut, run, lingerMs: options.lingerMs };
}

export function hostTrials(recording: Recording, target: Target, options: HostTrialOptions): RunTrial {
  const planFor = (turns?: readonly number[]): ClientPlan =>
    loadPlan(recording, { ...options, turns, isForProcess: 'command' in target });
  const whole = planFor();
  let healthy: Survey | undefined;
  return async (setup) => {
    const checks = !setup.isPlain;
    const result = await runOnHost(setup.turns ? planFor(setup.turns) : whole, target, {
      ...options,
      ...setup,
      ...timesFor(setup.faults, healthy, options),
      followsUp: checks,
      audits: checks,
    });
    if (setup.isPlain) healthy = surveyOf(result.run.entries());
    return result;
  };
}

/** Frames can come in one tick with a reconnect's answer only if the host is still streaming then, so it keeps the recorded pace. */
export function speedFor(faults: readonly string[], speed: number): number {
  const isBatchedAfterCut = ['cut ', 'batch '].every((action) => faults.some((fault) => fault.startsWith(action)));
  return isBatchedAfterCut ? Math.min(1, speed) : speed;
}

export function clientTrials(
  recording: Recording,
  command: string,
  options: TrialOptions & { allowSideEffects?: boolean },
): RunTrial {
  const { reconnects } = recordedHosts(recording)[0].protocol;
  const recordedMs = (recording.row(recording.length)?.entry.t ?? 0) / Math.min(1, options.pace.speed);
  let healthyMs: number | undefined;
  return async ({ faults }) => {
    const pace = { ...options.pace, speed: speedFor(faults, options.pace.speed) };
    const served = await serve(recording, { ...options, pace, faults, tell: ignore });
    const start = performance.now();
    // The first run has no faults, and shows how long the client needs once it has connected.
    const isUnmeasured = healthyMs === undefined || pace.speed !== options.pace.speed;
    const limitMs = options.timeoutMs + (healthyMs ?? 0) + (isUnmeasured ? recordedMs : 0);
    const connectedAt = (): number | undefined => served.run.recording.row(1)?.entry.t;
    const stop = new AbortController();
    let hang: string | undefined;
    const timer = setInterval(() => {
      const connected = connectedAt();
      if (performance.now() - start < (connected === undefined ? options.startMs : connected + limitMs)) return;
      const reason = served.host.waitingFor();
      hang ??= `the client did not ${connected === undefined ? 'connect' : 'finish'}${reason ? `; the host was waiting for ${reason}` : ''}`;
      stop.abort();
    }, WATCH_MS);
    const abort = (): void => stop.abort();
    options.signal.addEventListener('abort', abort);
    const { status, output } = await runClient(command, {
      url: served.url,
      faults,
      isQuiet: true,
      signal: stop.signal,
    });
    options.signal.removeEventListener('abort', abort);
    clearInterval(timer);
    healthyMs ??= performance.now() - start - (connectedAt() ?? 0);
    await served.close();

    const run = served.run.recording;
    const symptoms = findingsIn(run);
    // A client whose agent died, or whose turn was cancelled, is right to say so in its status.
    const mayFail = !reconnects && faults.some((fault) => /^(cut|drop-stream|cancel) /.test(fault));
    const how = status === undefined ? 'was killed' : `exited with status ${status}`;
    if (hang) symptoms.push({ cause: 'hang', text: hang });
    else if (status !== 0 && !mayFail)
      symptoms.push({
        cause: status === undefined ? 'crash' : `status ${status}`,
        text: withComplaint(`the client ${how}`, output.split('\n')),
      });
    const isUnplayed = faults.length === 0 && served.host.unplayed().prompts.received === 0;
    return { run, symptoms, untested: isUnplayed ? [NOTHING_PLAYED] : (served.faults?.idle() ?? []) };
  };
}

function stderrOf(run: Recording): string[] {
  return [...run.entries()].flatMap((entry) => (entry.dir === 'stderr' ? entry.line : []));
}

/** Adds the line of a program's output that best says why it failed. */
function withComplaint(text: string, output: readonly string[]): string {
  const lines = output.map((line) => line.trim()).filter(Boolean);
  const words = lines.find((line) => /error|fail/i.test(line) && !/^(at|throw) /.test(line)) ?? lines.at(-1);
  return words ? `${text}: ${clip(words, 300)}` : text;
}

/** `ours` is the side that we played, whose findings say nothing of the peer under test. */
function findingsIn(run: Recording, ours?: 'client'): Symptom[] {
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
