// A state folder as months of daily use leave it.
import { copyFileSync, mkdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { rpc, WORDS } from './frames.js';
import { newFile, tape, timed } from './processes.js';

const HOUR_MS = 3_600_000;
const TURNS = 10;
const CHUNKS_PER_TURN = 20;

/** `#` stands for the recording's number. With `isIgnored`, the last turn ends as if it had not been cancelled. */
function* conversation(isIgnored) {
  const sessionId = 'session-#';
  yield ['c2s', { id: 0, method: 'initialize', params: { protocolVersion: 1 } }];
  yield ['s2c', { id: 0, result: { protocolVersion: 1 } }];
  yield ['c2s', { id: 1, method: 'session/new', params: { cwd: '/srv/project', mcpServers: [] } }];
  yield ['s2c', { id: 1, result: { sessionId } }];
  for (let turn = 1; turn <= TURNS; turn++) {
    const prompt = [{ type: 'text', text: `Question ${turn} of #` }];
    yield ['c2s', { id: turn + 1, method: 'session/prompt', params: { sessionId, prompt } }];
    if (isIgnored && turn === TURNS) yield ['c2s', { method: 'session/cancel', params: { sessionId } }];
    for (let chunk = 0; chunk < CHUNKS_PER_TURN; chunk++) {
      const update = {
        sessionUpdate: 'agent_message_chunk',
        content: { type: 'text', text: `${WORDS}${turn}.${chunk} ` },
      };
      yield ['s2c', { method: 'session/update', params: { sessionId, update } }];
    }
    yield ['s2c', { id: turn + 1, result: { stopReason: 'end_turn' } }];
  }
}

async function template(isIgnored) {
  const [text, file] = [newFile('.jsonl'), newFile()];
  const entries = Array.from(conversation(isIgnored), ([dir, message], n) => ({
    t: n * 100,
    conn: 1,
    dir,
    line: rpc(message),
  }));
  writeFileSync(text, entries.map((entry) => JSON.stringify(entry)).join('\n'));
  await timed(tape('import', text, '-o', file));
  return file;
}

/** They are an hour apart, and one in twenty has a finding. Returns the folder. */
export async function makeLibrary(recordings) {
  const home = newFile('');
  mkdirSync(home);
  const [healthy, faulty] = [await template(false), await template(true)];
  for (let number = 0; number < recordings; number++) {
    const path = join(home, `${number}.tape`);
    copyFileSync(number % 20 === 0 ? faulty : healthy, path);
    const db = new Sqlite(path);
    db.exec(`PRAGMA synchronous = OFF; UPDATE entry_rows SET bytes = replace(bytes, '#', '${number}')`).close();
    const time = new Date(Date.now() - number * HOUR_MS);
    utimesSync(path, time, time);
  }
  return home;
}
