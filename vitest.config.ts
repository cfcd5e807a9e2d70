import { defineConfig } from 'vitest/config';
import { filesLeftOut } from './test/support/needs.js';

/** These replace modules, so they cannot share them with other files. */
const MOCKING = ['test/mechanisms/primitives.test.ts', 'test/measure/neighbours.test.ts'];
// Limits for a hang on a busy machine; no test asserts on time.
const limits = { testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.ts',
    maxWorkers: '100%',
    projects: [
      {
        test: {
          ...limits,
          name: 'shared',
          include: ['test/**/*.test.ts'],
          exclude: [...MOCKING, ...filesLeftOut()],
          // Loading the source afresh for each file would take a fifth of the run.
          isolate: false,
        },
      },
      { test: { ...limits, name: 'isolated', include: MOCKING } },
    ],
  },
});
