import { execSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { shellWord } from '../../../src/support/display.js';
import { BIN, cli, scratch } from '../../support/cli.js';
import { agentCommand } from '../../support/peers/acp-client.js';
import { ownRecording } from '../../support/shared.js';

const CLIENT = [process.execPath, fileURLToPath(new URL('../../support/peers/ahp-client.js', import.meta.url))]
  .map(shellWord)
  .join(' ');

async function hunt(recording, ...args) {
  const { status, stdout, stderr } = await cli(['hunt', ownRecording(recording), '--json', '-o', scratch(), ...args]);
  return { status, stderr, failures: JSON.parse(stdout) };
}
const huntClient = (bug, ...args) => hunt('ahp-two-turns', '--client', `${CLIENT} ${bug}`, ...args);
const huntAgent = (bug, ...args) => hunt('acp-two-turns', ...args, '--', ...agentCommand(bug));

function statusOf(command) {
  try {
    execSync(command.replace('agent-tape', [process.execPath, BIN].map(shellWord).join(' ')), { stdio: 'ignore' });
    return 0;
  } catch (error) {
    return error.status;
  }
}

describe('a client', () => {
  test.each([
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

  test('that forgets to resubscribe is caught hanging', async () => {
    const { failures } = await huntClient('forgets-to-resubscribe', '--budget', 1, '--timeout', '3s');
    expect(failures.map(({ cause }) => cause)).toContain('hang');
  });

  test('with none of these bugs is cleared', async () => {
    expect(await huntClient('')).toMatchObject({
      status: 0,
      failures: [],
      stderr: expect.stringContaining('0 failures in 40 trials'),
    });
  });
});

describe('an agent', () => {
  test.each([
    ['cancel-is-end-turn', 'acp/cancel-wrong-result', { turns: [1] }],
    ['leaks-old-turn', 'acp/turn-residue', {}],
    ['drops-prompt-after-cancel', 'acp/empty-turn-after-cancel', {}],
  ])('with the bug %s is caught, after the cost is stated', async (bug, cause, shrunk) => {
    const { status, failures, stderr } = await huntAgent(bug, '--budget', 6);
    const failure = failures.find((caught) => caught.cause === cause);
    expect([status, failure]).toMatchObject([1, { faults: [expect.any(String)], ...shrunk }]);
    expect(stderr).toMatch(/^agent-tape: this will run up to \d+ live turns/);
    expect(statusOf(failure.command)).toBe(1);
  });

  test('with none of these bugs is cleared', async () => {
    expect(await huntAgent('none', '--budget', 16)).toMatchObject({ status: 0, failures: [] });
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
