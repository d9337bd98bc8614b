import { test } from 'vitest';

/** CI sets it. Without it, `npm test` leaves out what takes long, and repeats less. */
export const runsSlowTests = Boolean(process.env.SLOW_TESTS);
export const slowTest = test.skipIf(!runsSlowTests);

/** How many runs of a property or a repeat to make, of those that CI makes. They are seeded, so these are its first. */
export const runs = (all) => (runsSlowTests ? all : Math.ceil(all / 10));

/** `test.each` for cases of one kind. All but the first are slow tests. */
export const slowEach =
  ([first, ...others]) =>
  (title, run) => {
    test.each([first])(title, run);
    slowTest.each(others)(title, run);
  };
