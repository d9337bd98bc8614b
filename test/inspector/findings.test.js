import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { checkEntries, RULES } from '../../src/analysis/checker.js';
import { c2s, s2c } from '../support/frames.js';
import { captureEntries, hasCaptures, jsonLines } from '../support/shared.js';
import { sweep } from '../support/sweep.js';
import { inspect } from './harness.js';
import { ACP_OPENING, AHP, longStream } from './conversations.js';

const noise = { conn: 1, dir: 's2c', line: 'not a message' };
const listed = (ui) => ui.inspector.session.overview.findings.all;
const draftsOf = (name) => captureEntries(name).map(({ n: _n, ...draft }) => draft);

function followHintsToTheDiff(ui) {
  expect(ui.hints()).toMatch(/^ f next finding/);
  expect(ui.press('f').detail()).toContain('error ahp/turn-overwritten');
  expect(ui.hints()).toMatch(/^ d see what it changed/);
  expect(ui.press('d').detail()).toContain('turn t1 erased');
  expect(ui.detail()).toContain('~ activeTurn.id: "t1" → "t2"');
}

test('the hint bar leads from the first screen to the finding and its diff', () => {
  followHintsToTheDiff(inspect(AHP));
});

test('the same keys work on the recording that the docs show', () => {
  const text = readFileSync(new URL('../../recordings/ahp-overlapping-turns.jsonl', import.meta.url), 'utf8');
  followHintsToTheDiff(inspect(jsonLines(text)));
});

test('a finding is marked in the title, the overview and the list, and explained', () => {
  const ui = inspect(AHP, { width: 160, height: 50 });
  expect(ui.title()).toContain('1 error');
  expect(ui.line(/^ findings/).indexOf('E')).toBe(ui.line(/^ chat:c/).indexOf('╳'));
  expect(ui.list()).toMatch(/^E +13 /m);
  const { explanation } = RULES.find(({ id }) => id === 'ahp/turn-overwritten');
  expect(ui.press('f').detail()).toContain(explanation.slice(0, 60));
});

test("a finding's sentence shows whenever the cursor is on its entry", () => {
  const ui = inspect(AHP).press('f');
  const sentence = 'E The host started turn t2 while t1 was running';
  for (const tab of '12345') expect(ui.press(tab).text()).toContain(sentence);
  expect(ui.press('6').text()).not.toContain(sentence);
  expect(ui.press('1', 'k').text()).not.toContain(sentence);
});

test("a finding's related entries are links, both ways", () => {
  const ui = inspect(AHP, { height: 50 }).press('f');
  const [related] = listed(ui)[0].related;
  expect(ui.click(`→ ${related} `).at()).toBe(related);
  expect(ui.detail()).toMatch(/it has a part in[^]*ahp\/turn-overwritten/);
  expect(ui.click('→ 13 ').at()).toBe(13);
});

test('the list of findings jumps to each', () => {
  const ui = inspect([...AHP.slice(0, 13), noise]).press('!');
  expect(ui.text()).toMatch(/E 13 ahp\/turn-overwritten.*\n E 14 rpc\/not-json/);
  expect(ui.press('j', 'Enter').at()).toBe(14);
  expect(ui.detail()).toContain('rpc/not-json');
  expect(ui.press('F').at()).toBe(13);
});

test('f waits for the index to reach a finding', () => {
  const ui = inspect([...longStream(3000), noise], { isIdle: false }).press('f');
  expect(ui.title()).toMatch(/looking for finding \d+%/);
  expect(ui.settle().at()).toBe(3007);
});

test('what only the end of a recording shows is taken back when the recording goes on', () => {
  const ask = (id) => c2s({ id, method: 'session/set_mode', params: { sessionId: 's', modeId: 'plan' } });
  const later = (draft) => ({ ...draft, t: 8000 });
  const rules = () => listed(ui).map(({ rule }) => rule);
  const ui = inspect([...ACP_OPENING, noise, ask(8), later({ conn: 1, dir: 'stderr', line: 'busy' })]);
  expect(rules()).toEqual(['rpc/not-json', 'rpc/unanswered']);

  ui.grow([s2c({ id: 8, result: {} }), noise].map(later));
  expect(rules()).toEqual(['rpc/not-json']);
  expect(ui.press('f').detail()).toContain('2 times');

  ui.grow([ask(9), { conn: 1, event: 'close', by: 'host' }].map(later));
  for (let poll = 0; poll < 20; poll++) ui.grow([]);
  expect(listed(ui)).toEqual(checkEntries(ui.inspector.session.recording.entries()));
});

describe('captures of real programs', () => {
  test.skipIf(!hasCaptures)('ahp/overlapping-turns takes two keys', () => {
    followHintsToTheDiff(inspect(draftsOf('ahp/overlapping-turns')));
  });

  sweep('%s has the findings of check, and every tab draws at every entry', (name) => {
    const ui = inspect(draftsOf(name)).press('e');
    const { recording } = ui.inspector.session;
    expect(listed(ui)).toEqual(checkEntries(recording.entries()));
    for (let n = 1; n <= recording.length; n++, ui.press('j')) {
      for (const tab of '123456') expect(ui.press(tab).screen().lines).toHaveLength(24);
      expect(ui.at()).toBe(n);
    }
  });
});
