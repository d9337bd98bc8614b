import { test } from 'agent-tape/vitest';
import { expect } from 'vitest';
import { askOnce } from './editor.js';

const recording = new URL('../recordings/ahp-reconnect-mid-turn.jsonl', import.meta.url);

test('the answer is whole after a reconnect', async ({ fakeHost }) => {
  const host = await fakeHost(recording);

  const shown = await askOnce(host.url, 'Why does the test fail?');

  expect(shown).toBe(host.expectedState('chat').turns[0].responseParts[0].content);
  expect(host).toHavePlayedEverything();
  expect(host).not.toHaveFinding();
});
