import { join } from 'node:path';
import { fakeClient } from 'agent-tape/testing';
import { test } from 'agent-tape/vitest';
import { expect } from 'vitest';
import { cli, scratch } from '../support/cli.js';
import { HEALTHY_RUN, smallAgent } from '../support/small-agent.js';

test('one call gives the outcomes, states and findings, and can keep the run', async () => {
  const output = join(scratch(), 'run.tape');
  const run = await fakeClient(HEALTHY_RUN, smallAgent(), { output });
  expect(run).toHaveHeld();
  expect(run.findings).toEqual([]);
  expect(run.outcomes).toMatchObject([
    { change: 'same', live: { ending: 'complete', tools: [{ status: 'completed', permission: 'granted' }] } },
    { prompt: 'Thanks', change: 'same' },
  ]);
  expect(JSON.stringify(run.state('session'))).toContain('It is done.');
  expect((await cli(['diff', HEALTHY_RUN, output])).status).toBe(0);
});

test("the matcher's failure shows the outcomes, the findings and the conversation", async () => {
  const faults = ['cancel after method:session/request_permission'];
  const run = await fakeClient(HEALTHY_RUN, smallAgent('mute-after-cancel'), { faults });
  expect(() => expect(run).toHaveHeld()).toThrow(/"failed"[^]*no output +worse[^]*empty-turn[^]*Let me look at that/);
  expect(() => run.assertHeld()).toThrow('went worse');
});

test('a fault that never fires is no pass', async () => {
  const run = await fakeClient(HEALTHY_RUN, smallAgent(), { faults: ['cancel after method:never'], turns: [2] });
  expect([run.verdict, run.untested]).toEqual(['not tested', [expect.stringContaining('never matched')]]);
});

test('an agent that cannot be started is an error', async () => {
  await expect(fakeClient(HEALTHY_RUN, ['no-such-agent-here'])).rejects.toThrow('no such program');
});
