import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { include: ['test/real/*.real.js'], testTimeout: 120_000, fileParallelism: false },
});
