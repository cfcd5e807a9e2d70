import { expect, test } from 'vitest';
import { audit, type AuditOptions } from '../../src/audit/audit.js';

async function run(options: Omit<AuditOptions, 'print'>) {
  const lines: string[] = [];
  const { passed } = await audit({ ...options, print: (line) => lines.push(line) });
  return { passed, report: lines.join('\n') };
}

// The proxy's noise is not seeded here. Each run fails by chance less than once in 10,000.
test('an outlier is hidden, within the bound for what was charged, and caught with clipping off', async () => {
  const { passed, report } = await run({ only: 'an outlier among 3 others', short: true, trials: 200 });
  const [, bound, price] = /^ {2}an outlier among 3 others +200(?: +\S+%){3} +(\S+)% +ρ (\S+) .* ok$/m.exec(report)!;
  expect(Number(price)).toSatisfy((rho) => rho > 0.001 && rho < 0.02);
  expect(Number(bound)).toSatisfy((percent) => percent > 51 && percent < 55);
  expect(report).toMatch(/clipping off: an outlier among 3 others .* caught$/m);
  expect(passed).toBe(true);
}, 120_000);

test('with clipping off the audit reports the leak, and fails', async () => {
  const { passed, report } = await run({ only: 'a group of the target alone', trials: 100, clipping: false });
  expect(report).toMatch(/50\.0% +100\.0% .* 50\.0% +ρ 0 .* LEAK\n\nFAILED: 1 of 1 tests\.$/);
  expect(passed).toBe(false);
}, 120_000);

test('a filter that matches nothing is an error, not a pass', async () => {
  await expect(run({ only: 'no such test' })).rejects.toThrow('no test matches "no such test"');
});
