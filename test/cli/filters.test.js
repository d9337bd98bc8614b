import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, scratch } from '../support/cli.js';
import { talk } from '../support/library.js';
import { store } from '../support/recordings.js';
import { jsonLines } from '../support/shared.js';

const RECORDED = talk('Go', 'rate ', 'limit');

test.each([[['log', '--json']], [['export']]])('%j finds a phrase that begins before the range', async (command) => {
  const file = store(scratch(), 'talk.tape', RECORDED);
  const { stdout } = await cli([...command, file, '--filter', `n:${RECORDED.length - 1} "rate limit"`]);
  expect(jsonLines(stdout)).toMatchObject([{ line: expect.stringContaining('limit') }]);
});

test('log --follow ends when its filter names no known protocol', async () => {
  const file = join(scratch(), 'talk.jsonl');
  writeFileSync(file, RECORDED.map((entry) => `${JSON.stringify(entry)}\n`).join(''));
  const { status, stderr } = await cli(['log', file, '--follow', '--filter', 'protocol:apc']);
  expect([status, stderr]).toEqual([2, expect.stringContaining('the nearest is protocol:acp')]);
});
