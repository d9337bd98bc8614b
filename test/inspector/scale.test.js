// Counts the entries that are read, since that is the cost that grows with a recording.
import { describe, expect, test } from 'vitest';
import { inspect } from './harness.js';
import { longStream } from './conversations.js';
import { slowTest } from '../support/slow.js';

const LONG = 30_000;

function readsOf(ui, action) {
  const before = ui.reads();
  action();
  ui.screen();
  return ui.reads() - before;
}

test('the first screen reads as much of a long recording as of a short one', () => {
  const [short, long] = [1000, LONG].map((amount) => {
    const ui = inspect(longStream(amount), { isIdle: false });
    expect(ui.title()).toMatch(/indexing \d+%/);
    return ui.reads();
  });
  expect(long).toBe(short);
});

test('a folded run is not read to be drawn, and a redraw reads nothing', () => {
  const ui = inspect(longStream(LONG));
  expect(readsOf(ui, () => ui.press('G'))).toBeLessThan(50);
  expect(ui.list()).toContain('30,000 chunks');
  ui.press('5').screen();
  expect(readsOf(ui, () => {})).toBe(0);
});

describe('before the index is done', () => {
  test('any entry can be seen, and its state follows', () => {
    const ui = inspect(longStream(LONG), { isIdle: false });
    expect(readsOf(ui, () => ui.goTo(20_006).press('5'))).toBeLessThan(100);
    expect(ui.list()).toContain('word20000');
    expect(ui.detail()).toMatch(/Reading up to this entry: \d+%/);
    expect(ui.settle().detail()).toContain('word20000');
    expect(ui.at()).toBe(20_006);
  });

  slowTest('a search, a filter and the index go on in short slices', () => {
    const ui = inspect(longStream(LONG), { isIdle: false });
    expect(readsOf(ui, () => ui.ask('&', 'dir:s2c').ask('/', 'word29999'))).toBeLessThan(1000);
    expect(ui.title()).toMatch(/looking for "word29999" \d+%/);
    for (let isBusy = true; isBusy;) expect(readsOf(ui, () => (isBusy = ui.inspector.work()))).toBeLessThan(1000);
    expect(ui.at()).toBe(LONG + 5);
  });

  test.each([
    ['Esc', 1],
    ['j', 2],
  ])('%s calls a search off', (key, entry) => {
    const ui = inspect(longStream(2000), { isIdle: false }).ask('/', 'word1999').press(key);
    expect(ui.settle().at()).toBe(entry);
  });
});
