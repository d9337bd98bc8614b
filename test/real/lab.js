// VS Code's real programs. docs/architecture.md says how to install them.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { scratch } from '../support/cli.js';

export const LAB = process.env.AGENT_LAB ?? join(homedir(), '.cache/agent-lab');
export const TOKEN = 'real-s3cret-token';

const { startVscodeHost } = await import(join(LAB, 'vscode-host.mjs'));

export async function realHost() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  const home = scratch();
  const host = await startVscodeHost({ port, token: TOKEN, home, cwd: home });
  let killed;
  const kill = () => (killed ??= host.kill());
  onTestFinished(kill);
  return { url: host.url, home, kill };
}

export const shared = (path) => fileURLToPath(new URL(`../../../shared/${path}`, import.meta.url));

/** One of the lab's ACP agents, with a mock model and a home of its own. */
export async function labAgent(name) {
  const mock = spawn(process.execPath, [shared('lab/model-mock.mjs'), '0']);
  onTestFinished(() => void mock.kill());
  const MOCK_URL = String(await once(mock.stdout, 'data')).trim();
  // codex-acp needs a later Node than 20.
  const PATH = `${join(LAB, 'node24/bin')}:${process.env.PATH}`;
  return {
    command: [shared('lab/acp-agents.sh'), 'start', name],
    env: { PATH, MOCK_URL, AGENT_LAB: LAB, AGENT_HOME: scratch() },
  };
}
