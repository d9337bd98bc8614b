// VS Code's whole editor window, in Chromium, set up as `record` prints it. SCREENSHOT=FILE keeps a picture of it.
import { execFile } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { cli, scratch } from '../support/cli.js';
import { refusalFrom, startProxy } from '../support/sockets.js';
import { LAB, realHost, TOKEN } from './lab.js';

const DRIVER = new URL('../../../shared/lab/workbench.mjs', import.meta.url);
const hasWorkbench = existsSync(DRIVER) && existsSync(join(LAB, 'workbench-ready'));

/** A copy of the driver that has `settings` in place of its own host, and can wait for the chat to show a text. */
function driverWith(settings) {
  const [host, steps] = [/^ *'chat\.workspaceRemoteAgentHosts':.*$/m, 'const steps = {'];
  const source = readFileSync(DRIVER, 'utf8');
  expect(source).toMatch(host);
  expect(source).toContain(steps);
  const file = join(scratch(), 'workbench.mjs');
  const see = 'see: (text) => chat.getByText(text).last().waitFor(),';
  writeFileSync(file, source.replace(host, `${settings},`).replace(steps, steps + see));
  return file;
}

test.skipIf(!hasWorkbench)(
  'an editor window runs a streamed turn with a confirmation, and a client without the token is refused',
  { timeout: 600_000 },
  async () => {
    const host = await realHost();
    const proxy = await startProxy(host.url, ['--allow-origin', 'http://127.0.0.1:8090']);
    const [, settings] = await proxy.printed('stderr', /settings\.json: (.*)\n/);
    expect(await refusalFrom(proxy.url)).toMatchObject({
      status: 401,
      body: expect.stringContaining('connectionToken'),
    });

    const shot = process.env.SCREENSHOT ?? join(scratch(), 'chat.png');
    await promisify(execFile)(
      process.execPath,
      [
        driverWith(settings.replaceAll('TOKEN', TOKEN)),
        'think shell say',
        '@allow',
        '@see:sees the old text',
        '@see:Completed 2 steps',
        `@shot:${shot}`,
      ],
      { env: { ...process.env, AGENT_LAB: LAB, HOME: host.home } },
    );

    const { stderr } = await proxy.stop();
    const { stdout: log } = await cli(['log', proxy.file]);
    expect(log).toMatch(/chat\/turnStarted[^]*chat\/toolCallConfirmed[^]*chat\/delta[^]*chat\/turnComplete/);
    expect(stderr + readFileSync(proxy.file, 'latin1')).not.toContain(TOKEN);
  },
);
