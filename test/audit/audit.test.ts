import { expect, test } from 'vitest';
import { audit, type AuditOptions } from '../../src/audit/audit.js';

async function run(options: Omit<AuditOptions, 'print'>) {
  const lines: string[] = [];
  const { passed } = await audit({ ...options, print: (line) => lines.push(line) });
  return { passed, report: lines.join('\n') };
}

// The proxy's noise is not seeded here. Each run raises a false alarm less than once in 2,000.
test('an outlier is hidden at the defaults', async () => {
  const { passed, report } = await run({ only: 'an outlier among 3 others', trials: 400 });
  expect(report).toMatch(/^ {2}an outlier among 3 others +400 +[45]\d\.\d% +[\d.]+% - [\d.]+% +56\.2% {2}ok$/m);
  expect(report).toMatch(/clipping off: an outlier among 3 others .* caught$/m);
  expect(passed).toBe(true);
}, 120_000);

test('with clipping off the audit reports the leak, and fails', async () => {
  const { passed, report } = await run({ only: '200 units at 1e-6', trials: 400, clipping: false });
  expect(report).toMatch(/(9\d|100)\.\d% .* 56\.2% {2}LEAK\n\nFAILED: 1 of 1 tests\.$/);
  expect(passed).toBe(false);
}, 120_000);

test('a filter that matches nothing is an error, not a pass', async () => {
  await expect(run({ only: 'no such test' })).rejects.toThrow('no test matches "no such test"');
});
