// Tolerances are at least 4.5 standard errors, so a correct mechanism fails a check for about one seed in 100,000.
import { describe, expect, test } from 'vitest';
import { inSteps, quantumFor } from '../../src/mechanisms/dp/bounds.js';
import { planBudget, type Demand } from '../../src/mechanisms/dp/budget.js';
import {
  boundStability,
  logSmoothStability,
  STABILITY_SENSITIVITY,
  stabilityAt,
  type Relation,
} from '../../src/mechanisms/dp/elastic.js';
import { LEVELS_SHARE, PASS_SHARES } from '../../src/mechanisms/dp/judge.js';
import { DpMechanism } from '../../src/mechanisms/dp/mechanism.js';
import { noiseFor, rhoWithin } from '../../src/mechanisms/dp/noise.js';
import { PASSES } from '../../src/mechanisms/grid.js';
import { normal, seededRandom, uniform } from '../../src/mechanisms/random.js';
import { mergeEntries, Tally, type Lane } from '../../src/mechanisms/tally.js';
import { coverage, deviation, mean, median, REAL, tallyOf, times } from './simulate.js';

const random = seededRandom('dp');
const demandOf = (more: Partial<Demand>): Demand => ({
  ...{ lanes: [], searches: 0, distinctCounts: 0, selectsKeys: false, groupsPerUnit: 1, elastic: false },
  ...more,
});

function mechanismFor(more: Partial<Demand>, epsilon = 1, delta = 1e-6) {
  const demand = demandOf(more);
  return new DpMechanism(planBudget(epsilon, delta, [demand]), demand, random);
}

function releaser(totals: number[], lane: Lane, more: Partial<Demand> = {}) {
  const entries = mergeEntries(tallyOf(totals).entries);
  return () => {
    const tally = new Tally(lane);
    for (const entry of entries) tally.add(entry);
    const mechanism = mechanismFor({ lanes: [lane], ...more });
    mechanism.pool(lane, tally.countLevels(), 1);
    return mechanism.open().total(tally);
  };
}

describe('the budget', () => {
  test.each([1, 8])('the steps of a statement with %d sums add up to its cost', (sums) => {
    const lanes = times(sums, () => ({ ...REAL }));
    const searches = sums === 1 ? 0 : 1;
    const demands = [demandOf({ lanes, selectsKeys: true }), demandOf({ searches, distinctCounts: 1 })];
    const budget = planBudget(1, 1e-6, demands);
    const [first, second] = demands as [Demand, Demand];
    const steps = [
      ...lanes.flatMap(() => [budget.privacyOf(first, 'total'), budget.privacyOf(first, 'bound')]),
      ...[
        budget.privacyOf(first, 'keys'),
        ...times(searches, () => budget.privacyOf(second, 'search')),
        budget.privacyOf(second, 'total'),
      ],
    ];
    const spent = steps.reduce((sum, step) => sum + (step.kind === 'laplace' ? step.epsilon : step.rho), 0);
    expect(steps[0]!.kind).toBe(sums === 1 ? 'laplace' : 'gaussian');
    expect(spent).toBeCloseTo(sums === 1 ? 1 : budget.cost.rho, 12);
    expect(budget.deltaEach).toBe(sums === 1 ? 1e-6 : 5e-7);
    expect(() => budget.privacyOf(second, 'keys')).toThrow(/no budget/);
  });

  test("a search's histograms share exactly its budget", () => {
    expect(PASS_SHARES).toHaveLength(PASSES);
    expect(PASS_SHARES.reduce((sum, share) => sum + share, LEVELS_SHARE)).toBeCloseTo(1, 12);
  });

  test('a lone sum spends no delta', () => {
    expect(planBudget(1, 1e-6, [demandOf({ lanes: [REAL] })]).cost).toMatchObject({ epsilon: 1, delta: 0 });
  });

  test.each([0.01, 1, 10])(
    "rho for epsilon %d beats the simple conversion, and meets the Gaussian's exact delta",
    (epsilon) => {
      const rho = rhoWithin(epsilon, 1e-6);
      expect(rho + 2 * Math.sqrt(rho * Math.log(1e6))).toBeGreaterThan(epsilon);
      // The privacy loss is Normal(rho, 2·rho), and delta is the mean of max(0, 1 − exp(epsilon − loss)).
      const terms = times(12_000, (step) => {
        const z = step / 1000;
        const excess = Math.max(0, 1 - Math.exp(epsilon - rho - Math.sqrt(2 * rho) * z));
        return (excess * Math.exp(-(z ** 2) / 2)) / Math.sqrt(2 * Math.PI);
      });
      expect(mean(terms) * 12).toBeLessThan(1e-6);
      expect(mean(terms) * 12).toBeGreaterThan(1e-8);
    },
  );
});

describe('totals', () => {
  test('a count of units has Laplace noise of scale 1 / epsilon', () => {
    const values = times(
      20_000,
      releaser(
        times(50, () => 1),
        { range: 'everyone' },
      ),
    ).map((cell) => cell!.value);
    expect(Math.abs(mean(values.map((value) => Number(value === 50))) - Math.tanh(1 / 2))).toBeLessThan(0.016);
  });

  test('noise grows with the groups that a unit may be in', () => {
    const spread = (groupsPerUnit: number) =>
      deviation(times(4000, releaser([1], { range: 'real', bound: 8 }, { groupsPerUnit })).map((cell) => cell!.value));
    expect(Math.abs(spread(4) / (4 * 8 * Math.SQRT2) - 1)).toBeLessThan(0.09);
    expect(Math.abs(spread(100) / (80 / Math.sqrt(2 * rhoWithin(1, 1e-6))) - 1)).toBeLessThan(0.06);
  });

  test('one unit moves the integer that is noised by no more than its sensitivity', () => {
    const quantum = quantumFor(REAL, { level: 2 });
    const others = times(300, () => 200 * normal(random));
    for (const extra of [1e50, -1e50, 64, 63.9999, -63.9999, 1e-9]) {
      const moved = inSteps(tallyOf([...others, extra]), quantum) - inSteps(tallyOf(others), quantum);
      expect(Math.abs(moved)).toBeLessThanOrEqual(quantum.sensitivity);
    }
  });

  test('a bound ignores an outlier, and a few units get none', () => {
    const values = times(50, releaser([...times(1000, () => 10), 1e12], REAL)).map((cell) => cell!.value);
    expect(Math.abs(median(values) - 10_016)).toBeLessThan(50);
    expect(times(200, releaser([5, 5, 5], REAL))).toEqual(times(200, () => null));
  });

  test('a thin level just above the bulk is not clipped, if that would cost more than the noise', () => {
    const values = times(50, releaser([...times(1000, () => 10), ...times(40, () => 60)], REAL));
    expect(Math.abs(median(values.map((cell) => cell!.value)) - 12_400)).toBeLessThan(200);
  });

  test.each([
    { name: 'uniform', draw: () => 100 * uniform(random), groupsPerUnit: 1 },
    { name: 'normal', draw: () => 120 + 15 * normal(random), groupsPerUnit: 16 },
  ])('intervals cover a $name sum in 93% to 99% of 2,000 runs', ({ draw, groupsPerUnit }) => {
    const totals = times(5000, draw);
    const covered = coverage(times(2000, releaser(totals, REAL, { groupsPerUnit })), mean(totals) * 5000);
    expect(covered).toBeGreaterThan(0.93);
    expect(covered).toBeLessThan(0.99);
  });
});

describe('key selection', () => {
  const shownRate = (units: number, groupsPerUnit: number, delta: number) => {
    const mechanism = mechanismFor({ selectsKeys: true, groupsPerUnit }, 1, delta);
    return mean(times(20_000, () => Number(mechanism.select(units) !== undefined)));
  };

  test.each([1, 16])(
    'the groups that one unit can bring in, %d of them, show with probability under delta',
    (groups) => {
      expect(shownRate(2, groups, 0.1)).toBe(0);
      expect(shownRate(3, groups, 0.1) * groups).toBeLessThan(0.1);
    },
  );

  test('a group of thirty is nearly always shown', () => {
    expect(shownRate(30, 1, 1e-6)).toBeGreaterThan(0.999);
  });
});

describe('elastic sensitivity', () => {
  const scan = (table: number, isPrivate = true): Relation => ({ kind: 'scan', table, private: isPrivate });
  const join = (
    left: Relation,
    a: number | undefined,
    right: Relation,
    b: number | undefined,
    leftScan = left,
  ): Relation => ({
    kind: 'join',
    left,
    right,
    on: [
      { scan: leftScan, frequency: a },
      { scan: right, frequency: b },
    ],
  });
  const [people, orders, items] = [scan(1), scan(2), scan(3)];

  test.each([
    { name: 'a key join', relation: join(people, undefined, orders, 40), near: 40, far: 50 },
    { name: 'a join to a public key', relation: join(orders, 9000, scan(9, false), undefined), near: 1, far: 1 },
    { name: 'a public table that repeats', relation: join(orders, 9000, scan(9, false), 3), near: 3, far: 3 },
    { name: 'a self-join', relation: join(orders, 40, scan(2), 40), near: 81, far: 101 },
    {
      name: 'a chain',
      relation: join(join(people, undefined, orders, 40), undefined, items, 7, orders),
      near: 280,
      far: 850,
    },
  ])('$name has stability $near, and $far ten rows away', ({ relation, near, far }) => {
    expect([stabilityAt(relation, 0), stabilityAt(relation, 10)]).toEqual([near, far]);
  });

  test('one row moves the log of the smooth sensitivity by at most beta', () => {
    const logs = times(60, (frequency) => logSmoothStability(join(orders, frequency, scan(2), frequency), 0.03));
    logs.slice(1).forEach((log, index) => expect(Math.abs(log - logs[index]!)).toBeLessThanOrEqual(0.03 + 1e-12));
  });

  test.each([0.5, 0.03, 0.001])('the smooth sensitivity is the greatest over every distance, at beta %d', (beta) => {
    for (const frequency of [0, 1, 40, 5000]) {
      const relation = join(orders, frequency, scan(2), 3);
      const logs = times(10 / beta, (k) => Math.log(Math.max(1, stabilityAt(relation, k))) - beta * k);
      expect(logSmoothStability(relation, beta)).toBe(Math.max(...logs));
    }
  });

  test('the private bound is never under the stability, and not far over', () => {
    const sensitivity = { l1: STABILITY_SENSITIVITY, l2: STABILITY_SENSITIVITY };
    const noise = noiseFor({ kind: 'laplace', epsilon: 1 / 3 }, sensitivity, random);
    const bounds = times(500, () => boundStability(join(people, undefined, orders, 200), noise, 1e-6));
    expect(Math.min(...bounds)).toBeGreaterThanOrEqual(200);
    expect(median(bounds)).toBeLessThan(350);
  });
});
