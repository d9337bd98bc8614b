// Reading a recording of a million frames, against parsing them and against a small recording.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, statSync } from 'node:fs';
import { buildSync } from 'esbuild';
import { hasPty, startInTerminal } from '../test/support/terminal.js';
import { bareRelay, dialWhenUp, freePort, overWebSocket } from './load.js';
import { peerCommand } from './peer.js';
import { launch, metered, newFile, peakMb, sideBySide, tape, timed } from './processes.js';
import { makeRecording } from './recordings.js';
import { printComparison, printComparisonHead } from './tables.js';

const [MILLION, STREAM] = [1_000_000, 200_000];

/** A client with new ids makes each recorded move as soon as it has had the frames before it. */
async function replayed({ file, moves, hostFrames }) {
  const port = await freePort();
  const child = launch(metered(tape('replay', file, '--listen', port, '--speed', 'max', '--strict')));
  const socket = await dialWhenUp(port);
  const start = performance.now();
  let [heard, next] = [0, 0];
  const move = () => {
    while (moves[next]?.after <= heard)
      socket.send(moves[next++].line.replace(/(?<="(?:turnId|clientId)":")\w{8}/, 'ffffffff'));
    if (heard === hostFrames) socket.close();
  };
  socket.on('message', () => (heard++, move()));
  move();
  await once(socket, 'close');
  const perSecond = (1000 * heard) / (performance.now() - start);
  child.kill();
  if ((await child.exited)[0] !== 0 || heard !== hostFrames) throw new Error(`the replay of ${file} diverged`);
  return { perSecond, mb: peakMb() };
}

async function firstScreen({ file }) {
  const start = performance.now();
  const terminal = startInTerminal(['inspect', file], { env: { AGENT_TAPE_HOME: newFile('') } });
  await terminal.shown(/initialize/);
  const ms = performance.now() - start;
  terminal.type('q');
  await terminal.done;
  return ms;
}

export async function files(shapes) {
  const seekScript = new URL('../dist/bench-seek.js', import.meta.url).pathname;
  buildSync({
    entryPoints: ['bench/seek.ts'],
    outfile: seekScript,
    bundle: true,
    format: 'esm',
    platform: 'node',
    external: ['cli-progress', 'diff'],
  });

  for (const shape of shapes) {
    const [large, tenth, small] = [
      await makeRecording(shape, MILLION),
      await makeRecording(shape, MILLION / 10),
      await makeRecording(shape, 1000),
    ];
    const peakOf = async (...args) => (await timed(metered(tape(...args)), newFile('')), peakMb());
    const page = ({ file }, from) => timed(tape('log', file, '--filter', `n:${from}..${from + 49}`));
    const compare = async (measure, rounds, ...sides) =>
      printComparison(measure, ...(await sideBySide(rounds, ...sides)));
    printComparisonHead(`${shape}, 1,000,000 frames`);

    await compare(
      'A first `check`, against reading and parsing, ms',
      3,
      () => timed(tape('check', large.file), newFile('')),
      () => timed(peerCommand('parse', large.wire)),
    );
    await compare(
      'A page of `log`, against 1,000 frames, ms',
      7,
      () => page(large, MILLION / 2),
      () => page(small, 500),
    );
    if (hasPty)
      await compare(
        'The first screen, against 1,000 frames, ms',
        7,
        () => firstScreen(large),
        () => firstScreen(small),
      );
    const { seekMs, foldMs } = JSON.parse(execFileSync(process.execPath, [seekScript, large.file]));
    printComparison('A seek, against a whole fold, ms', [seekMs], [foldMs]);
    await compare(
      '`replay`, against a bare relay, frames a second',
      3,
      async () => (await replayed(large)).perSecond,
      async () => (await overWebSocket(bareRelay, STREAM)).perSecond,
    );
    printComparison(
      'On disk, against the wire, MB',
      ...[large.file, large.wire].map((path) => [statSync(path).size / 2 ** 20]),
    );
    for (const command of ['check', 'export'])
      await compare(
        `Peak memory of \`${command}\`, against 100,000 frames, MB`,
        1,
        () => peakOf(command, large.file),
        () => peakOf(command, tenth.file),
      );
    await compare(
      'The same of `replay`',
      1,
      async () => (await replayed(large)).mb,
      async () => (await replayed(tenth)).mb,
    );
    for (const made of [large, tenth, small]) for (const path of [made.file, made.wire]) rmSync(path);
  }
  rmSync(seekScript);
}
