/**
 * Noises the histograms of a search, so that all it then does is post-processing. The bins of one histogram are
 * disjoint, and a unit in k groups weighs at most 1/√k in each, so each histogram is one Gaussian list over all groups.
 */
import type { Judge, View } from '../bin-search.js';
import { PASSES, ZERO_LEVEL, type Bin } from '../grid.js';
import type { Terms } from '../primitives/account.js';
import { gaussian, rhoFor, sigmaAt, type Noise } from '../primitives/gaussian.js';
import type { Histogram } from '../primitives/histogram.js';

/** How a search's price is shared: its histogram of levels, then each pass. Few searches reach the last passes. */
const LEVELS_SHARE = 0.25;
const PASS_SHARES: readonly number[] = [0.4, 0.23, 0.06, 0.03, 0.03];

/** Bins are noised in blocks of each of these sizes, so that a wide range sums few draws. A level has only 32. */
const blocksIn = (pass: number): readonly number[] => (pass === 0 ? [16, 4, 1] : [64, 16, 4, 1]);

/** Every level from about 1e-61 to 1e61, either side of zero. */
const POSITIVE_LEVELS = Array.from({ length: 205 }, (_, index) => 410 + index);
const LEVELS = [...POSITIVE_LEVELS.map((level) => -1 - level).reverse(), ZERO_LEVEL, ...POSITIVE_LEVELS];

/** In standard deviations: what a level must hold, and its neighbour or a range of bins. They bear on accuracy only. */
const LEVEL_STANDS_OUT = 5.5;
const BINS_STAND_OUT = 4;
/** A quantile is already among the data, so it needs less to go on. */
const WORTH_SPLITTING = 2;
/** Levels this close to a supported one count towards ranks. The others would add little but noise. */
const NEARBY = 2;
/** A rank sums some dozens of noised bins, so its error is about this many times one level's. */
const RANK_ERROR = 3;

export function rankErrorAt(terms: Terms, rho: number): number {
  return RANK_ERROR * sigmaAt(terms, LEVELS_SHARE * rho);
}

/** The least price, up to `most`, that finds ranks to within this mass. */
export function searchPrice(terms: Terms, rankError: number, most: number): number {
  return rhoFor(terms, rankError / RANK_ERROR, LEVELS_SHARE * most) / LEVELS_SHARE;
}

interface Blocks {
  readonly width: number;
  readonly noise: Noise;
}

function viewBins(histogram: Histogram, scales: readonly Blocks[], leastMass: number, eitherHalf: boolean): View {
  const drawn = new Map<string, number>();
  const scaleFor = (size: number): Blocks => scales.find(({ width }) => width <= size)!;
  const mass = (from: number, size: number): number => {
    const { width, noise } = scaleFor(size);
    let sum = 0;
    for (let start = from; start < from + size; start += width) {
      const name = `${start}+${width}`;
      if (!drawn.has(name)) drawn.set(name, noise.add(histogram.ofBins(start, width)));
      sum += drawn.get(name)!;
    }
    return sum;
  };
  const standsOut = (from: number, size: number, sigmas: number = BINS_STAND_OUT): boolean => {
    const { width, noise } = scaleFor(size);
    return mass(from, size) > Math.max(leastMass, sigmas * noise.sigma * Math.sqrt(size / width));
  };
  const parentStandsOut = (from: number, size: number): boolean =>
    standsOut(Math.floor(from / (2 * size)) * 2 * size, 2 * size, WORTH_SPLITTING);
  return { mass, supported: eitherHalf ? parentStandsOut : standsOut };
}

/**
 * Makes the judge of each group in one search, from the most rows that a unit counts for there. A pass is paid for when
 * some group first needs it. A quantile may enter either half of a bin that stands out, or it would be drawn to the
 * heavier one. In the finest bins that is the point: it finds a value that many units share.
 */
export function judges(terms: Terms, rho: number, purpose: 'extreme' | 'quantile'): (bound: number) => Judge {
  const levelNoise = gaussian(terms, LEVELS_SHARE * rho);
  const paid = Array<readonly Blocks[] | undefined>(PASSES);
  const noisesOf = (pass: number): readonly Blocks[] =>
    (paid[pass] ??= blocksIn(pass).map((width, _, all) => ({
      width,
      noise: gaussian(terms, (PASS_SHARES[pass]! * rho) / all.length),
    })));
  return (bound) => {
    const fewest = Math.max(0, (terms.fewestUnits ?? 0) - 1) / bound;
    const leastMass = Math.max(fewest, LEVEL_STANDS_OUT * levelNoise.sigma);
    return {
      leastMass,
      rankError: rankErrorAt(terms, rho),
      viewLevels(histogram) {
        const masses = new Map(LEVELS.map((level) => [level, levelNoise.add(histogram.ofLevel(level))]));
        const mass = (level: number): number => masses.get(level) ?? 0;
        const standing = LEVELS.filter((level) => mass(level) > leastMass);
        const isBeside = (level: number, within: number): boolean =>
          standing.some((other) => Math.abs(other - level) <= within);
        const standsOut = (level: number): boolean => mass(level) > Math.max(fewest, BINS_STAND_OUT * levelNoise.sigma);
        return {
          levels: LEVELS.filter((level) => isBeside(level, NEARBY)),
          mass,
          supported: (level) => standing.includes(level) || (isBeside(level, 1) && standsOut(level)),
        };
      },
      viewBins: (histogram: Histogram, { pass }: Bin) =>
        viewBins(histogram, noisesOf(pass), fewest, purpose === 'quantile' && pass < 2),
    };
  };
}
