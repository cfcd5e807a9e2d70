import { afterAll, beforeAll, expect, test } from 'vitest';
import { deviation, mean } from '../mechanisms/simulate.js';
import { startStack, type Stack } from '../support/stack.js';

const UNITS = 20_000;
const RUNS = 1000;

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    setup: `CREATE TABLE people (id int PRIMARY KEY); INSERT INTO people SELECT generate_series(1, ${UNITS}); ANALYZE people`,
    policy: 'ALTER TABLE people ADD PRIVACY_KEY (id); ALTER TABLE people SET PU',
  });
  // Neither bears on the noise, and with no stored answer a seed that is used again is measured again.
  await stack.admin.query('SET privacy_answer_ttl = 0; SET privacy_timing = off');
});
afterAll(() => stack.close());

async function count(seed: number) {
  await stack.admin.query(`SET privacy_seed = '${seed}'`);
  return Number((await stack.admin.query('SELECT count(*) FROM people')).rows[0].count);
}

// The floor adds 5% to the spread. Both tolerances are 4.2 standard errors or more: one false failure in 20,000.
test('a count centres on the truth with a spread of 8.06·√n, and a seed repeats it', async () => {
  const counts = [];
  for (let seed = 0; seed < RUNS; seed++) counts.push(await count(seed));
  const expected = 8.06 * Math.sqrt(UNITS);
  expect(Math.abs(mean(counts) - UNITS)).toBeLessThan((4.7 * expected) / Math.sqrt(RUNS));
  expect(Math.abs(deviation(counts) / expected - 1)).toBeLessThan(0.15);
  expect(await count(7)).toBe(counts[7]);
});
