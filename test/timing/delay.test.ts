import { expect, test } from 'vitest';
import { budgetOf } from '../../src/mechanisms/currency.js';
import { seededRandom } from '../../src/mechanisms/random.js';
import { chooseFee, drawDelay, feesFor, meanDelay, shapeAt, USUAL_FEE } from '../../src/timing/delay.js';
import { wait } from '../../src/timing/wait.js';

const declared = (nats: number | null, epsilon: number | null) => budgetOf({ nats, epsilon, delta: null });
const BUDGETS = [
  declared(null, null),
  declared(0.025, null),
  ...[10, 5, 4, 3, 2, 1.9, 1, 0.1].map((e) => declared(null, e)),
];

/** With each shape: the factorial below it, and the time in scales, from the quicker neighbour's work, that is left to δ. */
const SHAPES = { 6: { factorial: 120, tooEarly: 0.14 }, 7: { factorial: 720, tooEarly: 0.25 } };
const OFFERS = BUDGETS.flatMap((budget) => feesFor(Infinity, budget).map((fee) => ({ ...budget, fee })));

function integral(f: (x: number) => number, from: number, to: number) {
  const step = (to - from) / 6000;
  return Array.from({ length: 6000 }, (_, index) => f(from + (index + 0.5) * step)).reduce((a, b) => a + b) * step;
}

test.for(OFFERS)('a delay costs less than its fee of $fee at order $order', (budget) => {
  const { fee } = budget;
  const shape = shapeAt(fee);
  const { factorial, tooEarly } = SHAPES[shape];
  const logGammaDensity = (x: number) => (shape - 1) * Math.log(x) - x - Math.log(factorial);
  // In scales of the gamma distribution, where the unit's work is one millisecond.
  const shift = shape / meanDelay(1, fee);
  const cut = tooEarly - shift;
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

test.for([
  { when: 'the delay is short anyway', unitMs: 0.1, holdMs: 1e4, price: 0.01, rho: 1, fee: 1e-4 },
  { when: 'a little more makes it short', unitMs: 0.25, holdMs: 1e4, price: 0.01, rho: 1, fee: 3e-4 },
  { when: 'the delay is long', unitMs: 10, holdMs: 1e4, price: 0.01, rho: 1, fee: 1e-3 },
  { when: 'the budget is large', unitMs: 10, holdMs: 1e4, price: 0.01, rho: 100, fee: 1e-3 },
  { when: 'the answer was cheap', unitMs: 10, holdMs: 1e4, price: 0.0005, rho: 1, fee: 2e-4 },
  { when: 'a hold would be quicker', unitMs: 10, holdMs: 100, price: 0.01, rho: 1, fee: 1e-4 },
  { when: 'the budget is small', unitMs: 10, holdMs: 1e4, price: 0.01, rho: 0.01, fee: 1e-5 },
])('the fee is $fee when $when', ({ price, rho, fee, ...forecast }) =>
  expect(chooseFee(forecast, price, { rho })).toBeCloseTo(fee, 12),
);

// Each tolerance is over 4.5 standard errors, so a new seed fails under once in 50,000.
test.for([USUAL_FEE, 10 * USUAL_FEE])('delays at a fee of %d have the mean and the variance of their gamma', (fee) => {
  const random = seededRandom('delays');
  const draws = Array.from({ length: 20_000 }, () => drawDelay(2, fee, random) / meanDelay(2, fee));
  const mean = (values: number[]) => values.reduce((a, b) => a + b) / values.length;
  expect(Math.abs(mean(draws) - 1)).toBeLessThan(0.014);
  expect(Math.abs(mean(draws.map((draw) => (draw - 1) ** 2)) - 1 / shapeAt(fee))).toBeLessThan(0.01);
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
