import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FILTER_KEYS } from '../../../src/core/filter.js';
import { stepsOf } from '../../../src/protocols/index.js';
import { FAULT_ACTIONS } from '../../../src/proxy/faults/actions.js';
import { parseFault } from '../../../src/proxy/faults/parse.js';
import { UserError } from '../../../src/support/errors.js';
import { damagedText, fuzz } from '../../support/generated.js';
import { captureEntries } from '../../support/shared.js';

const NUMBERS = ['0', '-1', '1.5', '1e999', '.', '9'.repeat(400)];
const amount = fc.tuple(fc.constantFrom(...NUMBERS, '2'), fc.constantFrom('', 's', 'ms', 'y', 'th', 's-9s', '..'));
const value = fc.oneof(
  amount.map((parts) => parts.join('')),
  fc.constantFrom('*', '"a b"', '>1', 's2c', '[', '\\'),
);
const term = fc.tuple(fc.constantFrom(...Object.keys(FILTER_KEYS).map((key) => `${key}:`), '', 'not '), value);
const sentence = fc
  .tuple(
    fc.constantFrom(...FAULT_ACTIONS.map(({ name }) => name)),
    fc.array(value, { maxLength: 2 }),
    fc.constantFrom('on', 'after', 'before', 'now'),
    fc.array(value, { maxLength: 1 }),
    term.map((parts) => parts.join('')),
    fc.constantFrom('', '', 'until n:9', 'or (kind:close)'),
  )
  .map((words) => words.flat().join(' '));
const example = fc.constantFrom(...FAULT_ACTIONS.map((action) => action.example));

test('any sentence is refused with a column, or has numbers that can be used and filters that run', () => {
  const steps = [...stepsOf(captureEntries('recordings/ahp-two-turns'))].slice(0, 15);
  const text = fc.oneof(sentence, damagedText(fc.oneof(sentence, example), [...NUMBERS, ...' "()*:\n']));
  return fuzz(2000, text, fc.boolean(), async (words, isLive) => {
    let fault;
    try {
      fault = parseFault(words, { isLive });
    } catch (error) {
      expect(error).toBeInstanceOf(UserError);
      return void expect(error.message).toMatch(/at column \d+: /);
    }
    for (const number of [fault.argument, fault.afterMs, fault.occurrence])
      if (typeof number === 'number') expect(number >= 0 && number <= Number.MAX_SAFE_INTEGER).toBe(true);
    for (const filter of [fault.filter, fault.until ?? fault.filter])
      for (const { entry } of steps.filter(filter.matches))
        expect(entry.n >= filter.range.from && entry.n <= filter.range.to).toBe(true);
  });
});
