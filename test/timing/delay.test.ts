import { expect, test } from 'vitest';
import { budgetOf } from '../../src/mechanisms/currency.js';
import { seededRandom } from '../../src/mechanisms/random.js';
import { drawDelay, meanDelay, SHAPE, TIMING_FEE, timingFee } from '../../src/timing/delay.js';
import { wait } from '../../src/timing/wait.js';

const declared = (nats: number | null, epsilon: number | null) => budgetOf({ nats, epsilon, delta: null });
const BUDGETS = [declared(null, null), declared(0.025, null), ...[10, 3, 2, 1.9, 1, 0.1].map((e) => declared(null, e))];

const logGammaDensity = (x: number) => (SHAPE - 1) * Math.log(x) - x - Math.log(120);

function integral(f: (x: number) => number, from: number, to: number) {
  const step = (to - from) / 6000;
  return Array.from({ length: 6000 }, (_, index) => f(from + (index + 0.5) * step)).reduce((a, b) => a + b) * step;
}

test.for(BUDGETS)('a delay costs less than its fee under a budget of $rho at order $order', (budget) => {
  const fee = timingFee({ privacy_timing: true }, budget).rho;
  // In scales of the gamma distribution, where the unit's work is one millisecond.
  const shift = SHAPE / meanDelay(1, budget);
  // Replies earlier than this after the slower neighbour's work are left to δ.
  const cut = 0.11;
  expect(integral((x) => Math.exp(logGammaDensity(x)), 0, cut + shift)).toBeLessThan(1e-8);
  const [slower, quicker] = [0, shift].map((by) => {
    const total = integral((x) => Math.exp(logGammaDensity(x + by)), cut, 60);
    return (x: number) => logGammaDensity(x + by) - Math.log(total);
  });
  for (const order of [1.01, 2, budget.order]) {
    for (const [p, q] of [
      [slower!, quicker!],
      [quicker!, slower!],
    ] as const) {
      const moment = integral((x) => Math.exp(order * p(x) + (1 - order) * q(x)), cut, 60);
      const rho = Math.log(moment) / (order - 1) / order;
      expect(rho).toBeLessThan(fee);
      expect(rho).toBeGreaterThan(0.7 * fee);
    }
  }
});

test('the fee shrinks with a small budget, and is not paid without the padding', () => {
  expect(timingFee({ privacy_timing: true }, { rho: 1 }).rho).toBe(TIMING_FEE);
  expect(timingFee({ privacy_timing: true }, { rho: 0.01 }).rho).toBeCloseTo(1e-5, 12);
  expect(timingFee({ privacy_timing: false }, { rho: 1 }).rho).toBe(0);
});

// Each tolerance is over 4.5 standard errors, so a new seed fails under once in 50,000.
test('delays have the mean and the variance of that gamma distribution', () => {
  const random = seededRandom('delays');
  const draws = Array.from({ length: 20_000 }, () => drawDelay(2, { rho: 1 }, random) / meanDelay(2, { rho: 1 }));
  const mean = (values: number[]) => values.reduce((a, b) => a + b) / values.length;
  expect(Math.abs(mean(draws) - 1)).toBeLessThan(0.014);
  expect(Math.abs(mean(draws.map((draw) => (draw - 1) ** 2)) - 1 / SHAPE)).toBeLessThan(0.01);
});

test('a wait is never short, and even one of months ends at an abort', async () => {
  for (const milliseconds of [0.4, 1.5, 7.9]) {
    const start = performance.now();
    await wait(milliseconds, new AbortController().signal);
    expect(performance.now() - start).toBeGreaterThanOrEqual(milliseconds);
  }
  const signal = AbortSignal.timeout(20);
  await wait(1e10, signal);
  expect(signal.aborted).toBe(true);
});
