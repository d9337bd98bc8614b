import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['{test,examples}/**/*.test.{js,ts}'],
    // Loading the source afresh for each file would take longer than most files do.
    isolate: false,
    // Most tests wait for other processes, and by default one core is left idle.
    maxWorkers: '150%',
    // Ends a hung test; no test asserts on time.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
