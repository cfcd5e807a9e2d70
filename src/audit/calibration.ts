/** How far noise calibrated without the target falls short of what the table with it needs. */
import { clip, type Clipped, unclipped } from '../mechanisms/pac/clip.js';
import { BUCKETS, HADAMARD_MASKS } from '../mechanisms/pac/masks.js';
import { floorVariance, varianceAcross } from '../mechanisms/pac/spread.js';
import { SupportTest } from '../mechanisms/pac/support.js';
import { below, type RandomSource } from '../mechanisms/random.js';
import { type Entry, Tally } from '../mechanisms/tally.js';
import { people, spread, SUPPORT } from './experiments/plays.js';
import type { Person, Population } from './model.js';
import { quantile } from './statistics.js';

/** Needed variance over calibrated variance, passed by one key in a hundred. At 1 or less the calibration carries over. */
export interface Shortfall {
  readonly unclipped: number;
  readonly clipped: number;
  readonly withFloor: number;
}

const OUTLIER = [{ x: 1e6 }];

export const CALIBRATION_CASES: Readonly<Record<string, Population>> = {
  'an outlier above 64 units at the foot of their level': { others: people(SUPPORT, { x: 256 }), target: OUTLIER },
  'an outlier above 200 spread over their level': { others: spread(200, 256, 1023), target: OUTLIER },
  'an outlier among 1,000': { others: spread(1000, 1, 1000), target: OUTLIER },
  'one more like 1,000 others': { others: people(1000, { x: 100 }), target: [{ x: 100 }] },
};

function entriesOf(units: readonly Person[], random: RandomSource): Entry[] {
  return units.map(({ x = 0 }) => ({
    mask: HADAMARD_MASKS[below(BUCKETS, random)]!,
    sign: Math.sign(x),
    level: Math.floor(Math.log2(Math.abs(x)) / 2),
    units: 1,
    sum: x,
  }));
}

function tallyOf(entries: readonly Entry[]): Tally {
  const tally = new Tally({ range: 'real' });
  for (const entry of entries) tally.add(entry);
  return tally;
}

/** Calls the mechanism itself, since the proxy never shows a variance. Thresholds are fixed, so both sides share a bound. */
export function calibrationShortfall({ others, target }: Population, keys: number, random: RandomSource): Shortfall {
  const support = new SupportTest(SUPPORT, undefined);
  const clipped = (tally: Tally): Clipped | null =>
    clip(tally, { test: (units) => support.pass(units), support: SUPPORT, hardZero: false });
  const variance = (lane: Clipped | null): number => (lane ? varianceAcross(lane.worlds) : 0);
  const ratios = Array.from({ length: keys }, (): Shortfall => {
    const entries = entriesOf(others, random);
    const [absent, present] = [tallyOf(entries), tallyOf([...entries, ...entriesOf(target, random)])];
    const [calibrated, needed] = [clipped(absent), variance(clipped(present))];
    return {
      unclipped: variance(unclipped(present)) / variance(unclipped(absent)),
      clipped: needed / variance(calibrated),
      withFloor: needed / (variance(calibrated) + floorVariance(calibrated?.bound ?? 0)),
    };
  });
  const high = (kind: keyof Shortfall): number =>
    quantile(
      ratios.map((ratio) => ratio[kind]),
      0.99,
    );
  return { unclipped: high('unclipped'), clipped: high('clipped'), withFloor: high('withFloor') };
}
