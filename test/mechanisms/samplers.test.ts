import { describe, expect, test } from 'vitest';
import { discreteGaussian, discreteLaplace, discreteLaplaceVariance } from '../../src/mechanisms/discrete.js';
import { below, normal, secureRandom, seededRandom } from '../../src/mechanisms/random.js';
import { deviation, mean, times } from './simulate.js';

// Each tolerance is five standard errors, which a correct sampler misses less than once in a million seeds.
const DRAWS = 100_000;

function expectLaw(draws: number[], weight: (value: number) => number) {
  const support = times(201, (index) => index - 100);
  const whole = support.reduce((sum, value) => sum + weight(value), 0);
  for (const value of support.filter((each) => (weight(each) / whole) * DRAWS > 50)) {
    const expected = (weight(value) / whole) * DRAWS;
    expect(Math.abs(draws.filter((draw) => draw === value).length - expected)).toBeLessThan(5 * Math.sqrt(expected));
  }
}

describe('random sources', () => {
  test('a seed fixes the stream, past the end of its first block', () => {
    const stream = (seed: string) => times(5000, seededRandom(seed).uint32);
    expect(stream('a')).toEqual(stream('a'));
    expect(stream('a')).not.toEqual(stream('b'));
    expect(new Set(stream('a')).size).toBe(5000);
  });

  test('unseeded streams differ', () => {
    expect(times(4, secureRandom().uint32)).not.toEqual(times(4, secureRandom().uint32));
  });

  test.each([3 * 2 ** 30, 3 * 2 ** 51])('below(%d) has no modulo bias', (bound) => {
    const random = seededRandom('below');
    const low = mean(times(DRAWS, () => Number(below(bound, random) < bound / 3)));
    expect(Math.abs(low - 1 / 3)).toBeLessThan(5 * Math.sqrt(2 / 9 / DRAWS));
  });

  test('normal draws have the standard spread', () => {
    const random = seededRandom('continuous');
    const draws = times(DRAWS, () => normal(random));
    expect(Math.abs(mean(draws))).toBeLessThan(5 / Math.sqrt(DRAWS));
    expect(Math.abs(deviation(draws) - 1)).toBeLessThan(5 / Math.sqrt(DRAWS));
  });
});

describe('discrete samplers', () => {
  test.each([0.4, 1, 3.7])('Laplace at scale %d has its law', (scale) => {
    const random = seededRandom('laplace');
    expectLaw(
      times(DRAWS, () => discreteLaplace(scale, random)),
      (value) => Math.exp(-Math.abs(value) / scale),
    );
  });

  test.each([0.5, 1, 4.2])('Gaussian at sigma %d has its law', (sigma) => {
    const random = seededRandom('gaussian');
    expectLaw(
      times(DRAWS, () => discreteGaussian(sigma, random)),
      (value) => Math.exp(-(value ** 2) / (2 * sigma ** 2)),
    );
  });

  test.each([1234.5, 2 ** 40])('both stay whole and keep their spread at %d', (scale) => {
    const random = seededRandom('wide');
    const laplace = times(20_000, () => discreteLaplace(scale, random));
    const gaussian = times(20_000, () => discreteGaussian(scale, random));
    expect([...laplace, ...gaussian].every(Number.isSafeInteger)).toBe(true);
    expect(Math.abs(deviation(laplace) / Math.sqrt(discreteLaplaceVariance(scale)) - 1)).toBeLessThan(0.04);
    expect(Math.abs(deviation(gaussian) / scale - 1)).toBeLessThan(0.025);
  });

  test.each([0, -1, NaN, 2 ** 41])('a scale of %d is an error', (scale) => {
    expect(() => discreteLaplace(scale, seededRandom(''))).toThrow(/scale must be above 0/);
    expect(() => discreteGaussian(scale, seededRandom(''))).toThrow(/sigma must be above 0/);
  });
});
