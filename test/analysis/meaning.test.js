import { expect, test } from 'vitest';
import { differencesInMeaning } from '../../src/analysis/meaning.js';

test.each([
  ['key=[redacted] to [redacted]!', 'key=abc to def!', true],
  ['[redacted]', '', true],
  ['[redacted] up [redacted] down [redacted]', 'a down b up c', false],
  ['run [redacted] run', 'run run', false],
])('whether %j may have been %j', (redacted, text, isSame) => {
  expect(differencesInMeaning(redacted, text).length === 0).toBe(isSame);
  expect(differencesInMeaning(text, redacted).length === 0).toBe(isSame);
});
