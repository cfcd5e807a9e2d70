import { describe, expect, test } from 'vitest';
import {
  boundStability,
  logSmoothStability,
  stabilityAt,
  type Relation,
} from '../../src/mechanisms/primitives/elastic.js';
import { median, termsOf, times } from './simulate.js';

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
    // Each falls short with probability 2e-6, so one of them does for one seed in 1,000.
    const bounds = times(500, (run) =>
      boundStability(join(people, undefined, orders, 200), termsOf(`stability ${run}`), 0.02),
    );
    expect(Math.min(...bounds)).toBeGreaterThanOrEqual(200);
    expect(median(bounds)).toBeLessThan(350);
  });
});
