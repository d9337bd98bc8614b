import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { foldEntries } from '../../src/analysis/moment.js';
import { cli, scratch } from '../support/cli.js';
import { captureEntries, captureNames, capturePath, hasCaptures, jsonLines, readJson } from '../support/shared.js';
import { sweep } from '../support/sweep.js';

const withStates = captureNames().filter((name) => !hasCaptures || existsSync(capturePath(name, '.expected.json')));

describe.skipIf(!hasCaptures)('captures of real programs', () => {
  test.each(withStates)("%s folds to the states of VS Code's own client", (name) => {
    const views = foldEntries(captureEntries(name)).views();
    for (const [client, channels] of Object.entries(readJson(capturePath(name, '.expected.json')))) {
      for (const [channel, expected] of Object.entries(channels)) {
        const view = views.find((candidate) => candidate.client === client && candidate.channel === channel);
        expect(view.state).toEqual(expected);
        expect(view.uncertain).toBeUndefined();
      }
    }
  });

  test('state --channel --json prints the state and nothing around it', async () => {
    const [client, channels] = Object.entries(readJson(capturePath('ahp/two-editors', '.expected.json'))).at(-1);
    for (const [channel, expected] of Object.entries(channels)) {
      const { stdout } = await cli([
        'state',
        capturePath('ahp/two-editors'),
        '--client',
        client,
        '--channel',
        channel,
        '--json',
      ]);
      expect(JSON.parse(stdout)).toEqual(expected);
    }
  });
});

sweep('%s survives import and export', async (name) => {
  const tape = join(scratch(), 'a.tape');
  expect((await cli(['import', capturePath(name), '-o', tape])).status).toBe(0);
  expect(jsonLines((await cli(['export', tape])).stdout)).toEqual(jsonLines(readFileSync(capturePath(name), 'utf8')));
});
