import { defineConfig } from 'vitest/config';

export default defineConfig({
  // Ends a hung test; no test asserts on time.
  test: { include: ['{test,examples}/**/*.test.{js,ts}'], testTimeout: 120_000, hookTimeout: 120_000 },
});
