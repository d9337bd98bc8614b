import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { foldEntries } from '../../src/analysis/moment.js';
import { Timeline } from '../../src/analysis/timeline.js';
import { conversation } from '../support/mixed-conversation.js';
import { captureEntries } from '../support/shared.js';
import { sweep } from '../support/sweep.js';

/** Counts the entries that are read from it. */
function sourceOf(list) {
  return {
    reads: 0,
    get length() {
      return list.length;
    },
    *entries({ from = 1, to = Infinity } = {}) {
      for (const entry of list.slice(from - 1, to)) {
        this.reads++;
        yield entry;
      }
    },
  };
}

function expectSeeksToEqualFolds(entries, numRuns) {
  const targets = fc.array(fc.nat(entries.length), { minLength: 1, maxLength: 12 });
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 20 }), targets, (spacing, seeks) => {
      const timeline = new Timeline(sourceOf(entries), spacing);
      for (const n of seeks) expect(timeline.at(n).views()).toEqual(foldEntries(entries.slice(0, n)).views());
    }),
    { seed: 7, numRuns },
  );
}

test('a seek to any entry, in any order, equals a fold from the start', () => {
  expectSeeksToEqualFolds(conversation(25), 100);
});

describe('on captures of real programs', () => {
  sweep('a seek in %s equals a fold from the start', (name) => {
    expectSeeksToEqualFolds(captureEntries(name), 3);
  });
});

test('once indexed, a seek reads at most 2% of the entries, a step forward one, and a repeat none', () => {
  const source = sourceOf(conversation(500));
  const timeline = new Timeline(source);
  timeline.indexTo(source.length);
  const cost = (n) => {
    source.reads = 0;
    timeline.at(n);
    return source.reads;
  };
  expect(source.reads).toBe(source.length);
  fc.assert(
    fc.property(fc.nat(source.length - 1), (n) => {
      expect(cost(n)).toBeLessThanOrEqual(source.length * 0.02);
      expect(cost(n)).toBe(0);
      expect(cost(n + 1)).toBeLessThanOrEqual(1);
    }),
    { seed: 7 },
  );
});

test('a moment stays as it was while the timeline moves on and the recording grows', () => {
  const all = conversation(6);
  const entries = all.slice(0, 20);
  const timeline = new Timeline(sourceOf(entries), 4);
  const early = timeline.at(20);
  entries.push(...all.slice(20));
  expect(timeline.at(all.length).views()).toEqual(foldEntries(all).views());
  expect(early.views()).toEqual(foldEntries(all.slice(0, 20)).views());
});
