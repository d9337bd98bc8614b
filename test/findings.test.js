import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkEntries } from '../src/timeline/checker.js';
import { cli, scratch } from './support/cli.js';
import { captureEntries, capturePath, hasCaptures, readJson } from './support/shared.js';

const { must, clean } = hasCaptures
  ? readJson(capturePath('findings', '.json'))
  : { must: [{ files: ['(no captures here)'] }], clean: ['(no captures here)'] };

async function rulesOn(files) {
  const tape = join(scratch(), 'joined.tape');
  await cli(['import', ...files.map((file) => capturePath(file)), '-o', tape]);
  return JSON.parse((await cli(['check', tape, '--json'])).stdout).map(({ rule }) => rule);
}

describe.skipIf(!hasCaptures)('findings on captures of real programs', () => {
  test.each(must)('$files trips $rules', async ({ files, rules }) => {
    expect(await rulesOn(files)).toEqual(expect.arrayContaining(rules));
  });

  test.each(clean)('%s has no error, and no warning but those that it must have', (name) => {
    const expected = must.find(({ files }) => String(files) === name)?.rules ?? [];
    const findings = checkEntries(captureEntries(name));
    expect(findings.filter(({ rule, severity }) => severity === 'error' || !expected.includes(rule))).toEqual([]);
  });

  test('a faithful load in a new process is no finding', async () => {
    expect(await rulesOn(['acp/opencode-full', 'acp/opencode-load'])).toEqual(['acp/prompt-overlap']);
  });
});
