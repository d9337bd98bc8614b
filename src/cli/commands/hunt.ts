import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { REDACTED } from '../../core/entry.js';
import { saveCopy } from '../../formats/new-recording.js';
import { loadPlan } from '../../replay/client/plan.js';
import { hunt, MOST_SHRINKS, RERUNS, type HuntFailure } from '../../replay/hunt/hunt.js';
import { momentsOf } from '../../replay/hunt/moments.js';
import { scheduleOf, type Trial } from '../../replay/hunt/schedule.js';
import { clientTrials, hostTrials, LINGER_MS } from '../../replay/hunt/trials.js';
import { RECORDED_PACE } from '../../replay/player.js';
import { makeFolder, recordingsFolder } from '../../store/location.js';
import { redactArgument } from '../../store/redaction/places.js';
import { count, safeJson, safeLine, shellWord } from '../../support/display.js';
import { UserError } from '../../support/errors.js';
import { parseUpstream } from '../../wire/dial.js';
import { stopSignal } from '../live.js';
import { openForCommand } from '../open.js';
import { colors, printLines, tell } from '../output.js';
import { startProgress, type Progress } from '../progress.js';

interface Options {
  client?: string;
  upstream?: string;
  seed: number;
  budget: number;
  speed: number;
  timeout: number;
  cwd?: string;
  allowSideEffects?: boolean;
  dryRun?: boolean;
  json?: boolean;
  output?: string;
}

export async function run(path: string, agent: string[], options: Options): Promise<number> {
  const { client, upstream } = options;
  if ([client, upstream, agent[0]].filter((given) => given !== undefined).length !== 1) {
    throw new UserError('give one of --client COMMAND, --upstream URL or -- AGENT ARG...');
  }
  const target = upstream === undefined ? { command: agent } : { upstream: parseUpstream(upstream) };
  const recording = await openForCommand(path);
  const plan = loadPlan(recording, { ...options, isForProcess: agent.length > 0 });
  const peer = {
    side: client === undefined ? 'host' : 'client',
    reconnectMethod: plan.host.protocol.replay.reconnectMethod,
  } as const;
  const schedule = scheduleOf(momentsOf(plan.host.entries()), peer, options);
  if (schedule.length === 0)
    throw new UserError(`${path} has no moment at which a fault fits: record a run with a turn in it`);
  tell(
    client === undefined
      ? costOf(schedule, plan.turns)
      : `running the client once with no fault, and then in ${count(schedule.length, 'trial')}`,
  );
  if (options.dryRun) {
    const trials = schedule.map((trial) => trial.map(({ text }) => text));
    await printLines(options.json ? [safeJson(trials, 2)] : trials.map((faults) => faults.join('; ')));
    return 0;
  }

  const folder = options.output ?? recordingsFolder();
  makeFolder(folder);
  const stop = new AbortController();
  void stopSignal().then(() => stop.abort());
  const trialOptions = {
    ...options,
    pace: { ...RECORDED_PACE, speed: options.speed },
    timeoutMs: options.timeout,
    signal: stop.signal,
  };
  let bar: { phase: string; progress: Progress } | undefined;
  const { catches, tried, skipped, inconclusive } = await hunt({
    schedule,
    runTrial:
      client === undefined
        ? hostTrials(recording, target, trialOptions)
        : clientTrials(recording, client, trialOptions),
    turns: client === undefined ? plan.turns : 0,
    signal: stop.signal,
    tell,
    onProgress(phase, done, total) {
      if (bar?.phase !== phase) bar?.progress.stop();
      if (bar?.phase !== phase) bar = { phase, progress: startProgress(phase, total) };
      bar.progress.update(done);
    },
  }).finally(() => bar?.progress.stop());

  const failures: Failure[] = [];
  for (const caught of catches) {
    const { symptom, faults, turns, trials, recurred } = caught;
    const file = freeName(folder, symptom.cause);
    await saveCopy(caught.run, file);
    const command = commandFor(caught, path, agent, options);
    failures.push({
      cause: symptom.cause,
      message: symptom.text,
      faults,
      turns,
      trials,
      recurred,
      reruns: RERUNS,
      recording: file,
      command,
    });
  }
  await printLines(options.json ? [safeJson(failures, 2)] : failures.flatMap(failureLines));
  if (failures.some(({ command }) => command.includes(REDACTED)))
    tell(`put the credential back where a command says ${REDACTED}`);
  if (inconclusive > 0) tell(`not tested: in ${count(inconclusive, 'trial')} a fault never fired, or a turn never ran`);
  if (skipped > 0)
    tell(`left out ${count(skipped, 'trial')}: the live turns are too short for a cancel to land inside them`);
  tell(
    `${stop.signal.aborted ? 'stopped early: ' : ''}${count(failures.length, 'failure')} in ${count(tried, 'trial')}, with seed ${options.seed}`,
  );
  return failures.length > 0 ? 1 : stop.signal.aborted || tried === inconclusive ? 2 : 0;
}

interface Failure extends Pick<HuntFailure, 'faults' | 'turns' | 'trials' | 'recurred'> {
  cause: string;
  message: string;
  reruns: number;
  recording: string;
  command: string;
}

function costOf(schedule: readonly Trial[], turns: number): string {
  const preempts = schedule.flat().filter(({ action }) => action === 'preempt').length;
  const perFailure = (MOST_SHRINKS + RERUNS) * (turns + 2);
  return `this will run up to ${count((schedule.length + 1) * turns + preempts, 'live turn')} in ${count(schedule.length, 'trial')}, and up to ${perFailure} more for each failure; live turns cost tokens and run commands`;
}

function failureLines(failure: Failure): string[] {
  const { cause, message, faults, turns, trials, recurred, reruns, recording, command } = failure;
  const details = [
    message,
    ...faults.map((fault) => `fault:     ${fault}`),
    ...(turns ? [`turns:     ${turns.join(', ')}`] : []),
    `recurs:    ${recurred} of ${reruns} reruns; ${count(trials, 'trial')} hit it`,
    `recording: ${recording}`,
    `reproduce: ${command}`,
  ];
  return [colors.red(colors.bold(safeLine(cause))), ...details.map((line) => `  ${safeLine(line)}`), ''];
}

/** Credentials are left out of it, like everywhere else. */
function commandFor({ faults, turns, symptom }: HuntFailure, path: string, agent: string[], options: Options): string {
  const { client, upstream, cwd, speed, timeout, allowSideEffects } = options;
  const when = (condition: unknown, ...words: string[]): string[] => (condition ? words : []);
  const shared = [
    path,
    '--speed',
    speed === Infinity ? 'max' : String(speed),
    ...faults.flatMap((fault) => ['--fault', fault]),
    ...when(allowSideEffects, '--allow-side-effects'),
  ];
  const words =
    client === undefined
      ? [
          'drive',
          ...shared,
          ...when(turns, '--turns', String(turns)),
          ...when(cwd, '--cwd', cwd!),
          ...when(symptom.cause === 'state', '--audit'),
          ...when(symptom.cause === 'hang', '--timeout', `${timeout}ms`),
          ...when(symptom.isFinding, '--fail-on', 'warning'),
          '--linger',
          `${LINGER_MS}ms`,
          ...(upstream === undefined ? ['--', ...agent] : ['--upstream', upstream]),
        ]
      : ['replay', ...shared, '--client', client];
  return ['agent-tape', ...words.map((word, index) => redactArgument(word, words[index - 1], () => {}))]
    .map(shellWord)
    .join(' ');
}

function freeName(folder: string, cause: string): string {
  for (let copy = 1; ; copy++) {
    const path = join(folder, `hunt-${cause.replace(/\W+/g, '-')}${copy > 1 ? `-${copy}` : ''}.tape`);
    if (!existsSync(path)) return path;
  }
}
