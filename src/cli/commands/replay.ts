import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { frameText } from '../../analysis/describe.js';
import type { ReconnectStyle } from '../../core/parts/host-model.js';
import { MemoryRecorder } from '../../proxy/recorder/memory.js';
import { recorderAbove } from '../../proxy/hops/above.js';
import type { Recorder } from '../../proxy/recorder/recorder.js';
import { RelayGroup } from '../../proxy/relay-group.js';
import { runClient } from '../../replay/host/client-process.js';
import { Replay } from '../../replay/host/fake-host.js';
import { progressFile } from '../../replay/host/progress-file.js';
import { hasLowerHop } from '../../replay/recorded.js';
import { divergenceLines, NOTHING_PLAYED, unplayedLines } from '../../replay/report.js';
import { count } from '../../support/display.js';
import { UserError } from '../../support/errors.js';
import { ABRUPT, type Ending } from '../../wire/link.js';
import { OwnStdioLink } from '../../wire/stdio.js';
import { DEFAULT_PORT, type ListenAddress } from '../definitions/live-options.js';
import { offerControl, planFaults, recordRun, tellFired } from '../live.js';
import { openForCommand } from '../open.js';
import { tell, tellLines } from '../output.js';
import { exitLike, stopSignal } from '../signals.js';
import { vscodeSettingsLines } from '../vscode-settings.js';

interface Options {
  listen?: ListenAddress;
  stdio?: boolean;
  client?: string;
  speed: number;
  maxIdle: number;
  strict?: boolean;
  reconnect: ReconnectStyle;
  stopAt?: number;
  once?: boolean;
  autoplay?: boolean;
  ignoreField?: string[];
  conn?: number;
  allowSideEffects?: boolean;
  allowOrigin?: string[];
  fault?: string[];
  output?: string;
}

export async function run(path: string, options: Options): Promise<number> {
  const { client, stdio, stopAt } = options;
  const recording = await openForCommand(path);
  const mayBeBackend = stdio && options.output === undefined && hasLowerHop(recording);
  // If this process is the host itself, the recorder above has its traffic already.
  const above = mayBeBackend ? await recorderAbove(process.ppid) : undefined;
  const faults = await planFaults(options.fault, { inherited: above?.welcome.faults });
  if (stopAt !== undefined && stopAt > recording.length) {
    throw new UserError(`there is no entry ${stopAt}: ${path} has ${count(recording.length, 'entry', 'entries')}`);
  }
  const host = new Replay(recording, {
    ...options,
    pace: { speed: options.speed, maxIdleMs: options.maxIdle },
    isBelow: above !== undefined,
    improvises: above?.welcome.isDisturbed,
    ignoreFields: options.ignoreField,
    progress:
      stdio && options.conn === undefined && !above
        ? progressFile(path, options.autoplay ? 'autoplay' : 'acted', tell)
        : undefined,
    tell,
  });
  const listen = stdio ? undefined : (options.listen ?? { port: client === undefined ? DEFAULT_PORT : 0 });
  if (!stdio && !options.listen && client === undefined && !host.isServer && host.transports.transport !== 'http')
    throw new UserError(`${path} is of an agent process: give --stdio, --listen [HOST:]PORT or --client COMMAND`);
  host.on(
    'divergence',
    (divergence) => (tellLines(divergenceLines(divergence)), above?.diverged(divergenceLines(divergence))),
  );
  if (stopAt !== undefined) offerSteps(host, stopAt, !stdio);

  const relays = new RelayGroup({ faults, tell });
  const endings: Promise<unknown>[] = [stopSignal(), ...(options.strict ? [once(host, 'divergence')] : [])];
  const listener =
    listen &&
    (await relays.listen({ ...listen, ...host.transports, allowedOrigins: options.allowOrigin }, async (upgrade) =>
      host.connect(upgrade),
    ));
  let recorder: Recorder | undefined;
  try {
    recorder = above ?? recordRun(path, options.output);
  } catch (error) {
    await listener?.close();
    throw error;
  }
  const history = recorder ?? new MemoryRecorder();
  relays.tap = history.tap;
  const control = await offerControl(
    { relays, recorder: history, played: path, onFired: tellFired },
    { isStdio: stdio },
  );

  let ending: Ending = { code: 0 };
  const stopClient = new AbortController();
  const running =
    listener && client !== undefined
      ? runClient(client, { url: listener.url, faults: options.fault ?? [], isQuiet: false, signal: stopClient.signal })
      : undefined;
  if (running) endings.push(running.then(({ status }) => (ending = { code: status === 0 ? 0 : 1 })));
  else if (listener) {
    tell(`listening on ${listener.url}, and replaying ${path}`);
    if (host.isServer) vscodeSettingsLines(listener.url).forEach(tell);
    host.on('finished', () => tell('played to the end'));
    if (options.once) endings.push(once(host, 'finished').then(() => relays.emptied()));
  } else {
    const { link, player } = host.connect();
    const relay = relays.join(new OwnStdioLink('lines'), link, { transport: 'stdio', hop: above && host.hop }, player);
    endings.push(relay.ended.then((close) => (ending = exitOf(close))));
  }
  await Promise.race(endings);

  await control?.close();
  stopClient.abort();
  await running;
  const { code, signal } = ending;
  const closed = listener?.close();
  host.stop();
  relays.closeAll();
  await Promise.all([closed, recorder?.close(0)]);
  // The other recorded agent processes belong to other runs of this command.
  const unplayed = host.unplayed(stdio && host.position > 0);
  tellLines(unplayedLines(unplayed));
  const { received, recorded } = unplayed.prompts;
  const idle = relays.faults?.idle() ?? [];
  // An editor starts and ends agent processes that it never prompts, and a fault may end a client before its prompt.
  const mayBeUnused = (stdio && !options.strict) || (relays.faults !== undefined && idle.length === 0);
  const untested = [...idle, ...(received === 0 && !mayBeUnused ? [NOTHING_PLAYED] : [])];
  for (const reason of untested) tell(`not tested: ${reason}`);
  if (host.divergences.length > 0) return exitLike({ code: 1 });
  if (code || signal) return exitLike({ code, signal });
  return exitLike({ code: untested.length > 0 ? 2 : options.strict && received < recorded ? 1 : 0 });
}

/** A recorded agent's exit is repeated. A WebSocket's close code is no exit status. */
function exitOf({ code = 0, signal }: Ending): Ending {
  return { code: code <= 255 ? code : Number(code === ABRUPT), signal };
}

function offerSteps(host: Replay, stopAt: number, hasKeyboard: boolean): void {
  const how = hasKeyboard ? 'Enter plays it, and "c" the rest' : `kill -USR2 ${process.pid} plays it`;
  host.pauseAt(({ entry }) => entry.n >= stopAt);
  host.on('paused', (row) => tell(`stopped before entry ${row.entry.n}: ${frameText(row)}; ${how}`));
  const step = (): unknown => host.pausedAt && host.step();
  process.on('SIGUSR2', step);
  if (hasKeyboard)
    createInterface({ input: process.stdin }).on('line', (line) => (line.trim() === 'c' ? host.resume() : step()));
}
