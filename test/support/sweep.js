import { test } from 'vitest';
import { captureNames, hasCaptures, ownNames } from './shared.js';

/**
 * A test for each of our own recordings, and one for each capture. Without the captures, one skipped test stands for
 * them. `only` picks by name; `except` maps a name to the reason that it is skipped.
 */
export function sweep(title, run, { only = () => true, except = {} } = {}) {
  for (const name of [...ownNames(), ...(hasCaptures ? captureNames() : [])].filter(only)) {
    if (name in except) test.skip(`${title.replace('%s', name)} (${except[name]})`, () => {});
    else test(title.replace('%s', name), () => run(name));
  }
  if (!hasCaptures) test.skip(title.replace('%s', '(no captures here)'), () => {});
}
