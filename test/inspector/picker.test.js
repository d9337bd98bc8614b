import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { library, talk } from '../support/library.js';
import { store, tapeOf } from '../support/recordings.js';
import { AHP } from './conversations.js';
import { inspect } from './harness.js';

async function done(ui) {
  await ui.inspector.jobsDone();
  return ui.settle();
}

describe('the picker', () => {
  test('is the list, with the columns that fit', async () => {
    library();
    const wide = await done(inspect(AHP, { width: 160 }).press('o'));
    expect(wide.line(/Refactor/)).toMatch(
      /1m 1s +test-editor +test-agent +project +Refactor the parser +1 +acp\/cancel-ignored +hung\.tape/,
    );
    const narrow = await done(inspect(AHP).press('o'));
    expect(narrow.line(/Refactor/)).toMatch(/project +Refactor the parser +acp\/cancel-ignored +$/);
    expect((await done(narrow.click('Say hello'))).title()).toContain('old.tape');
  });

  test("puts a rule's recordings first, and opens at its finding, however fast the keys come", async () => {
    store(library(), 'newer.tape', talk('Hi', 'You can cancel at any time'));
    const ui = await done(inspect(AHP).press('o').ask('/', 'cancel'));
    expect(ui.text()).toContain('2 recordings with "cancel"');
    await done(ui.press('Enter'));
    expect(ui.title()).toContain('hung.tape');
    expect(ui.detail()).toContain('acp/cancel-ignored');
  });

  test('finds what was said, and opens at the chunk that completes it', async () => {
    library();
    const ui = await done(inspect(AHP).press('o').ask('/', 'café'));
    await done(ui.press('Enter'));
    expect([ui.title(), ui.inspector.session.entry]).toEqual([expect.stringContaining('new.tape'), 7]);
  });

  test('stays closed once it was closed', async () => {
    library();
    expect((await done(inspect(AHP).press('o', 'Esc'))).inspector.menu).toBeUndefined();
  });

  test('opens any other file', async () => {
    const home = library();
    const ui = await done(inspect(AHP, { width: 160 }).press('o'));
    await done(ui.press('G').ask('Enter', join(home, 'missing')));
    expect(ui.hints()).toContain('no such file');
    await done(ui.press('o'));
    await done(ui.press('G').ask('Enter', tapeOf(talk('Hi'))));
    expect(ui.title()).toContain('tape.jsonl');
  });
});
