// Tolerances are at least 4.5 standard errors, so a correct mechanism fails a check for about one seed in 100,000.
import { describe, expect, test } from 'vitest';
import { UNIT_WEIGHT } from '../../src/mechanisms/bin-search.js';
import { Withheld } from '../../src/mechanisms/cost.js';
import { ordinalOf } from '../../src/mechanisms/grid.js';
import { location, quantiles } from '../../src/mechanisms/order-statistics.js';
import { noisedCell } from '../../src/mechanisms/pac/context.js';
import { HADAMARD_MASKS, isInWorld } from '../../src/mechanisms/pac/masks.js';
import { SecretWorld } from '../../src/mechanisms/pac/secret-world.js';
import { limitsFor, varianceAcross } from '../../src/mechanisms/pac/spread.js';
import { SupportTest } from '../../src/mechanisms/pac/support.js';
import { normal, seededRandom, uniform } from '../../src/mechanisms/random.js';
import { Tally } from '../../src/mechanisms/tally.js';
import { float8Field } from '../../src/sql/values.js';
import { coverage, deviation, mean, pac, randomMasks, tallyOf, times } from './simulate.js';

const random = seededRandom('pac');
const copies = (count: number, value: number) => times(count, () => value);
const noiseFree = (totals: number[], hardZero = false) =>
  pac(random, { mi: 0, hardZero }).mechanism.open().total(tallyOf(totals))?.value;
const release = (totals: number[], options = {}) =>
  pac(random, { errorBars: true, ...options })
    .mechanism.open()
    .total(tallyOf(totals, randomMasks(totals.length, random)));

describe('clipping', () => {
  const totals = [...copies(64, 300), ...copies(10, 7), 1e9, -1e9, -5000];

  test('holds larger totals to the top of the highest supported level', () => {
    expect(noiseFree(totals)).toBe(64 * 300 + 70 + 1024 - 2 * 1024);
  });

  test('hard zero drops every unsupported level', () => {
    expect(noiseFree(totals, true)).toBe(64 * 300);
  });

  test('levels go on below 256, and count both signs', () => {
    expect(noiseFree([...copies(32, 2 ** -20), ...copies(32, -(2 ** -20)), 255])).toBe(2 ** -18);
  });

  test.each([[[]], [copies(1000, 0)], [copies(63, 5)]])('a cell with no supported level is null', (few) => {
    expect(noiseFree(few)).toBeUndefined();
  });
});

describe('noisy support', () => {
  const passRate = (units: number, support = 64) =>
    mean(times(20_000, () => Number(new SupportTest(support, random).pass(units) !== undefined)));

  test.each([55, 64, 70])('%d units pass as the logistic says', (units) => {
    expect(Math.abs(passRate(units) - 1 / (1 + Math.exp(((64 - units) * 21) / 64)))).toBeLessThan(0.016);
  });

  test('fewer than five units never pass', () => {
    expect(passRate(4, 5)).toBe(0);
    expect(passRate(5, 5)).toBeGreaterThan(0.4);
  });

  test.each([54, 60, 64, 68, 76])('at %d units, passes pay on average for what the test tells', (units) => {
    const paid = mean(times(50_000, () => new SupportTest(64, random).pass(units) ?? 0));
    const chance = 1 / (1 + Math.exp(((64 - units) * 21) / 64));
    const told = (chance * (1 - chance)) / 72;
    expect(paid / told).toBeGreaterThan(0.6);
    expect(paid / told).toBeLessThan(2.7);
  });
});

describe('noise', () => {
  test('a sum centres on the truth, with the calibrated spread and the floor', () => {
    const values = times(3000, () => release(copies(200, 2))!.value);
    const expected = Math.sqrt(65 * 200 * 4 + 64 * 4 * 4 ** 2);
    expect(Math.abs(mean(values) - 400)).toBeLessThan((4.5 * expected) / Math.sqrt(3000));
    expect(Math.abs(deviation(values) / expected - 1)).toBeLessThan(0.07);
  });

  test('a ratio on which all worlds agree still has the floor, made steady', () => {
    const values = times(2000, () => {
      const masks = randomMasks(500, random);
      const [sum, count] = [tallyOf(copies(500, 50), masks), tallyOf(copies(500, 2), masks, { range: 'count' })];
      return pac(random).mechanism.open().ratio(sum, count)!.value;
    });
    const [floor, knee] = [4 * (64 ** 2 + (25 * 4) ** 2), 32 * (64 + 25 * 4) ** 2];
    const expected = (8 * Math.sqrt(knee * Math.exp(floor / knee - 1))) / 1000;
    expect(Math.abs(deviation(values) / expected - 1)).toBeLessThan(0.1);
  });

  test('a count that is shown is at least one, and so is the low end of its interval', () => {
    const cells = times(300, () =>
      pac(random, { errorBars: true })
        .mechanism.open()
        .total(tallyOf(copies(90, 1), randomMasks(90, random), { range: 'flag' })),
    ).filter((cell) => cell !== null);
    expect([Math.min(...cells.map(({ value }) => value)), Math.min(...cells.map(({ low }) => low))]).toEqual([1, 1]);
  });

  test.each([100, 130, 300])('intervals cover a ratio to a count of %d units in 88% or more of 1,000 runs', (units) => {
    const cells = times(1000, () => {
      const masks = randomMasks(1500, random);
      const all = tallyOf(copies(1500, 1), masks, { range: 'everyone' });
      return pac(random, { errorBars: true })
        .mechanism.open()
        .ratio(all, tallyOf(copies(units, 1), masks, { range: 'flag' }));
    });
    expect(coverage(cells, 1500 / units)).toBeGreaterThan(0.88);
  });

  test.each([1 / 6, 1 / 3, 1 / 2])('an interval with a blur of %f covers in 94% to 98% of 10,000 runs', (blur) => {
    const cells = times(10_000, () => noisedCell(normal(random), 1, { blur }, random));
    expect(coverage(cells, 0)).toBeCloseTo(0.96, 1.4);
  });

  test('calibration does not collapse as the posterior narrows', () => {
    const world = new SecretWorld(1 / 8, random);
    const cell = () => Float64Array.from(times(64, () => normal(random)));
    for (let released = 0; released < 2000; released++) world.release(cell(), limitsFor(0));
    const values = cell();
    expect(world.variance(values)).toBe(varianceAcross(values));
  });

  test('calibration rises where the posterior makes a cell more telling', () => {
    const world = new SecretWorld(10, random);
    const inHalf = Float64Array.from(times(64, (index) => Number(isInWorld(HADAMARD_MASKS[0]!, index))));
    const secretHalf = Math.round(mean(times(20, () => world.release(inHalf, limitsFor(0)))));
    const values = inHalf.map((half, index) => (half === secretHalf ? (index & 2) - 1 : 0));
    expect(world.variance(values) / varianceAcross(values)).toBeCloseTo(2, 6);
  });

  test('values keep seven digits', () => {
    const { value } = release(copies(200, Math.PI))!;
    expect(value).toBe(Number(value.toPrecision(7)));
  });

  test.each([
    { name: 'uniform', draw: () => 100 * uniform(random) },
    { name: 'normal', draw: () => 100 + 15 * normal(random) },
  ])('intervals cover a $name sum in 93% to 99% of 2,000 runs', ({ draw }) => {
    const totals = times(1000, draw);
    const covered = coverage(
      times(2000, () => release(totals)),
      mean(totals) * 1000,
    );
    expect(covered).toBeGreaterThan(0.93);
    expect(covered).toBeLessThan(0.99);
  });
});

describe('price', () => {
  function spend(groups: number[][], nats: number, options = {}, disjoint = false) {
    const { statement, mechanism } = pac(random, options, { nats }, disjoint);
    const cells = groups.map((totals) =>
      mechanism.select(totals.length)?.total(tallyOf(totals, randomMasks(totals.length, random))),
    );
    return { shown: cells.map(Boolean), cost: statement.cost(), withheld: statement.withheld };
  }
  const [narrow, broad] = [copies(120, 1), copies(20_000, 3)];
  const typical = (totals: number[], options = {}) =>
    mean(times(200, () => spend([totals], Infinity, options).cost.nats));

  test('a narrow cell costs about what the formula gives, and a broad one far less', () => {
    const r = 1 / (32 * Math.exp((120 + 64) / 16 / 32 - 1));
    expect(typical(narrow) / (1e-5 + r / 512 + 1 / 32 ** 2 / 16)).toBeCloseTo(1, 1);
    const { cost } = spend([broad], Infinity);
    expect(cost).toMatchObject({ cells: 1, pacTotal: 1 / 128, nats: expect.closeTo(1e-5, 5) });
  });

  test('a tiny pac_mi buys no discount', () => {
    expect(typical(narrow, { mi: 1e-9 }) / typical(narrow)).toBeCloseTo(1, 1);
  });

  test('narrow cells past the allowance are withheld', () => {
    const { shown, cost, withheld } = spend(
      times(600, () => copies(420, 1)),
      1 / 32,
    );
    expect(shown.indexOf(false)).toBeGreaterThan(30);
    expect(shown.slice(500).filter(Boolean).length).toBeLessThan(8);
    expect(withheld & Withheld.narrowCells).toBeTruthy();
    expect(cost.nats).toBeLessThanOrEqual(1 / 32);
  });

  test('a broad cell after them is shown, unless a tick has taken the last sixteenth', () => {
    const runs = times(40, () => spend([...times(400, () => copies(420, 1)), broad], 1 / 32));
    const open = runs.filter(({ cost }) => cost.nats < 1 / 32);
    expect(open.length).toBeGreaterThan(26);
    expect(open.every(({ shown }) => shown.at(-1))).toBe(true);
  });

  test('groups that share no unit pay for the dearest alone', () => {
    const { shown, cost, withheld } = spend(
      times(200, () => narrow),
      1 / 32,
      {},
      true,
    );
    expect([shown.every(Boolean), withheld]).toEqual([true, 0]);
    expect(cost.nats).toBeLessThan(0.01);
  });

  test('groups at the threshold use up the allowance in a few keys', () => {
    const { statement, mechanism } = pac(random, {}, { nats: 1 / 32 });
    expect(times(1000, () => mechanism.select(60)).filter(Boolean).length).toBeLessThan(15);
    expect(statement.withheld & Withheld.narrowCells).toBeTruthy();
  });

  test('an average that goes on to be centred pays for the level tests behind that', () => {
    const prices = times(1000, () => {
      const { statement, mechanism } = pac(random);
      const masks = randomMasks(64, random);
      const sums = tallyOf(copies(64, 300), masks);
      const count = tallyOf(copies(64, 1), masks, { range: 'count' });
      return mechanism.open().mean(sums, count) === 'swamped' ? [statement.cost().nats] : [];
    }).flat();
    expect(mean(prices)).toBeGreaterThan(1 / 72 / 4);
  });

  test('a level that decides whether an average is centred pays for its test', () => {
    const sums = [...copies(5000, 3.9), ...times(64, (unit) => (unit % 2 ? 15.9 : 9))];
    const prices = times(400, () => {
      const { statement, mechanism } = pac(random);
      const masks = randomMasks(sums.length, random);
      mechanism.open().mean(tallyOf(sums, masks), tallyOf(copies(sums.length, 1), masks, { range: 'count' }));
      return statement.cost().nats;
    });
    expect(mean(prices)).toBeGreaterThan(1 / 72 / 16);
  });

  test.each([63, 255])('past the allowance, NULLs do not go on showing which levels of %d units passed', (units) => {
    const broadUnlessPassed = [...copies(600, 3.9), ...copies(units, 2 ** 18)];
    const { shown } = spend([...times(200, () => narrow), ...times(300, () => broadUnlessPassed)], 1 / 32);
    const passesShown = shown.slice(200).filter((cell, index, cells) => !cell && cells[index + 1]);
    expect(passesShown.length).toBeLessThan(25);
  });

  test('past the allowance, distinct counts do not go on showing which values only just passed', () => {
    const { statement, mechanism } = pac(random, {}, { nats: 1 / 32 });
    while (!statement.withheld) mechanism.select(64);
    const shown = times(300, () => {
      const counter = mechanism.open().distinct(tallyOf(copies(400, 1), [], { range: 'everyone' }));
      for (const holders of [2000, 64]) counter?.add(HADAMARD_MASKS[0]!, holders, 1);
      return counter?.release()?.value;
    });
    expect(new Set(shown)).toEqual(new Set([1]));
  });

  test('an allowance that one measurement has closed stays closed for the next', () => {
    const { statement } = pac(random, {}, { nats: 1 / 32 });
    const shown = times(300, () => statement.mechanism({ disjointGroups: true, errorBars: false }).select(63));
    expect(shown.filter(Boolean).length).toBeLessThan(20);
  });

  test('a level that decides whether there is an answer pays for its test', () => {
    expect(
      mean(
        times(1000, () => {
          const { statement, mechanism } = pac(random);
          mechanism.open().total(tallyOf(copies(64, 1), randomMasks(64, random)));
          return statement.cost().nats;
        }),
      ),
    ).toBeGreaterThan(1 / 72 / 5);
  });

  test("a level that sets a distinct count's bound pays for its test, as the interval shows the bound", () => {
    const held = [...copies(20_000, 3), ...copies(64, 4)];
    const masks = randomMasks(held.length, random);
    const prices = times(300, () => {
      const { statement, mechanism } = pac(random);
      const counter = mechanism.open().distinct(tallyOf(held, masks, { range: 'count' }))!;
      counter.add(masks[0]!, 20_000, 3);
      counter.release();
      return statement.cost().nats;
    });
    expect(mean(prices)).toBeGreaterThan(1 / 72 / 8);
  });
});

describe('a distinct count', () => {
  const units = tallyOf(copies(1000, 1), [], { range: 'count' });
  function count(common: number, rare: number) {
    const counter = pac(random).mechanism.open().distinct(units)!;
    counter.add(HADAMARD_MASKS[0]!, 1000, common);
    counter.add(HADAMARD_MASKS[1]!, 1, rare);
    return counter.release()!.value;
  }

  test("never shows the noise of one unit's own values", () => {
    expect(new Set(times(20_000, () => count(5, 4)))).toEqual(new Set([5]));
  });

  test('keeps seven digits in all', () => {
    for (const value of times(20, () => count(5, 1e9))) expect(value).toBe(Number(value.toPrecision(7)));
  });
});

describe('the centre of an average', () => {
  /** Of units whose values are 1 and 2. */
  function centreOf(ones: number, twos: number) {
    const bin = (value: number, units: number) =>
      [
        ordinalOf(float8Field(value).subarray(0, 2)),
        { units: units * UNIT_WEIGHT, rows: units * UNIT_WEIGHT },
      ] as const;
    const { statement, mechanism } = pac(random);
    const inquiry = location(mechanism.open().judge('location'), 0);
    inquiry.start(new Map([bin(1, ones), bin(2, twos)]));
    return { centre: inquiry.answer(), nats: statement.cost().nats };
  }

  test.each([500, 501])('does not show which half one unit tips the median into, with %d above', (twos) => {
    const above = mean(times(1000, () => Number(centreOf(500, twos).centre > 2)));
    expect(Math.abs(above - 0.5)).toBeLessThan(0.08);
  });

  test('follows a clear majority', () => {
    expect(Math.min(...times(100, () => centreOf(300_000, 700_000).centre))).toBeGreaterThan(2);
  });

  test('is charged in amounts that do not show the number of units', () => {
    const charges = times(3000, () => {
      const { statement, mechanism } = pac(random, {}, { nats: 1 / 32 });
      const judge = mechanism.open().judge('location');
      const weight = (units: number) => ({ units: units * UNIT_WEIGHT, rows: units * UNIT_WEIGHT });
      judge
        .viewLevels(
          new Map([
            [0, weight(250)],
            [1, weight(751)],
          ]),
        )
        .supported(0, 1);
      return statement.cost().nats;
    });
    expect(new Set(charges)).toEqual(new Set([1e-5, 1e-5 + 1 / 72]));
  });

  test('costs as much for no units as for a few', () => {
    const price = (units: number) => mean(times(1000, () => centreOf(units, 0).nats));
    expect(price(0) / price(4)).toBeCloseTo(1, 0.5);
  });
});

test("the ends of a quantile's interval are no fixed number of ranks from it", () => {
  const units = 1e6;
  const rows = new Tally({ range: 'everyone' });
  for (const mask of HADAMARD_MASKS) rows.add({ mask, sign: 1, level: 0, units: units / 126, sum: units / 126 });
  const aims = times(300, () =>
    pac(random, { errorBars: true }).mechanism.open().quantileJudge(rows)!.judge.aim(0, units)!,
  );
  const [under, over] = [aims.map((aim) => aim.position - aim.low), aims.map((aim) => aim.high - aim.position)];
  expect(units * deviation(over)).toBeGreaterThan(20);
  expect(units * deviation(over.map((margin, index) => margin - under[index]!))).toBeGreaterThan(20);
});

test("a quantile's interval covers its rank at a tiny pac_mi too", () => {
  const rows = tallyOf(copies(1000, 1), randomMasks(1000, random), { range: 'everyone' });
  const aims = times(2000, () =>
    pac(random, { mi: 1e-5, errorBars: true }).mechanism.open().quantileJudge(rows)!.judge.aim(0.5, 1000)!,
  );
  expect(mean(aims.map(({ low, high }) => Number(low <= 0.5 && 0.5 <= high)))).toBeGreaterThan(0.9);
});

describe('a quantile of units with many rows', () => {
  function search(bins: [value: number, units: number, bounds: number][], fraction = 0.5) {
    const { statement, mechanism } = pac(random, { errorBars: true });
    const rows = tallyOf(copies(400, 64), randomMasks(400, random), { range: 'count' });
    const inquiry = quantiles([fraction], mechanism.open().quantileJudge(rows)!.judge, { scale: 0, errorBars: true });
    const weights = bins.map(([value, units, bounds]) => {
      const ordinal = ordinalOf(float8Field(value).subarray(0, 2));
      return [ordinal, { units: units * UNIT_WEIGHT, rows: bounds * UNIT_WEIGHT }] as const;
    });
    inquiry.start(new Map(weights));
    return { cell: inquiry.answer()[0], nats: statement.cost().nats };
  }
  const shown = (units: number, bounds: number) =>
    mean(times(1000, () => Number(search([[1, units, bounds]]).cell !== null)));

  test('needs a bin with enough rows as well as enough units', () => {
    expect([shown(200, 100), shown(20, 20)]).toEqual([1, 0]);
    expect(shown(200, 1)).toBeLessThan(0.025);
  });

  test('pays for no test of a bin that holds one unit', () => {
    expect(Math.max(...times(2000, () => search([[1, 1, 1]]).nats))).toBeLessThan(1 / 72);
  });

  test('seldom pays for a bin with just enough units and too few rows, as few ranks reach it but by one unit', () => {
    expect(mean(times(2000, () => Number(search([[1, 66, 1]]).nats > 1 / 72)))).toBeLessThan(0.015);
  });

  test('has an interval that reaches into a tail without support', () => {
    const tail: [number, number, number][] = [
      [2, 390, 97],
      [5, 10, 3],
    ];
    const cells = times(300, () => search(tail, 0.99).cell);
    expect(coverage(cells, 5)).toBeGreaterThan(0.85);
  });
});
