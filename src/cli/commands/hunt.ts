import { REDACTED } from '../../core/entry.js';
import { parseFilter } from '../../core/filter.js';
import { isChain } from '../../core/step.js';
import { drivenHost } from '../../replay/client/plan.js';
import { FailureFiles } from '../../replay/hunt/failure-files.js';
import { hunt, MOST_RUNS_PER_FAILURE, RERUNS, type HuntFailure } from '../../replay/hunt/hunt.js';
import { surveyOf, type Survey } from '../../replay/hunt/points.js';
import { scheduleOf, type Trial } from '../../replay/hunt/schedule.js';
import { clientTrials, hostTrials, speedFor } from '../../replay/hunt/trials.js';
import { RECORDED_PACE } from '../../replay/player.js';
import { wasOverHttp } from '../../replay/recorded.js';
import { recordingsFolder } from '../../store/location.js';
import { redactArgument } from '../../store/redaction/places.js';
import { count, safeJson, safeLine, shellWord } from '../../support/display.js';
import { UserError } from '../../support/errors.js';
import { isHttp, parseUpstream } from '../../wire/upstream.js';
import { stopSignal } from '../live.js';
import { openForCommand } from '../open.js';
import { colors, printLines, tell } from '../output.js';
import type { TrialFlags } from '../trial-options.js';

interface Options extends TrialFlags {
  client?: string;
  seed: number;
  budget?: number;
  at?: string;
  speed: number;
}

export async function run(path: string, agent: string[], options: Options): Promise<number> {
  const { client, upstream } = options;
  if ([client, upstream, agent[0]].filter((given) => given !== undefined).length !== 1) {
    throw new UserError('give one of --client COMMAND, --upstream URL or -- AGENT ARG...');
  }
  const target =
    upstream === undefined ? { command: agent, framing: options.framing } : { upstream: parseUpstream(upstream) };
  const recording = await openForCommand(path);
  const host = drivenHost(recording, { isForProcess: agent.length > 0 });
  const side = client === undefined ? 'host' : 'client';
  const { reconnectMethod } = host.protocol.replay;
  const hasStreams = client === undefined ? target.upstream && isHttp(target.upstream) : wasOverHttp(host);
  const scheduleFor = ({ points, lastEnd, canLoad }: Survey): Trial[] =>
    scheduleOf(
      points,
      { side, reconnectMethod, hasStreams, restartAfter: agent.length > 0 && canLoad ? lastEnd : undefined },
      options,
    );
  const aim = options.at === undefined ? undefined : parseFilter(options.at);
  const recorded = surveyOf(side === 'host' && isChain(recording) ? recording.entries() : host.entries(), { aim });
  const schedule = scheduleFor(recorded);
  if (schedule.length === 0) {
    const advice = options.at === undefined ? 'record a run with a turn in it' : 'none that does matches --at';
    throw new UserError(`${path} has no point at which a fault fits: ${advice}`);
  }
  tell(
    client === undefined
      ? costOf(schedule, recorded.turns)
      : `running the client once with no fault, and then in ${count(schedule.length, 'trial')}`,
  );
  if (options.dryRun) {
    await printLines(options.json ? [safeJson(schedule, 2)] : schedule.map((faults) => safeLine(faults.join('; '))));
    return 0;
  }

  const files = new FailureFiles(options.output ?? recordingsFolder(), 'hunt');
  const stop = new AbortController();
  void stopSignal().then(() => stop.abort());
  const trialOptions = {
    ...options,
    pace: { ...RECORDED_PACE, speed: options.speed },
    timeoutMs: options.timeout,
    startMs: options.startTimeout,
    signal: stop.signal,
  };
  const failures: Failure[] = [];
  const { tried, inconclusive, unconfirmed } = await hunt({
    turns: recorded.turns,
    scheduleFor(live) {
      // A live model has its own words and timing, but `--at` names recorded frames.
      const points = side === 'host' && !aim ? live.points : recorded.points;
      // It runs no more trials than it has announced.
      return scheduleFor({ ...live, points }).slice(0, schedule.length);
    },
    side,
    runTrial:
      client === undefined
        ? hostTrials(recording, target, trialOptions)
        : clientTrials(recording, client, trialOptions),
    jobs: options.jobs,
    files,
    signal: stop.signal,
    tell,
    async report(caught) {
      const { symptom, also, faults, turns, trials, recurred, recording: file } = caught;
      const command = commandFor(caught, path, agent, options);
      const { cause, text: message } = symptom;
      failures.push({
        cause,
        message,
        also,
        faults,
        turns,
        trials,
        recurred,
        reruns: RERUNS,
        recording: file,
        command,
      });
      if (!options.json) await printLines(failureLines(failures.at(-1)!));
    },
  });

  if (options.json) await printLines([safeJson(failures, 2)]);
  if (failures.some(({ command }) => command.includes(REDACTED)))
    tell(`put the credential back where a command says ${REDACTED}`);
  const doubts = [
    ...unconfirmed.map(
      ({ symptom, recording: file }) =>
        `not confirmed: ${symptom.cause} showed, but not again when run alone; see ${file}`,
    ),
    ...(inconclusive > 0
      ? [`not tested: in ${count(inconclusive, 'trial')} a fault never fired, or a turn never ran`]
      : []),
  ];
  if (options.json) doubts.forEach(tell);
  else await printLines(doubts.map(safeLine));
  tell(
    `${stop.signal.aborted ? 'interrupted: ' : ''}${count(failures.length, 'failure')} in ${count(tried, 'trial')}, with seed ${options.seed}`,
  );
  return failures.length > 0 ? 1 : stop.signal.aborted || tried === inconclusive ? 2 : 0;
}

interface Failure extends Pick<HuntFailure, 'also' | 'faults' | 'turns' | 'trials' | 'recurred' | 'recording'> {
  cause: string;
  message: string;
  reruns: number;
  command: string;
}

/** Each trial ends with a follow-up prompt. Two runs with no fault come on top, one of them with that prompt. */
function costOf(schedule: readonly Trial[], turns: number): string {
  const added = schedule.flat().filter((fault) => /^(preempt|steer|queue) /.test(fault)).length;
  const total = (schedule.length + 1) * (turns + 1) + turns + added;
  return `this will run up to ${count(total, 'live turn')} in ${count(schedule.length, 'trial')}, and up to ${MOST_RUNS_PER_FAILURE * (turns + 3)} more for each failure; live turns cost tokens and run commands`;
}

function failureLines(failure: Failure): string[] {
  const { cause, message, also, faults, turns, trials, recurred, reruns, recording, command } = failure;
  const details = [
    message,
    ...(faults.length > 0 ? faults : ['none']).map((fault) => `fault:     ${fault}`),
    ...(turns ? [`turns:     ${turns.join(', ')}`] : []),
    ...(also.length > 0 ? [`also as:   ${also.join(', ')}`] : []),
    `recurs:    ${recurred} of ${reruns} reruns; ${count(trials, 'trial')} hit it`,
    `recording: ${recording}`,
    `reproduce: ${command}`,
  ];
  return [colors.red(colors.bold(safeLine(cause))), ...details.map((line) => `  ${safeLine(line)}`), ''];
}

/** Credentials are left out of it, like everywhere else. */
function commandFor(
  { faults, turns, symptom, lingerMs }: HuntFailure,
  path: string,
  agent: string[],
  options: Options,
): string {
  const { client, upstream, cwd, timeout, startTimeout, allowSideEffects } = options;
  const speed = speedFor(faults, options.speed);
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
          ...when(options.framing, '--framing', options.framing!),
          ...when(symptom.cause === 'hang', '--timeout', `${timeout}ms`, '--start-timeout', `${startTimeout}ms`),
          '--follow-up',
          '--audit',
          ...when(symptom.isFinding, '--fail-on', 'warning'),
          '--linger',
          `${lingerMs}ms`,
          ...(upstream === undefined ? ['--', ...agent] : ['--upstream', upstream]),
        ]
      : ['replay', ...shared, '--client', client];
  return ['agent-tape', ...words.map((word, index) => redactArgument(word, words[index - 1], () => {}))]
    .map(shellWord)
    .join(' ');
}
