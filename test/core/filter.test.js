import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { FilterError, parseFilter } from '../../src/core/filter.js';
import { openRecording } from '../../src/formats/open.js';
import { cli, scratch } from '../support/cli.js';
import { ownRecording } from '../support/shared.js';
import { runs } from '../support/slow.js';

const rows = [...(await openRecording(ownRecording('ahp-reconnect-mid-turn'))).rows()];
const matching = (text) => rows.filter(parseFilter(text).matches).map(({ entry }) => entry.n);

describe('a filter', () => {
  test.each([
    ['type:chat/turn*', [10, 11, 31]],
    ['type:chat/turnStarted dir:s2c', [11]],
    ['method:reconnect', [21, 22]],
    ['kind:open or kind:close', [1, 19, 20, 32]],
    ['conn:2 not (type:chat/delta or kind:open)', [21, 31, 32]],
    ['n:3..5', [3, 4, 5]],
    ['n:>30 or n:<=1', [1, 31, 32]],
    ['seq:9', [22]],
    ['"WHY DOES" turn:t1', [10, 11]],
    ['channel:ahp-session:/* kind:request', [4, 6]],
  ])('"%s" matches %j', (text, expected) => expect(matching(text)).toEqual(expected));

  test.each([
    ['typ:x', 0],
    ['a (b', 4],
    ['a)', 1],
    ['a or', 4],
    ['n:x', 2],
    ['dir:up', 4],
    ['a "b', 2],
    ['('.repeat(100_000), 101],
  ])('case %# is refused at the place of its trouble', (text, position) => {
    expect(() => parseFilter(text)).toThrow(expect.objectContaining({ position }));
  });

  test('of any words either is refused for the user, or matches only inside its range', () => {
    const word = fc.oneof(
      fc.constantFrom(
        '(',
        ')',
        'or',
        'and',
        'not',
        '"',
        'n:5',
        'n:>9',
        'n:2..20',
        'conn:*',
        'dir:s2c',
        '*a*a*a*',
        'constructor:x',
      ),
      fc.string(),
    );
    const property = fc.property(fc.array(word, { maxLength: 8 }), (words) => {
      let filter;
      try {
        filter = parseFilter(words.join(' '));
      } catch (error) {
        return error instanceof FilterError;
      }
      return rows.filter(filter.matches).every(({ entry: { n } }) => n >= filter.range.from && n <= filter.range.to);
    });
    fc.assert(property, { seed: 1, numRuns: runs(3000) });
  });
});

test('what an export leaves out is a hole to whoever reads it', async () => {
  const file = join(scratch(), 'part.jsonl');
  await cli(['export', ownRecording('ahp-two-turns'), '--filter', 'not n:14..15', '-o', file]);
  expect((await cli(['state', file, '--channel', 'chat'])).stdout).toContain('uncertain from entry 14');
});

test('an export to - goes to standard output', async () => {
  const { stdout } = await cli(['export', ownRecording('ahp-two-turns'), '--filter', 'n:2', '-o', '-']);
  expect(JSON.parse(stdout)).toMatchObject({ dir: 'c2s' });
});
