import fc from 'fast-check';
import { expect, test } from 'vitest';
import { budgetOf, DEFAULT_BUDGET, epsilonOf, natsOf, rhoWithin, strictest } from '../../src/mechanisms/currency.js';

/** Integrates over the outputs of a count with Gaussian noise that costs `rho`, with and without one unit. */
function overGaussians(rho: number, term: (withUnit: number, without: number) => number) {
  const shift = Math.sqrt(2 * rho);
  const density = (x: number) => Math.exp((-x * x) / 2) / Math.sqrt(2 * Math.PI);
  let total = 0;
  for (let x = -12; x < 12 + shift; x += 0.001) total += term(density(x - shift), density(x)) * 0.001;
  return total;
}

const exactDelta = (rho: number, epsilon: number) =>
  overGaussians(rho, (p, q) => Math.max(0, p - Math.exp(epsilon) * q));

test.each([0.0001, 0.03, 1, 8])(
  'Gaussian noise at rho = %d keeps the nats and the epsilon shown, which is close',
  (rho) => {
    const epsilon = epsilonOf(rho, 1e-5);
    expect(exactDelta(rho, epsilon)).toBeLessThanOrEqual(1e-5);
    expect(exactDelta(rho, epsilon * 0.8)).toBeGreaterThan(1e-5);
    const half = (p: number, q: number) => (p * Math.log((2 * p) / (p + q))) / 2;
    expect(overGaussians(rho, (p, q) => half(p, q) + half(q, p))).toBeLessThanOrEqual(natsOf(rho));
  },
);

test('no pair of two-valued outputs within the price at one order breaks the epsilon shown for that order', () => {
  const [rho, delta, order] = [0.01, 1e-5, 4];
  const epsilon = epsilonOf(rho, delta, order);
  let worst = 0;
  for (let p = 1e-6; p < 1; p *= 1.02) {
    for (let q = p * Math.exp(-epsilon); q > p * 1e-4; q /= 1.02) {
      const moment = p ** order / q ** (order - 1) + (1 - p) ** order / (1 - q) ** (order - 1);
      if (Math.log(moment) / (order - 1) <= order * rho) worst = Math.max(worst, p - Math.exp(epsilon) * q);
    }
  }
  expect(worst).toBeLessThanOrEqual(delta);
  expect(worst).toBeGreaterThan(0);
});

test('the default budget', () => {
  expect(DEFAULT_BUDGET).toEqual({ rho: 1, delta: 9e-5, order: 4 });
  expect(epsilonOf(1, 1e-5, 4)).toBeCloseTo(7.09, 2);
});

test('a declared budget keeps to both of its limits, and wastes neither', () => {
  const spread = (low: number, high: number) => fc.double({ min: low, max: high, noNaN: true }).map((x) => 10 ** x);
  const property = fc.property(fc.option(spread(-6, 4)), spread(-3, 6), spread(-30, -1), (nats, epsilon, delta) => {
    const { rho, order, delta: forKeys } = budgetOf({ nats, epsilon, delta });
    const shares = [natsOf(rho) / (nats ?? Infinity), epsilonOf(rho, delta - forKeys, order) / epsilon];
    expect(Math.max(...shares)).toBeCloseTo(1, 6);
    expect(Number.isInteger(order) && order >= 4).toBe(true);
  });
  fc.assert(property, { seed: 14, numRuns: 200 });
});

test('a small epsilon needs a high order, and none can be had without delta', () => {
  expect(budgetOf({ nats: null, epsilon: 1, delta: null }).order).toBe(18);
  expect(rhoWithin(1, 1e-5, 4)).toBe(0);
  expect(budgetOf({ nats: null, epsilon: 1, delta: 0 }).rho).toBe(0);
  expect(budgetOf({ nats: null, epsilon: 0, delta: null }).rho).toBe(0);
  expect([epsilonOf(0, 0), epsilonOf(1, 0)]).toEqual([0, Infinity]);
});

test('several payers give the least of each amount and the highest order', () => {
  expect(strictest([DEFAULT_BUDGET, { rho: 2, delta: 1e-6, order: 9 }])).toEqual({ rho: 1, delta: 1e-6, order: 9 });
});
