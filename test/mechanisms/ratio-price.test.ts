import { describe, expect, test } from 'vitest';
import { HADAMARD_MASKS } from '../../src/mechanisms/pac/masks.js';
import { QUERY_NATS } from '../../src/mechanisms/pac/price.js';
import { normal, seededRandom } from '../../src/mechanisms/random.js';
import type { Lane, Tally } from '../../src/mechanisms/tally.js';
import { mean, pac, randomMasks, tallyOf, times } from './simulate.js';

const random = seededRandom('ratio price');

/** What a level test at its threshold tells, where its outcome shows in full. */
const TEST_TELLS = 1 / 4 / 72;

const alternating = (count: number, value: number) => times(count, (unit) => (unit % 2 ? value : -value));
const ones = (count: number, lane: Lane = { range: 'flag' }) =>
  tallyOf(
    times(count, () => 1),
    randomMasks(count, random),
    lane,
  );

/** Adds 10,000 units of level 0 for each mask, which together add what `sum` gives. */
function withCrowd(tally: Tally, sum: () => number) {
  for (const mask of HADAMARD_MASKS) tally.add({ mask, sign: 1, level: 0, units: 1e4, sum: sum() });
  return tally;
}

function priceOf(lanes: () => readonly [Tally, Tally], { mi = 1 / 128, errorBars = false } = {}) {
  const prices = times(1000, () => {
    const { statement } = pac(random, { mi });
    statement
      .mechanism({ disjointGroups: false, errorBars })
      .open()
      .ratio(...lanes());
    return statement.cost().nats - QUERY_NATS;
  });
  return mean(prices);
}

describe('a ratio of zero, whose noise shows its denominator,', () => {
  function overTotals(totals: number[]) {
    let turn = 0;
    const zero = withCrowd(tallyOf([]), () => (turn++ < 63 ? 400 : -400));
    return [zero, tallyOf(totals, randomMasks(totals.length, random))] as const;
  }

  test("pays for the denominator's level", () => {
    const totals = [...times(200, () => 3), ...times(64, () => 1e6)];
    expect(priceOf(() => overTotals(totals))).toBeGreaterThan(TEST_TELLS / 2);
  });

  test('pays for it at a tiny pac_mi too', () => {
    const totals = [...times(200, () => 3), ...times(64, () => 1e12)];
    expect(priceOf(() => overTotals(totals), { mi: 1e-9 })).toBeGreaterThan(TEST_TELLS / 2);
  });

  test('pays for a narrow denominator, and next to nothing for a broad one', () => {
    expect(priceOf(() => overTotals(times(100, () => 1)))).toBeGreaterThan(1e-4);
    expect(priceOf(() => overTotals(times(1000, () => 3.9)))).toBeLessThan(2e-5);
  });
});

test.each([1 / 128, 1e-9])("a count held at its least does not hide the numerator's level, at pac_mi %d", (mi) => {
  const numerator = () =>
    withCrowd(tallyOf(alternating(64, 20_000), randomMasks(64, random)), () => 3.9e4 + 390 * normal(random));
  expect(priceOf(() => [numerator(), ones(90)], { mi })).toBeGreaterThan(TEST_TELLS / 10);
});

test('a lane that only just passes pays, even when the other fails', () => {
  expect(priceOf(() => [ones(64, { range: 'real' }), ones(20)])).toBeGreaterThan(TEST_TELLS / 2);
});

test('an error bar pays for a level that changes how the two lanes vary together', () => {
  function lanes() {
    const masks = randomMasks(104, random);
    const lane = (totals: number[]) => withCrowd(tallyOf(totals, masks), () => 1e5);
    return [lane(alternating(64, 1000)), lane(alternating(104, 4000))] as const;
  }
  expect(priceOf(lanes, { errorBars: true })).toBeGreaterThan(TEST_TELLS / 4);
});

describe('where all but a few dozen units are equal', () => {
  function lanes(differing: number, value: number) {
    const masks = randomMasks(differing, random);
    const lane = (each: number, range: Lane['range']) => {
      const totals = times(differing, (unit) => (range === 'real' ? each - unit / 100 : each));
      return withCrowd(tallyOf(totals, masks, { range }), () => 1e4);
    };
    return [lane(value, 'real'), lane(1, 'everyone')] as const;
  }

  test('twenty more of them do not decide whether an average is centred', () => {
    const centred = (differing: number) =>
      mean(
        times(1500, () => {
          const group = pac(random).mechanism.open();
          return Number(group.mean(...lanes(differing, 3.9)) === 'swamped');
        }),
      );
    expect(centred(50) - centred(70)).toBeLessThan(0.35);
  });
});
