import { protocolNamed } from '../../protocols/index.js';
import { SHORT_PROMPT } from '../../replay/client/final-checks.js';
import { FailureFiles } from '../../replay/hunt/failure-files.js';
import { RECORDED_PACE } from '../../replay/player.js';
import { CONFIRMATIONS, Probe, turnCount, type ProbeRow } from '../../replay/probe/probe.js';
import { recordingsFolder } from '../../store/location.js';
import { clip, count, safeJson, safeLine } from '../../support/display.js';
import { isHttp, parseUpstream } from '../../wire/upstream.js';
import { requireOneHost, stopSignal } from '../live.js';
import { colors, printLines, table, tell } from '../output.js';
import type { TrialFlags } from '../trial-options.js';

interface Options extends TrialFlags {
  protocol?: string;
  shortPrompt?: string;
  longPrompt?: string;
  toolPrompt?: string;
  command: string;
}

export async function run(agent: string[], options: Options): Promise<number> {
  const { upstream, command } = options;
  requireOneHost(upstream, agent);
  const target =
    upstream === undefined ? { command: agent, framing: options.framing } : { upstream: parseUpstream(upstream) };
  const protocol = protocolNamed(options.protocol ?? (target.upstream && !isHttp(target.upstream) ? 'ahp' : 'acp'));
  tell(
    `this will run up to ${count(turnCount(protocol), 'live turn')}, and up to ${3 * CONFIRMATIONS} more for each failure; live turns cost tokens; it grants only: ${command}`,
  );
  if (options.dryRun) return 0;

  const stop = new AbortController();
  void stopSignal().then(() => stop.abort());
  const rows = await new Probe(target, {
    ...options,
    protocol,
    prompts: {
      short: options.shortPrompt ?? SHORT_PROMPT,
      long: options.longPrompt ?? 'Count from one to sixty in words, one to a line. Use no tools.',
      tool:
        options.toolPrompt ?? `Run exactly this shell command, once, in the foreground, and nothing else: ${command}`,
    },
    files: new FailureFiles(options.output ?? recordingsFolder(), 'probe'),
    pace: { ...RECORDED_PACE, speed: Infinity },
    timeoutMs: options.timeout,
    startMs: options.startTimeout,
    signal: stop.signal,
    tell,
  }).run();

  await printLines(options.json ? [safeJson(rows, 2)] : resultLines(rows));
  const [held, failed, unreached] = (['held', 'failed', 'not reached'] as const).map(
    (verdict) => rows.filter((row) => row.verdict === verdict).length,
  );
  tell(`${stop.signal.aborted ? 'interrupted: ' : ''}${held} held, ${failed} failed, ${unreached} not reached`);
  const hasTested = rows.some(({ verdict, faults = [] }) => verdict === 'held' && faults.length > 0);
  return failed! > 0 ? 1 : stop.signal.aborted || !hasTested ? 2 : 0;
}

function resultLines(rows: readonly ProbeRow[]): string[] {
  const cells = rows.map(({ situation, verdict, cause, message = '' }) => [
    situation,
    verdict,
    safeLine(cause ?? clip(message, 100)),
  ]);
  const details = rows.flatMap(({ situation, message, faults = [], recording }) => {
    if (recording === undefined) return [];
    const lines = [message!, ...faults.map((fault) => `fault:     ${fault}`), `recording: ${recording}`];
    return ['', colors.bold(situation), ...lines.map((line) => `  ${safeLine(line)}`)];
  });
  return [...table([['situation', 'verdict', 'why'], ...cells]), ...details];
}
