// Windows is only pretended here: a shell script stands in for cmd.exe, and prints what it was given.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratch } from '../support/cli.js';

test.skipIf(process.platform === 'win32')("on Windows, npm's .cmd shim of an agent is run by cmd.exe", async () => {
  const folder = scratch();
  writeFileSync(join(folder, 'shell'), '#!/bin/sh\nprintf "%s\\n" "$*"\n', { mode: 0o700 });
  writeFileSync(join(folder, 'agent.cmd'), '');
  const { platform } = process;
  Object.defineProperty(process, 'platform', { value: 'win32' });
  onTestFinished(() => (Object.defineProperty(process, 'platform', { value: platform }), void vi.unstubAllEnvs()));
  for (const [name, value] of Object.entries({ comspec: join(folder, 'shell'), PATH: folder, PATHEXT: '.exe;.cmd' }))
    vi.stubEnv(name, value);
  const { startAgent } = await import('../../src/wire/agent.js');
  const agent = await startAgent(['agent', 'acp', 'a&b'], 'lines');
  const line = await new Promise((resolve) =>
    agent.listen({ frame: ({ data }) => resolve(String(data)), drained() {}, closed() {} }),
  );
  expect(line).toContain(`/c ""${join(folder, 'agent.cmd')}" "acp" "a&b""`);
});
