// Each primitive's divergence on worst-case neighbours, by quadrature, against what it paid. The samplers are replaced
// by probes that show the law of an output, so nothing here is random.
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { BUCKETS, PAIRS } from '../../src/mechanisms/pac/masks.js';
import { shareWithin } from '../../src/mechanisms/pac/price.js';
import { SecretWorld } from '../../src/mechanisms/pac/worlds.js';
import { Account } from '../../src/mechanisms/primitives/account.js';
import { seal, unseal } from '../../src/mechanisms/primitives/exact.js';
import { gaussian, MOST_GROUPS_PER_UNIT } from '../../src/mechanisms/primitives/gaussian.js';
import { selection } from '../../src/mechanisms/primitives/selection.js';
import { mean, renyiIntegral, tallyOf, termsOf, times, type Normal, type Unit } from './simulate.js';

const probe = vi.hoisted(() => ({ sigmas: 0 }));
vi.mock('../../src/mechanisms/discrete.js', async (original) => ({
  ...(await original<object>()),
  discreteGaussian: (sigma: number) => probe.sigmas * sigma,
}));
vi.mock('../../src/mechanisms/random.js', async (original) => ({
  ...(await original<object>()),
  normal: () => probe.sigmas,
}));

function lawOf(draw: () => number): Normal {
  // Far out, so that rounding the output does not blur its width.
  const [centre, far] = [0, 1e6].map((sigmas) => ((probe.sigmas = sigmas), draw())) as [number, number];
  probe.sigmas = 0;
  return { mean: centre, sigma: (far - centre) / 1e6 };
}

describe('clipping', () => {
  test('holds a unit in k groups to the limit over √k, and leaves small totals alone', () => {
    const size = fc.double({ min: -40, max: 40, noNaN: true }).map((power) => 2 ** power);
    const flags = fc.record({ dropsOutliers: fc.boolean(), dropsNegatives: fc.boolean() });
    fc.assert(
      fc.property(
        size,
        size,
        fc.constantFrom(1, -1),
        fc.integer({ min: 1, max: 999 }),
        flags,
        (v, limit, sign, groups, more) => {
          const added = unseal(tallyOf([{ total: sign * v, groups }]).total({ limit, ...more }));
          expect(Math.abs(added) * Math.sqrt(groups)).toBeLessThanOrEqual(limit * (1 + 1e-12));
          expect(added * sign).toBeGreaterThanOrEqual(0);
          if (sign > 0 && v * Math.sqrt(groups) <= limit / 2) expect(added).toBe(v);
        },
      ),
      { seed: 14, numRuns: 2000 },
    );
  });
});

describe('the Gaussian primitive', () => {
  test.each([1, 3, 1000, MOST_GROUPS_PER_UNIT])('costs what it pays, for a unit in %d groups', (groups) => {
    for (const copies of [1, 7]) {
      const terms = termsOf('gaussian', { copies });
      const noise = gaussian(terms, 0.003);
      // Of many places for the others' total, the one where rounding adds most to the unit's move.
      const pairs = times(64, (offset) => {
        const lawAt = (added: number) => lawOf(() => noise.add(seal(100 + offset * 1.7e-5 + added), 40));
        return [lawAt((copies * 40) / Math.sqrt(groups)), lawAt(0)] as const;
      });
      const [present, absent] = pairs.toSorted(([a, b], [c, d]) => c.mean - d.mean - (a.mean - b.mean))[0]!;
      for (const order of [1.5, 4, 33]) {
        const divergence = (groups * Math.log(renyiIntegral(present, absent, order))) / (order - 1);
        expect(divergence / (order * terms.account.spent.rho)).toBeLessThanOrEqual(1);
        expect(divergence / (order * terms.account.spent.rho)).toBeGreaterThan(0.99);
      }
    }
  });

  test('cannot spend past the limit', () => {
    const terms = termsOf('limit', { account: new Account({ rho: 0.01, delta: 0 }) });
    gaussian(terms, 0.006);
    expect(() => gaussian(terms, 0.006)).toThrow(/more than was paid for/);
  });
});

describe('selection', () => {
  const normalTail = (z: number) =>
    mean(times(4000, (step) => Math.exp(-((z + (step + 0.5) / 1000) ** 2) / 2))) * 4 * 0.39895;

  test.each([
    { rho: 2e-3, lightest: 4, copies: 1 },
    { rho: 1e-6, lightest: 0, copies: 1 },
    { rho: 0.5, lightest: 2, copies: 30 },
  ])('the groups of one unit alone all fail but for delta, at rho $rho', ({ rho, lightest, copies }) => {
    const terms = termsOf('selection', { copies });
    const passes = selection(terms, rho, { lightest });
    let [fails, shows] = [0, 20];
    while (shows - fails > 1e-6) {
      probe.sigmas = (fails + shows) / 2;
      if (passes(seal(lightest + copies)) === undefined) fails = probe.sigmas;
      else shows = probe.sigmas;
    }
    const chance = copies * MOST_GROUPS_PER_UNIT * normalTail(fails);
    expect(chance / terms.account.spent.delta).toBeLessThanOrEqual(1);
    expect(chance / terms.account.spent.delta).toBeGreaterThan(0.5);
    expect(terms.account.spent.rho).toBe(rho);
  });
});

describe('the PAC primitive', () => {
  /** Other units' totals whose variance across worlds is some multiple of the floor, in one pair of buckets or in all. */
  function othersFor(floor: number, variance: number, pairs: number, sign: number): Unit[] {
    return times(pairs, (bucket) => ({ bucket, total: sign * Math.sqrt((variance * floor) / pairs) }));
  }

  /** The larger of the two directions, over the order, as a share of the price. The unit is at its bound everywhere. */
  function worstShare(mi: number, order: number, rho: number, outputs: number, groups: number) {
    const share = shareWithin(rho, outputs, mi, order);
    const terms = termsOf(`worlds ${order}`, { order, account: new Account({ rho, delta: 0 }) });
    const world = new SecretWorld(terms, mi, Array(outputs).fill(share));
    const cell = (units: readonly Unit[]) =>
      lawOf(() => world.noised(0, [{ tally: tallyOf(units), clip: { limit: Infinity }, factor: 1 }], 1));
    let worst = 0;
    for (const [variance, pairs] of [0, 0.1, 0.5, 1, 3].flatMap((each) => [
      [each, 1] as const,
      [each, PAIRS] as const,
    ])) {
      for (const sign of [1, -1]) {
        const others = othersFor(1 / share, variance, pairs, sign);
        const absent = cell(others);
        const masks = times(BUCKETS, (bucket) => cell([...others, { bucket, total: 1 / Math.sqrt(groups) }]));
        for (const lambda of [1.5, order, -0.5, 1 - order]) {
          // All of a unit's cells share its mask.
          const integral = mean(masks.map((present) => renyiIntegral(present, absent, lambda) ** (outputs * groups)));
          worst = Math.max(worst, Math.log(integral) / (lambda * (lambda - 1)));
        }
      }
    }
    return worst / terms.account.spent.rho;
  }

  test.each([-900, -560, 0, 510, 900])('has the same noise, in bounds, at a bound of 2^%d', (level) => {
    const world = new SecretWorld(termsOf('scale'), 1 / 128, [1 / 32]);
    const bound = 2 ** level;
    const cell = [
      { tally: tallyOf(times(2, (bucket) => ({ bucket, total: 4 * bound }))), clip: { limit: Infinity }, factor: 1 },
    ];
    expect(lawOf(() => world.noised(0, cell, bound) / bound).sigma).toBeCloseTo(64, 3);
  });

  test.each([
    { mi: 1 / 128, order: 4, rho: 0.0026, outputs: 1, groups: 1 },
    { mi: 1 / 128, order: 4, rho: 0.0026, outputs: 1, groups: 32 },
    { mi: 1 / 128, order: 4, rho: 0.0026, outputs: 8, groups: 2 },
    { mi: 1 / 128, order: 4, rho: 1e-4, outputs: 1, groups: 1 },
    { mi: 1 / 128, order: 18, rho: 1e-4, outputs: 2, groups: 1 },
    { mi: 1 / 128, order: 4, rho: 0.1, outputs: 30, groups: 1 },
    { mi: 1e-4, order: 33, rho: 1e-5, outputs: 1, groups: 1 },
    { mi: 1 / 2, order: 4, rho: 0.05, outputs: 1, groups: 1 },
  ])('costs no more than it pays: %o', ({ mi, order, rho, outputs, groups }) => {
    const share = worstShare(mi, order, rho, outputs, groups);
    expect(share).toBeLessThanOrEqual(1);
    expect(share).toBeGreaterThan(0.1);
  });
});
