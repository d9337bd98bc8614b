import { Switchboard } from '../../proxy/switchboard.js';
import { claimFile } from '../../recording/database.js';
import type { Verdict } from '../../recording/live/follower.js';
import { startRecorder, type Recorder } from '../../recording/live/recorder.js';
import { newRecordingPath } from '../../recording/location.js';
import { count, shellWord } from '../../support/display.js';
import { UserError } from '../../support/errors.js';
import { startAgent } from '../../wire/agent.js';
import { OwnStdioLink } from '../../wire/stdio.js';
import type { ListenAddress } from '../definitions/live.js';
import { exitLike, planFaults, printFindings, requireOneHost, STOP_SIGNALS, stopSignal } from '../live.js';
import { tell } from '../output.js';

interface Options {
  upstream?: string;
  listen: ListenAddress;
  allowOrigin?: string[];
  output?: string;
  fault?: string[];
}

/** How long an exit may wait for the findings to catch up with a flood. */
const CHECK_AT_EXIT_MS = 1000;

export async function run(agent: string[], options: Options): Promise<number> {
  requireOneHost(options.upstream, agent);
  return options.upstream === undefined ? recordAgent(agent, options) : recordHost(options.upstream, options);
}

async function recordHost(address: string, options: Options): Promise<number> {
  const { dial, isLocal, mergedUrl, parseUpstream, upstreamName } = await import('../../wire/dial.js');
  const upstream = parseUpstream(address);
  if (isLocal(upstream) && upstream.url.port === String(options.listen.port)) {
    throw new UserError(
      `cannot listen on port ${options.listen.port}: the port is in use as the upstream's; choose another with --listen`,
    );
  }
  const faults = await planFaults(options.fault, { canRestart: false });
  const stopped = stopSignal();
  const board = new Switchboard({ faults, tell });
  const listener = await board.listen(
    { ...options.listen, allowedOrigins: options.allowOrigin },
    (knock) => dial(upstream, knock),
    (target) => mergedUrl(upstream, target),
  );

  let recorder: Recorder;
  try {
    recorder = startRecorder(options.output ?? newRecordingPath(), {
      finding: (finding) => void printFindings([finding], process.stderr),
      trouble: tell,
    });
  } catch (error) {
    await listener.close();
    throw error;
  }
  board.tap = recorder.tap;
  const setting = {
    'chat.remoteAgentHostsEnabled': true,
    'chat.remoteAgentHosts': [{ address: listener.url, name: 'agent-tape' }],
  };
  tell(`listening on ${listener.url} for ${upstreamName(upstream)}, and recording to ${recorder.path}`);
  tell(`in VS Code's settings.json: ${JSON.stringify(setting).slice(1, -1)}`);
  if (upstream.url.search === '') tell('if the host wants a token, add it there as "connectionToken"');

  await stopped;
  const closed = listener.close();
  board.closeAll();
  const [verdict] = await Promise.all([recorder.close(CHECK_AT_EXIT_MS), closed]);
  faults?.idle().forEach(tell);
  await sumUp(recorder, verdict);
  return exitLike({ code: 0 });
}

async function recordAgent(command: string[], options: Options): Promise<number> {
  const faults = await planFaults(options.fault, { isQuiet: true });
  const reading = faults ? 'lines' : 'chunks';
  if (options.output !== undefined) claimFile(options.output);
  void stopSignal();
  const agent = await startAgent(command, reading);
  for (const signal of STOP_SIGNALS) process.on(signal, () => agent.stop(signal));
  for (const signal of ['SIGQUIT', 'SIGUSR1', 'SIGUSR2'] as const) process.on(signal, () => agent.signal(signal));

  let recorder: Recorder;
  try {
    recorder = startRecorder(options.output ?? newRecordingPath(), { trouble: tell });
  } catch (error) {
    agent.crash();
    throw error;
  }
  let wasRefused = false;
  const board = new Switchboard({ faults, tell: (problem) => ((wasRefused = true), tell(problem)) });
  board.tap = recorder.tap;
  await board.join(new OwnStdioLink(reading), agent, { transport: 'stdio', command }).ended;

  const verdict = await recorder.close(CHECK_AT_EXIT_MS);
  faults?.idle().forEach(tell);
  // An editor shows an agent's stderr as the agent's own, so we add to it only when there is something to look at.
  if (process.stderr.isTTY || verdict?.findings.some(({ severity }) => severity !== 'info'))
    await sumUp(recorder, verdict);
  return exitLike(wasRefused ? { code: 2 } : await agent.ended);
}

async function sumUp({ path }: Recorder, verdict: Verdict | undefined): Promise<void> {
  if (!verdict) return;
  const { findingsSummary } = await import('../finding-text.js');
  const { entries, findings, unchecked } = verdict;
  const rules = [...new Set(findings.map(({ rule }) => rule))].join(', ');
  const rest = unchecked > 0 ? `, with ${count(unchecked, 'entry', 'entries')} not checked yet` : '';
  tell(
    `recorded ${count(entries, 'entry', 'entries')} to ${path}: ${findingsSummary(findings)}${rules && ` (${rules})`}${rest}`,
  );
  if (findings.length > 0 || unchecked > 0) tell(`see: agent-tape check ${shellWord(path)}`);
}
