// What outputs tell about one unit, against what they cost. For outputs d standard deviations apart that is d²/8 nats,
// and a whole budget holds an observer to 83.8% while it is under 1.94 times the price. A correct mechanism has about
// 1, at least four standard errors from that, so it fails a check for about one seed in 30,000.
import { describe, expect, test } from 'vitest';
import type { Cell } from '../../src/mechanisms/cell.js';
import { BUCKETS, HADAMARD_MASKS } from '../../src/mechanisms/pac/masks.js';
import { PacStatement } from '../../src/mechanisms/pac/statement.js';
import { limitsFor, rescaling, steadyVariance } from '../../src/mechanisms/pac/spread.js';
import { below, seededRandom, uniform } from '../../src/mechanisms/random.js';
import { Tally, type Lane } from '../../src/mechanisms/tally.js';
import { deviation, mean, times } from './simulate.js';

const random = seededRandom('told');
const MOST_TOLD = 1.94;

/** A number of units, and the total of each in every lane. */
type Kind = readonly [units: number, ...totals: number[]];

interface Scene {
  readonly cell: 'total' | 'ratio' | 'mean';
  readonly others: readonly Kind[];
  readonly target: Kind;
  readonly errorBars?: boolean;
}

/** Whole rounds of the masks are dealt evenly, which is quick. */
function unitsByMask(units: number) {
  const rounds = units > 1000 ? Math.floor(units / BUCKETS) - 4 : 0;
  const counts = times(BUCKETS, () => rounds);
  for (let unit = rounds * BUCKETS; unit < units; unit++) counts[below(BUCKETS, random)]!++;
  return counts;
}

function talliesOf({ cell }: Scene, kinds: readonly Kind[]) {
  const ranges: Lane['range'][] = cell === 'total' ? ['real'] : ['real', cell === 'mean' ? 'everyone' : 'real'];
  const tallies = ranges.map((range) => new Tally({ range }));
  for (const [count, ...totals] of kinds) {
    unitsByMask(count).forEach((units, bucket) =>
      totals.forEach((total, lane) => {
        const [sign, level] = [Math.sign(total), Math.floor(Math.log2(Math.abs(total)) / 2)];
        if (units > 0) tallies[lane]!.add({ mask: HADAMARD_MASKS[bucket]!, sign, level, units, sum: units * total });
      }),
    );
  }
  return tallies as [Tally, Tally];
}

function ask(scene: Scene, tallies: [Tally, Tally]) {
  const statement = new PacStatement({ mi: 1 / 128, support: 64, hardZero: false }, { nats: 1 / 32 }, random);
  const group = statement.mechanism({ disjointGroups: false, errorBars: scene.errorBars ?? false }).open();
  return { answer: group[scene.cell](...tallies), nats: statement.cost().nats };
}

function toldOverPrice(scene: Scene, runs: number, read: (run: ReturnType<typeof ask>) => number) {
  const sides = [scene.others, [...scene.others, scene.target]].map((kinds) =>
    times(runs, () => ask(scene, talliesOf(scene, kinds))),
  );
  const [absent, present] = sides.map((side) => side.map(read)) as [number[], number[]];
  const apart = (2 * (mean(present) - mean(absent)) ** 2) / (deviation(absent) ** 2 + deviation(present) ** 2);
  return apart / 8 / mean(sides.flat().map(({ nats }) => nats));
}

const logErrorBar = ({ answer }: ReturnType<typeof ask>) => Math.log((answer as Cell).stderr);

test('one unit never adds more to the log of the steady variance than it is priced for', () => {
  for (let run = 0; run < 2000; run++) {
    const spread = { ...limitsFor(4 ** below(9, random)), variance: 4 ** (12 * uniform(random)) };
    const added = steadyVariance({ ...spread, variance: spread.variance + spread.reach ** 2 }) / steadyVariance(spread);
    expect(steadyVariance(spread)).toBeGreaterThanOrEqual(spread.variance + spread.floor);
    expect(Math.log(added)).toBeLessThanOrEqual(rescaling(spread) + 1e-12);
    expect(rescaling(spread)).toBeLessThanOrEqual(1 / 32);
  }
});

describe('an error bar tells no more than it costs', () => {
  test.each<[string, Omit<Scene, 'errorBars'>]>([
    ['of a narrow sum', { cell: 'total', others: [[130, 1]], target: [1, 1e9] }],
    [
      'of a ratio whose lanes a unit pulls apart',
      { cell: 'ratio', others: [[1200, 3.9, 3.9]], target: [1, -1e9, 1e9] },
    ],
    [
      'of a sum whose next level is filling',
      {
        cell: 'total',
        others: [
          [130, 1],
          [50, 4],
        ],
        target: [1, 15],
      },
    ],
  ])('%s', (_, scene) => {
    expect(toldOverPrice({ ...scene, errorBars: true }, 15_000, logErrorBar)).toBeLessThan(MOST_TOLD);
  });
});

test('error bars of one broad cell differ enough to hide a unit, even under the same masks', () => {
  const scene: Scene = { cell: 'total', others: [[1e6, 3]], target: [1, 3], errorBars: true };
  const tallies = talliesOf(scene, scene.others);
  expect(deviation(times(2000, () => logErrorBar(ask(scene, tallies))))).toBeCloseTo(1 / 6, 1.5);
});

test('the charges for a level that barely shows do not count its passes', () => {
  const others: Kind[] = [
    [2000, 3.9],
    [58, 4],
  ];
  // These runs are too few to tell 1 from 2. A small charge for each pass would score over 25.
  expect(toldOverPrice({ cell: 'total', others, target: [1, 4] }, 20_000, ({ nats }) => nats)).toBeLessThan(12);
});

test('one unit does not decide centring, though every pair of masks sits at its limit', () => {
  const gap = Math.sqrt(((320 / 3) * 0.4549) / 63) - 1e-6;
  const others: Kind[] = [
    [4000, 2, 1],
    [60, 2 + gap, 1],
    [60, 2 - gap, 1],
  ];
  const scene: Scene = { cell: 'mean', others, target: [1, -1e9, 1] };
  const centred = (kinds: Kind[]) =>
    mean(times(2000, () => Number(ask(scene, talliesOf(scene, kinds)).answer === 'swamped')));
  expect(Math.abs(centred(others) - centred([...others, scene.target]))).toBeLessThan(0.1);
});
