import { checkEntries } from '../../analysis/checker.js';
import { ScratchRecorder } from '../../proxy/recorder/scratch.js';
import { RelayGroup } from '../../proxy/relay-group.js';
import { drive } from '../../replay/client/drive.js';
import { loadPlan } from '../../replay/client/plan.js';
import { divergenceLines } from '../../replay/report.js';
import { safeLine } from '../../support/display.js';
import { parseUpstream } from '../../wire/dial.js';
import { findingsSummary } from '../finding-text.js';
import { planFaults, printFindings, recordRun, requireOneHost, stopSignal } from '../live.js';
import { openForCommand } from '../open.js';
import { printLines, tell, tellLines } from '../output.js';

interface Options {
  upstream?: string;
  speed: number;
  maxIdle: number;
  timeout: number;
  linger: number;
  audit?: boolean;
  turns?: number[];
  conn?: number;
  cwd?: string;
  allowSideEffects?: boolean;
  failOn: 'error' | 'warning';
  fault?: string[];
  output?: string;
}

export async function run(path: string, command: string[], options: Options): Promise<number> {
  requireOneHost(options.upstream, command);
  const target = options.upstream === undefined ? { command } : { upstream: parseUpstream(options.upstream) };
  const faults = await planFaults(options.fault, { canRestart: 'command' in target });
  const plan = loadPlan(await openForCommand(path), { ...options, isForProcess: 'command' in target });
  const recorder = recordRun(path, options.output);
  const scratch = recorder ? undefined : new ScratchRecorder('the new run');
  const relays = new RelayGroup({ faults, tell });
  relays.tap = (recorder ?? scratch)!.tap;

  const stop = new AbortController();
  void stopSignal().then(() => stop.abort());
  const { failures, untested, leftOut } = await drive(plan, target, {
    relays,
    pace: { speed: options.speed, maxIdleMs: options.maxIdle },
    patienceMs: options.timeout,
    lingerMs: options.linger,
    audits: options.audit ?? false,
    cwd: options.cwd,
    allowSideEffects: options.allowSideEffects,
    signal: stop.signal,
    tell,
    diverge: (divergence) => tellLines(divergenceLines(divergence)),
  }).catch(async (error: unknown) => {
    await recorder?.close(0);
    throw error;
  });

  const findings = scratch
    ? checkEntries(scratch.recording.entries())
    : ((await recorder!.close(Infinity))?.findings ?? []);
  leftOut.forEach(tell);
  await printLines(
    [...failures.map(({ kind, text }) => `${kind}: ${text}`), ...untested.map((text) => `not tested: ${text}`)].map(
      safeLine,
    ),
  );
  await printFindings(findings, process.stdout);
  tell(
    `${stop.signal.aborted ? 'stopped early' : 'the new run'}: ${findingsSummary(findings)}${recorder ? `; it is in ${recorder.path}` : ''}`,
  );
  if (stop.signal.aborted) return 2;
  const isBad = findings.some(({ severity }) => severity === 'error' || severity === options.failOn);
  return failures.length > 0 || isBad ? 1 : untested.length > 0 ? 2 : 0;
}
