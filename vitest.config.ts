import { defineConfig } from 'vitest/config';
import { filesLeftOut } from './test/support/needs.js';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: filesLeftOut(),
    globalSetup: 'test/support/global-setup.ts',
    // Limits for a hang on a busy machine; no test asserts on time.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: '100%',
  },
});
