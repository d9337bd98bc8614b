// What a live recorder costs besides speed: what a SIGKILL loses, its memory, and the size of a small recording.
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { rpc } from './frames.js';
import { onLines, peerCommand } from './peer.js';
import { launch, metered, newFile, peakMb, tape } from './processes.js';

const PIPES = ['pipe', 'pipe', 'ignore'];
const prompt = (id, more) =>
  `${rpc({ id, method: 'session/prompt', params: { sessionId: 's1', prompt: [], ...more } })}\n`;

function storedFrames(file) {
  if (!statSync(file, { throwIfNoEntry: false })?.size) return 0;
  const db = new Database(file);
  const isMade = db.prepare('SELECT 1 FROM sqlite_schema').get();
  const stored = isMade ? db.prepare(`SELECT count(*) FROM entries WHERE dir = 's2c'`).pluck().get() : 0;
  db.close();
  return stored;
}

/**
 * Kills a new recorder `afterMs` after the first of `frames` has come through it.
 * The result, once called, reads the file and gives how long before the kill the first frame that it lacks had come.
 */
export async function lossAtKill(frames, afterMs) {
  const file = newFile();
  const child = launch(tape('record', '-o', file, '--', ...peerCommand('agent')), PIPES);
  const arrivals = [];
  child.stdin.write(prompt(0, { frames }));
  await new Promise((resolve) => onLines(child.stdout, () => resolve(arrivals.push(performance.now()))));
  await sleep(afterMs);
  const killedAt = performance.now();
  child.kill('SIGKILL');
  await child.exited;
  return () => Math.max(0, killedAt - (arrivals[storedFrames(file)] ?? killedAt));
}

async function prompted(command, turns, more) {
  const child = launch([...command, '--', ...peerCommand('agent')], PIPES);
  let id = 0;
  const next = () => (id < turns ? child.stdin.write(prompt(++id, more)) : child.stdin.end());
  onLines(child.stdout, (line) => line.length < 100 && line.includes('"result"') && next());
  child.stdin.write(`${rpc({ id, method: 'initialize', params: { protocolVersion: 1 } })}\n`);
  await child.exited;
}

/** The peak, after that many turns with a tool output of 1 MB each. */
export async function memoryAfterOutputs(turns) {
  await prompted(metered(tape('record')), turns, { outputBytes: 1_000_000 });
  return peakMb();
}

/** Three events, a handshake, and five turns of five frames. */
export async function kilobytesOf30Entries() {
  const file = newFile();
  await prompted(tape('record', '-o', file), 5, { frames: 3 });
  return statSync(file).size / 1024;
}
