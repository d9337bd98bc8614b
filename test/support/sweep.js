import { test } from 'vitest';
import { captureNames, hasCaptures, ownNames } from './shared.js';
import { runsSlowTests, slowTest } from './slow.js';

/**
 * A test for each of our own recordings, and one for each capture. Where the captures are missing or left to CI, one
 * skipped test stands for them. `only` picks by name; `except` maps a name to the reason that it is skipped.
 */
export function sweep(title, run, { only = () => true, except = {}, isSlow = false } = {}) {
  const absence = !hasCaptures ? 'no captures here' : !runsSlowTests ? 'the captures, with SLOW_TESTS=1' : undefined;
  for (const name of [...ownNames(), ...(absence ? [] : captureNames())].filter(only)) {
    if (name in except) test.skip(`${title.replace('%s', name)} (${except[name]})`, () => {});
    else (isSlow ? slowTest : test)(title.replace('%s', name), () => run(name));
  }
  if (absence) test.skip(title.replace('%s', `(${absence})`), () => {});
}
