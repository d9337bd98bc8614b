import { describe, expect, test } from 'vitest';
import { inspect } from './harness.js';
import { AHP } from './conversations.js';
import { chunk } from '../support/frames.js';

describe('search', () => {
  test('finds text in any case, inside folded runs, both ways', () => {
    const ui = inspect(AHP).ask('/', 'QUESTION');
    expect([ui.at(), ...[...'nnnnN'].map((key) => ui.press(key).at())]).toEqual([6, 7, 12, 13, 6, 13]);
    expect(ui.press('g').ask('/', 'two').at()).toBe(10);
    expect(ui.screen().lines.flat()).toContainEqual(expect.objectContaining({ text: 'two', underline: true }));
  });

  test('takes its text literally', () => {
    const ui = inspect([chunk('a.ts'), chunk('say "*.{ts,js}"'), chunk('b')]);
    expect(ui.ask('/', '"*.{ts').at()).toBe(2);
    expect(ui.ask('/', 'absent(').hints()).toContain('There is no "absent(" in this recording');
  });

  test('stays inside the filter', () => {
    expect(inspect(AHP).ask('&', 'dir:s2c').ask('/', 'second').at()).toBe(13);
  });
});

describe('filters', () => {
  test('narrow the list until Esc', () => {
    const ui = inspect(AHP).ask('&', 'type:chat/turn* dir:s2c');
    expect(ui.title()).toContain('3 matches of type:chat/turn* dir:s2c');
    expect([ui.at(), ui.press('j').at(), ui.press('j', 'j').at()]).toEqual([7, 13, 19]);
    expect(ui.press('Esc').at()).toBe(19);
    expect(ui.list()).toContain('reconnect');
  });

  test('an error is shown at its place, and can be mended there', () => {
    const ui = inspect(AHP).ask('&', 'dir:s2c tpye:chat/delta');
    const [pointer, field] = ui.lines().slice(-2);
    expect(ui.text()).toContain('"tpye" is not a key');
    expect(pointer.indexOf('▼')).toBe(field.indexOf('tpye'));
    ui.press('Right', 'Delete', 'Right', 'p', 'Enter');
    expect(ui.title()).toContain('3 matches of dir:s2c type:chat/delta');
    expect(ui.list()).toContain('3 chunks');
  });

  test('no match is said in words', () => {
    expect(inspect(AHP).ask('&', 'conn:9').list()).toContain('No entry matches the filter');
  });

  test('a jump to a hidden entry clears the filter, and says so', () => {
    const ui = inspect(AHP).ask('&', 'kind:request').press('p');
    expect(ui.at()).toBe(3);
    expect(ui.hints()).toContain('The filter hid entry 3');
  });

  test('the list of channels, clients and connections writes one', () => {
    const ui = inspect(AHP).press('c');
    expect(ui.text()).toMatch(/channel +11 entries, 2 turns +ahp-chat:\/c[^]*client .* editor/);
    expect(ui.press('j', 'j', 'Enter').title()).toContain('11 matches of channel:"ahp-chat:/c"');
    expect(ui.press('c', 'G', 'Enter').title()).toContain('5 matches of conn:2');
    expect(ui.press('c', 'g', 'Enter').title()).toContain('test.tape');
  });
});
