// Recording, against relays that record nothing. A ratio is taken within each round, and its spread is over the rounds.
import { spawnSync } from 'node:child_process';
import { bareRelay, overStdio, overWebSocket } from './load.js';
import { peerCommand } from './peer.js';
import { metered, newFile, peakMb, sideBySide, tape } from './processes.js';
import { kilobytesOf30Entries, lossAtKill, memoryAfterOutputs } from './recorder.js';
import { printComparison, printComparisonHead, printHead, printRow, spread } from './tables.js';

const FRAMES = 100_000;
const recorder = (port, upstream) => tape('record', '--listen', port, '--upstream', upstream);
const mitmdump = (port, upstream) => [
  ...`mitmdump -q --listen-host 127.0.0.1 -p ${port} --mode reverse:http://${new URL(upstream).host} --set`.split(' '),
  `confdir=${newFile('')}`,
  '-w',
  newFile('.flows'),
];

const compare = (measure, key, sides) => printComparison(measure, ...sides.map((runs) => runs.map((run) => run[key])));

export async function wire({ rounds = 7 }) {
  printComparisonHead('wire');
  const through = (proxy, frames, chats) => () => overWebSocket(proxy, frames, chats);
  const sockets = await sideBySide(rounds, through(recorder, FRAMES), through(bareRelay, FRAMES));
  compare('WebSocket frames a second, against a bare relay', 'perSecond', sockets);
  if (!spawnSync('mitmdump', ['--version']).error) {
    const [others] = await sideBySide(rounds, through(mitmdump, FRAMES / 5));
    compare('The same, against mitmdump', 'perSecond', [sockets[0], others]);
  }
  const mixed = await sideBySide(rounds, through(recorder, FRAMES, 2), through(bareRelay, FRAMES, 2));
  compare('The same, where two chats take turns frame by frame', 'perSecond', mixed);
  compare('WebSocket round trip, ms', 'tripMs', sockets);

  const pipes = (frames) => [tape('record', '--'), peerCommand('pipe')].map((proxy) => () => overStdio(proxy, frames));
  const streams = await sideBySide(rounds, ...pipes(FRAMES));
  compare('stdio frames a second, against a bare pipe', 'perSecond', streams);
  compare('stdio round trip, ms', 'tripMs', streams);
  compare("From the start to the agent's first answer, ms", 'startMs', await sideBySide(2 * rounds + 1, ...pipes(0)));

  printHead('recorder', 'Measure', 'agent-tape');
  for (const [measure, recorders, frames, delaysMs] of [
    ['one new recorder', 1, 2000, [0, 100, 250]],
    ['eight new recorders at once', 8, 2000, [0, 100, 250, 500]],
    ['in a flood', 1, 10_000_000, [300, 600, 1200, 1500, 1800, 2100, 2400]],
  ]) {
    const losses = [];
    for (const ms of delaysMs) {
      const killed = await Promise.all(Array.from({ length: recorders }, () => lossAtKill(frames, ms)));
      losses.push(...killed.map((loss) => loss()));
    }
    printRow(`Age of the oldest frame that a SIGKILL loses, ms: ${measure}`, spread(losses));
  }
  for (const frames of [FRAMES, 10 * FRAMES]) {
    await overWebSocket((...args) => metered(recorder(...args)), frames);
    printRow(`Peak memory after ${spread([frames])} frames, MB`, spread([peakMb()]));
  }
  for (const outputs of [100, 400])
    printRow(`Peak memory after ${outputs} tool outputs of 1 MB, MB`, spread([await memoryAfterOutputs(outputs)]));
  printRow('A recording of 30 entries, KB', spread([await kilobytesOf30Entries()]));
}
