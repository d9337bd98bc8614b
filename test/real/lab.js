// VS Code's real programs. docs/architecture.md says how to install them.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';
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
