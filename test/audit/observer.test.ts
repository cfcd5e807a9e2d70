import { describe, expect, test } from 'vitest';
import type { Observation } from '../../src/audit/model.js';
import { bestAccuracy, proportionInterval } from '../../src/audit/statistics.js';
import { judgeClaim } from '../../src/audit/verdict.js';
import { discreteLaplace } from '../../src/mechanisms/discrete.js';
import { normal, type RandomSource, seededRandom, uniform } from '../../src/mechanisms/random.js';

// Every draw is seeded. With a new seed, each check would fail by chance less than once in a hundred times.
function sample(draw: (present: number, random: RandomSource) => Observation, trials = 4000) {
  const random = seededRandom('observer');
  const side = (present: number) => Array.from({ length: trials }, () => draw(present, random));
  return { absent: side(0), present: side(1) };
}

test('the bound on accuracy matches the published table', () => {
  const bounds = [1 / 128, 1 / 32, 1 / 4, 1 / 2].map((nats) => (100 * bestAccuracy(nats)).toFixed(1));
  expect(bounds).toEqual(['56.2', '62.4', '83.8', '95.2']);
});

test.each([
  [5, 10, 0.1871, 0.8129],
  [0, 20, 0, 0.1684],
  [20, 20, 0.8316, 1],
])('the exact interval for %i of %i', (successes, trials, low, high) => {
  const interval = proportionInterval(successes, trials, 0.05);
  expect(interval).toEqual({ low: expect.closeTo(low, 3), high: expect.closeTo(high, 3) });
});

describe('the observer comes within three points of the best possible guess', () => {
  const cases: [string, number, Parameters<typeof sample>[0]][] = [
    ['noise alone, in many features', 0.5, (_, random) => Array.from({ length: 20 }, () => normal(random))],
    ['a shift', 0.655, (present, random) => [normal(random), 0.8 * present + normal(random)]],
    ['a wider spread', 0.661, (present, random) => [(1 + present) * normal(random)]],
    ['more NULLs', 0.6, (present, random) => [uniform(random) < 0.4 + present / 5 ? null : normal(random)]],
    ['a remainder', 1, (present, random) => [2 * Math.floor(2 * uniform(random)) + present]],
    ['a wording', 1, (present) => [present ? 'error' : 'fine']],
    ['four weak shifts together', 0.691, (present, random) => [0, 1, 2, 3].map(() => present / 2 + normal(random))],
  ];
  test.each(cases)('%s', (_, best, draw) => {
    const verdict = judgeClaim({ kind: 'accuracy', nats: 1 / 128 }, sample(draw));
    expect(verdict.kind === 'accuracy' && Math.abs(verdict.accuracy - best)).toBeLessThan(0.03);
    expect(verdict.broken).toBe(best > 0.5);
  });
});

test.each([
  [1, 0.75, 1],
  [1 / 4, 3, 4],
])('Laplace noise of scale %d shows an epsilon from %d to %d', (scale, least, most) => {
  const noised = sample((present, random) => [present + discreteLaplace(scale, random)]);
  const verdict = judgeClaim({ kind: 'epsilon', epsilon: 1, delta: 1e-6 }, noised);
  expect(verdict).toMatchObject({ atLeast: expect.toSatisfy((e) => e > least && e < most), broken: scale < 1 });
});
