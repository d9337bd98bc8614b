// Reading a recording of a million frames, against parsing them and against a small recording.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, statSync } from 'node:fs';
import { buildSync } from 'esbuild';
import { hasPty, startInTerminal } from '../test/support/terminal.js';
import { bareRelay, dialWhenUp, freePort, overWebSocket } from './load.js';
import { peerCommand } from './peer.js';
import { launch, median, metered, newFile, peakMb, sideBySide, tape, timed } from './processes.js';
import { makeRecording } from './recordings.js';
import { printTargetHead, row } from './tables.js';

const [MILLION, STREAM] = [1_000_000, 200_000];

function memoryRows(name, large, small, stateMb = 0) {
  row(`${name}: peak memory at 1,000,000 frames`, large, 300, 'MB', { most: 1 });
  row(
    `${name}: the same${stateMb ? ', less the state,' : ''} against 100,000`,
    large - stateMb,
    small - stateMb / 10,
    'MB',
    { most: 1.5 },
  );
}

const medianOf = (results, key) => median(results.map((result) => result[key]));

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
  printTargetHead('files');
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
    const medians = async (rounds, ...measures) => (await sideBySide(rounds, ...measures)).map(median);
    const peakOf = async (...args) => (await timed(metered(tape(...args)), newFile('')), peakMb());
    console.log(`| **${shape}** | | | | | |`);

    const [parse, check, checkTenth] = await medians(
      3,
      () => timed(peerCommand('parse', large.wire)),
      () => timed(tape('check', large.file), newFile('')),
      () => timed(tape('check', tenth.file), newFile('')),
    );
    row('`check`, against reading and parsing', check, parse, 'ms', { most: 4 });
    row('`check`, against a tenth of the input', check, checkTenth, 'ms', { most: 12 });
    const page = ({ file }, from) => timed(tape('log', file, '--filter', `n:${from}..${from + 49}`));
    row(
      'A page of `log`, against 1,000 frames',
      ...(await medians(
        7,
        () => page(large, MILLION / 2),
        () => page(small, 500),
      )),
      'ms',
      { most: 1.5 },
    );
    if (hasPty)
      row(
        'First screen, against 1,000 frames',
        ...(await medians(
          7,
          () => firstScreen(large),
          () => firstScreen(small),
        )),
        'ms',
        { most: 1.5 },
      );
    const { seekMs, foldMs } = JSON.parse(execFileSync(process.execPath, [seekScript, large.file]));
    row('A seek, against a whole fold', seekMs, foldMs, 'ms', { most: 0.02 });
    const [replays, relays] = await sideBySide(
      3,
      () => replayed(large),
      () => overWebSocket(bareRelay, STREAM),
    );
    row('`replay`, against a bare relay', medianOf(replays, 'perSecond'), medianOf(relays, 'perSecond'), 'frames/s', {
      least: 0.5,
    });
    row('On disk, against the wire', statSync(large.file).size / 2 ** 20, statSync(large.wire).size / 2 ** 20, 'MB', {
      most: 1.5,
    });

    // The state is the streamed text, at one byte to a character.
    const stateMb = (shape.includes('terminal') ? 100 : 44) * (MILLION / 2 ** 20);
    memoryRows('`check`', await peakOf('check', large.file), await peakOf('check', tenth.file), stateMb);
    memoryRows('`export`', await peakOf('export', large.file), await peakOf('export', tenth.file));
    memoryRows('`replay`', medianOf(replays, 'mb'), (await replayed(tenth)).mb, shape.startsWith('AHP') ? stateMb : 0);
    for (const made of [large, tenth, small]) for (const path of [made.file, made.wire]) rmSync(path);
  }
  rmSync(seekScript);
}
