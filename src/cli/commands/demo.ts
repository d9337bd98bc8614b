import { createInterface } from 'node:readline/promises';
import { checkEntries } from '../../analysis/checker.js';
import { describeRow } from '../../analysis/describe.js';
import { compareRecordings } from '../../analysis/diff/compare.js';
import { playUser } from '../../demo/client.js';
import { DEMO_FAULT, recordDemo } from '../../demo/record.js';
import { openRecording } from '../../formats/open.js';
import { serve } from '../../replay/host/serve.js';
import { RECORDED_PACE } from '../../replay/player.js';
import { newRecordingPath } from '../../store/location.js';
import type { Recording } from '../../store/recording.js';
import { count, safeLine, shellWord } from '../../support/display.js';
import { printFindings } from '../live.js';
import { colors, printLines, tell } from '../output.js';
import { rowText } from '../row-text.js';
import { run as showState } from './state.js';

export async function run(): Promise<number> {
  const path = newRecordingPath('demo');
  const heading = (title: string, command: string): Promise<void> =>
    printLines(['', `${colors.bold(title)}  ${colors.dim(`agent-tape ${command}`)}`]);

  await heading('1. Record', `record --upstream URL --fault "${DEMO_FAULT}"`);
  await printLines([
    'A built-in client and host talk through the proxy. The line drops in turn t1, and t3 lands on t2.',
  ]);
  await recordDemo(path, tell);
  const recording = await openRecording(path);

  await heading('2. Read', 'log');
  await printLines(logLines(recording));
  await heading('3. See what the user saw', 'state --channel chat');
  await showState(path, { channel: 'chat' });

  await heading('4. Replay', 'replay REC --listen PORT');
  const differences = await replayToNewClient(recording);
  await printLines([
    `With the host gone, a new client with new ids got the same cut and the same race: ${count(differences, 'difference')}.`,
  ]);

  await heading('5. Name the bugs', 'check');
  await printFindings(checkEntries(recording.entries()), process.stdout);
  recording.close();
  await printLines(['', safeLine(`Scrub through it: agent-tape inspect ${shellWord(path)}`)]);
  if (await wantsInspector()) return (await import('./inspect.js')).run(path, {});
  return differences === 0 ? 0 : 1;
}

/** A run of chunks is shown by its first. */
function* logLines(recording: Recording): Generator<string> {
  let chunks = 0;
  for (const row of recording.rows()) {
    const isChunk = describeRow(row).role === 'chunk';
    if (!isChunk && chunks > 1) yield colors.dim(`${' '.repeat(22)}… ${count(chunks - 1, 'more chunk')}`);
    chunks = isChunk ? chunks + 1 : 0;
    if (chunks <= 1) yield rowText(row, colors);
  }
}

async function replayToNewClient(recording: Recording): Promise<number> {
  const served = await serve(recording, { pace: { ...RECORDED_PACE, speed: Infinity }, tell });
  await playUser(served.url);
  await served.close();
  const { frames, states } = compareRecordings(recording, served.run.recording);
  return frames.length + states.length;
}

async function wantsInspector(): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stdout.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('n')));
  const answer = await Promise.race([
    terminal.question('Open it in the inspector now? [Y/n] ').catch(() => 'n'),
    closed,
  ]);
  terminal.close();
  return !/^n/i.test(answer.trim());
}
