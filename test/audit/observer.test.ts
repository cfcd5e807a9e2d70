import { describe, expect, test } from 'vitest';
import type { Observation } from '../../src/audit/model.js';
import { bestAccuracy, bestAccuracyOfGaussian, proportionInterval } from '../../src/audit/statistics.js';
import { judgeClaim } from '../../src/audit/verdict.js';
import { discreteLaplace } from '../../src/mechanisms/discrete.js';
import { normal, type RandomSource, seededRandom, uniform } from '../../src/mechanisms/random.js';

// Every draw is seeded. With a new seed, each check would fail by chance less than once in a hundred times.
function sample(seed: string, draw: (present: number, random: RandomSource) => Observation, trials = 4000) {
  const random = seededRandom(seed);
  const side = (present: number) => Array.from({ length: trials }, () => draw(present, random));
  return { absent: side(0), present: side(1) };
}

test('the bound on accuracy matches the published table', () => {
  const bounds = [1 / 128, 1 / 32, 1 / 4, 1 / 2].map((nats) => (100 * bestAccuracy(nats)).toFixed(1));
  expect(bounds).toEqual(['56.2', '62.4', '83.8', '95.2']);
});

test('the bound for Gaussian noise matches the normal table', () => {
  expect([0, 0.5, 2, 8].map((rho) => bestAccuracyOfGaussian(rho).toFixed(4))).toEqual([
    '0.5000',
    '0.6915',
    '0.8413',
    '0.9772',
  ]);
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
  const cases: [string, number, Parameters<typeof sample>[1]][] = [
    ['noise alone, in many features', 0.5, (_, random) => Array.from({ length: 8 }, () => normal(random))],
    ['a shift', 0.655, (present, random) => [normal(random), 0.8 * present + normal(random)]],
    ['a wider spread', 0.661, (present, random) => [(1 + present) * normal(random)]],
    ['more NULLs', 0.6, (present, random) => [uniform(random) < 0.4 + present / 5 ? null : normal(random)]],
    ['a remainder', 1, (present, random) => [2 * Math.floor(2 * uniform(random)) + present]],
    ['a wording', 1, (present) => [present ? 'error' : 'fine']],
    ['four weak shifts together', 0.691, (present, random) => [0, 1, 2, 3].map(() => present / 2 + normal(random))],
  ];
  test.each(cases)('%s', (name, best, draw) => {
    const verdict = judgeClaim({ kind: 'price' }, sample(name, draw), [0.01]);
    expect(Math.abs(verdict.accuracy - best)).toBeLessThan(0.03);
    expect(verdict.broken).toBe(best > 0.5);
  });
});

test.each([
  [0.84, false],
  [0.9, true],
])('1,500 trials of a guess that is right with chance %d break the default budget: %s', (chance, broken) => {
  const guesses = sample(
    `guess ${chance}`,
    (present, random) => [uniform(random) < chance ? present : 1 - present],
    1500,
  );
  expect(judgeClaim({ kind: 'price', atMost: 1 }, guesses, [5])).toMatchObject({
    bound: expect.closeTo(0.838, 3),
    broken,
  });
});

test('a leak that is rare but certain breaks a price that its accuracy would not', () => {
  const rare = sample('rare', (present, random) => [present && uniform(random) < 0.05 ? 'shown' : null]);
  const verdict = judgeClaim({ kind: 'price' }, rare, [0.02]);
  expect(verdict.accuracy).toBeLessThan(verdict.bound);
  expect(verdict.broken).toBe(true);
});

test.each([
  [1, false],
  [1 / 2, true],
])('Gaussian noise of %d times what was paid for breaks its price: %s', (scale, broken) => {
  const noised = sample(`Gaussian ${scale}`, (present, random) => [present + scale * normal(random)]);
  expect(judgeClaim({ kind: 'price', allGaussian: true }, noised, [0.5]).broken).toBe(broken);
});

test.each([
  [1, 0.7, 1],
  [1 / 4, 3, 4],
])('Laplace noise of scale %d shows an epsilon from %d to %d', (scale, least, most) => {
  const noised = sample(`Laplace ${scale}`, (present, random) => [present + discreteLaplace(scale, random)]);
  const verdict = judgeClaim({ kind: 'epsilon', epsilon: 1, delta: 1e-6 }, noised, []);
  expect(verdict).toMatchObject({ priceAtLeast: expect.toSatisfy((e) => e > least && e < most), broken: scale < 1 });
});
