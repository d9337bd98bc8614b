import { execSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { shellWord } from '../../../src/support/display.js';
import { BIN, cli, scratch } from '../../support/cli.js';
import { ownRecording } from '../../support/shared.js';
import { HEALTHY_RUN, smallAgent } from '../../support/small-agent.js';
import { slowTest } from '../../support/slow.js';

const CLIENT = [process.execPath, fileURLToPath(new URL('../../support/peers/ahp-client.js', import.meta.url))]
  .map(shellWord)
  .join(' ');

async function hunt(recording, ...args) {
  const { status, stdout, stderr } = await cli(['hunt', ownRecording(recording), '--json', '-o', scratch(), ...args]);
  return { status, stderr, failures: JSON.parse(stdout) };
}
const huntClient = (bug, ...args) => hunt('ahp-two-turns', '--client', `${CLIENT} ${bug}`, ...args);

function statusOf(command) {
  try {
    execSync(command.replace('agent-tape', [process.execPath, BIN].map(shellWord).join(' ')), { stdio: 'ignore' });
    return 0;
  } catch (error) {
    return error.status;
  }
}

describe('a client', () => {
  slowTest.each([
    ['ignores-replayed-actions', 'status 1', /^cut /],
    ['applies-twice', 'ahp/duplicate-action', /^cut /],
    ['keeps-rejected-action', 'status 1', /^reject /],
  ])('that %s is caught with one fault, and a command that reproduces it', async (bug, cause, fault) => {
    const { status, failures } = await huntClient(bug, '--budget', 8);
    const failure = failures.find((caught) => caught.cause === cause);
    expect([status, failure]).toMatchObject([1, { faults: [expect.stringMatching(fault)], recurred: 3 }]);
    expect((await cli(['log', failure.recording, '--filter', 'kind:fault'])).stdout).toContain(failure.faults[0]);
    expect(statusOf(failure.command)).toBe(1);
  });

  slowTest('that forgets to resubscribe is caught hanging', async () => {
    const { failures } = await huntClient('forgets-to-resubscribe', '--budget', 1, '--timeout', '3s');
    expect(failures.map(({ cause }) => cause)).toContain('hang');
  });

  slowTest('with none of these bugs is cleared', async () => {
    expect(await huntClient('')).toMatchObject({
      status: 0,
      failures: [],
      stderr: expect.stringContaining('0 failures in 40 trials'),
    });
  });
});

describe('an agent', () => {
  const huntAgent = (bug, ...args) =>
    cli(['hunt', HEALTHY_RUN, '-o', scratch(), ...args, '--', ...smallAgent(bug, 10, 100)]);

  slowTest('with one bug gets one report, after the cost is stated, with a command that reproduces it', async () => {
    const { status, stdout, stderr } = await huntAgent('fails-after-cancel', '--budget', 5, '--json');
    const failures = JSON.parse(stdout);
    expect([status, failures]).toMatchObject([
      1,
      [{ faults: [expect.stringMatching(/^cancel /)], turns: [1], recurred: 3 }],
    ]);
    expect(stderr).toMatch(/^agent-tape: this will run up to \d+ live turns[^]*trial 5 of 5/);
    expect(statusOf(failures[0].command)).toBe(1);
  });

  slowTest('with none is cleared', async () => {
    expect(await huntAgent('none', '--at', 'method:session/request_permission', '--budget', 6)).toMatchObject({
      status: 0,
      stdout: '',
    });
  });

  test('that cannot start is not hunted, and is quoted', async () => {
    expect(
      await cli(['hunt', HEALTHY_RUN, '--', 'sh', '-c', 'read line; echo Error: no key >&2; exit 1']),
    ).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/no fault at all.*Error: no key/),
    });
  });
});

test('one seed gives one schedule, and another seed other pairs', async () => {
  const [first, again, other] = await Promise.all(
    [7, 7, 8].map(async (seed) => (await huntClient('', '--dry-run', '--seed', seed)).failures),
  );
  expect(first).toEqual(again);
  expect(first).not.toEqual(other);
  expect(first.some((faults) => faults.length === 2)).toBe(true);
});

test('a client that fails with no fault is not hunted', async () => {
  expect(await cli(['hunt', ownRecording('ahp-two-turns'), '--client', 'exit 3'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('fails with no fault'),
  });
});

test('--at finds a phrase that spans chunks', async () => {
  const { stdout } = await cli(['hunt', HEALTHY_RUN, '--dry-run', '--at', '"let me"', '--', ...smallAgent()]);
  expect(stdout).toContain('2nd type:agent_message_chunk');
});
