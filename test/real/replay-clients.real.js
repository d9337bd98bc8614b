// The fake host in front of clients that are not ours: VS Code's protocol client, and acpx.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { BIN, cli, scratch, start } from '../support/cli.js';
import { LAB, labAgent, shared } from './lab.js';

function replayToEditor(capture, scenario) {
  const client = `node ${shared('lab/editor.mjs')} ${scenario}`;
  return cli(['replay', shared(`captures/streaming/${capture}.jsonl`), '--speed', 'max', '--client', client], {
    env: { AGENT_LAB: LAB },
  });
}

test.each(['stream', 'tools', 'steer-and-queue', 'cancel', 'subagent', 'cut-delta'])(
  "streaming/%s replays to VS Code's client",
  async (capture) => {
    const { status, stdout, stderr } = await replayToEditor(capture, capture.replace(/^cut-.*/, 'stream'));
    expect(status, stdout + stderr).toBe(0);
  },
);

test("streaming/cut-confirm makes VS Code's client lose its confirmation again", async () => {
  const { stdout, stderr } = await replayToEditor('cut-confirm', 'stream');
  expect(stdout + stderr).toContain('gave up waiting for the end of turn 1');
  expect(stderr).not.toMatch(/diverged|never played/);
});

/** Makes a session and prompts it twice, each time in a new agent process. Gives what acpx printed of the two turns. */
async function threeProcesses(command, file, rest, env) {
  const [home, project] = [scratch(), scratch()];
  const agent = [process.execPath, BIN, command, '-o', file, ...rest].join(' ');
  const log = start(['log', file, '--follow']);
  const printed = [];
  for (const args of [['sessions', 'new'], ['[[TEXT]] one'], ['[[SHELL]] two']]) {
    const { stdout } = await promisify(execFile)(
      join(LAB, 'acp/node_modules/.bin/acpx'),
      ['--agent', agent, '--approve-all', '--ttl', '1', '--format', 'quiet', ...args],
      { cwd: project, env: { ...process.env, ...env, HOME: home, AGENT_TAPE_HOME: home } },
    );
    printed.push(stdout);
    await log.printed('stdout', new RegExp(`c${printed.length} · close`));
  }
  return { said: printed.slice(1), log: log.text('stdout') };
}

test.each(['opencode', 'gemini', 'claude', 'codex'])(
  'acpx repeats a session of three %s processes',
  { timeout: 600_000 },
  async (name) => {
    const { command, env } = await labAgent(name);
    const [recorded, replayed] = ['recorded.tape', 'replayed.tape'].map((file) => join(scratch(), file));

    const live = await threeProcesses('record', recorded, ['--', ...command], env);
    expect(live.said).toEqual([expect.stringMatching(/\w/), expect.stringMatching(/\w/)]);
    const again = await threeProcesses('replay', replayed, [recorded, '--stdio', '--strict', '--speed', 'max']);
    expect(again.said).toEqual(live.said);
    const answers = ({ log }) => log.match(/c\d ← session\/(new|load|resume|prompt)|error -\d+/g);
    expect(answers(again)).toEqual(answers(live));
  },
);
