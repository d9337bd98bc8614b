import { expect, test } from 'vitest';
import { textLine } from '../../src/formats/text.js';
import { safeJson } from '../../src/support/display.js';
import { s2c } from '../support/frames.js';

test.each(['"', '\\', '\n', '\x7f', '\u2028', 'é', '🙂', '\ud800'])(
  'a long frame with %j is escaped as a short one is',
  (char) => {
    for (const run of [16_381, 16_382, 16_383, 16_384, 40_000]) {
      const entry = s2c(['x', 'y'.repeat(run), 'z'.repeat(run), ''].join(char));
      expect(textLine(entry)).toBe(safeJson(entry));
    }
  },
);
