import {
  aimAround,
  leastShareFor,
  sumOver,
  type Histogram,
  type Judge,
  type Purpose,
  type View,
} from '../bin-search.js';
import { Z_95 } from '../cell.js';
import { ZERO_LEVEL, type Bin } from '../grid.js';
import type { Noise } from './noise.js';

/** How a search's budget is shared: its histogram of levels, then each pass. Few searches reach the last passes. */
export const LEVELS_SHARE = 0.2;
export const PASS_SHARES: readonly number[] = [0.35, 0.25, 0.1, 0.05, 0.05];

/** Bins are noised in blocks of this many, and again singly, so that a wide range sums few draws. */
const BLOCK = 16;

/** Every level from about 1e-61 to 1e61, either side of zero. */
const POSITIVE_LEVELS = Array.from({ length: 205 }, (_, index) => 410 + index);
const LEVELS = [...POSITIVE_LEVELS.map((level) => -1 - level).reverse(), ZERO_LEVEL, ...POSITIVE_LEVELS];

/** The chances of taking an empty level or bin for a supported one. They bear on accuracy only. */
const FALSE_LEVEL = 1e-6 / LEVELS.length;
const FALSE_BIN = 1e-4;
const FALSE_RANGE_Z = 4;

/** Levels this close to a supported one count towards ranks. The others would add little but noise. */
const NEARBY = 2;

/** A rank sums some dozens of noised bins, so its error is about this many times one level's. */
const RANK_ERROR = 3;

function viewBins(histogram: Histogram, bins: Bin, noise: Noise, leastMass: number, purpose: Purpose): View {
  const noised = (width: number): number[] =>
    Array.from(
      { length: bins.size / width },
      (_, index) => sumOver(histogram, bins.from + index * width, width, 'rows') + noise.draw(),
    );
  const [blocks, singles] = [noised(BLOCK), noised(1)];
  const draws = (from: number, size: number): number[] => {
    const [all, width] = size >= BLOCK ? [blocks, BLOCK] : [singles, 1];
    return all.slice((from - bins.from) / width, (from - bins.from + size) / width);
  };
  const mass = (from: number, size: number): number => draws(from, size).reduce((sum, part) => sum + part, 0);
  const standsOut = (from: number, size: number): boolean => {
    const spread = FALSE_RANGE_Z * noise.stderr * Math.sqrt(draws(from, size).length);
    return mass(from, size) >= Math.max(leastMass, 1 + noise.tail(FALSE_BIN), spread);
  };
  // A quantile may enter either half of a bin that stands out, or it would be drawn to the heavier one.
  const parentStandsOut = (from: number, size: number): boolean =>
    standsOut(Math.floor(from / (2 * size)) * 2 * size, 2 * size);
  return { mass, supported: purpose === 'quantile' ? parentStandsOut : standsOut };
}

/**
 * Noises every bin that a search could ask about, so that all it then does is post-processing. The bins of one
 * histogram are disjoint, and a unit's weight among them is bounded, so one share of the budget pays for all of them.
 */
export function noisedJudge(noiseAt: (share: number) => Noise, purpose: Purpose): Judge {
  const levelNoise = noiseAt(LEVELS_SHARE);
  let leastMass = 0;
  return {
    viewLevels(histogram) {
      const masses = new Map(LEVELS.map((level) => [level, (histogram.get(level)?.rows ?? 0) + levelNoise.draw()]));
      const mass = (level: number): number => masses.get(level) ?? 0;
      const threshold = 1 + levelNoise.tail(FALSE_LEVEL);
      const standing = LEVELS.filter((level) => mass(level) >= threshold);
      leastMass = leastShareFor(purpose) * standing.reduce((sum, level) => sum + mass(level), 0);
      return {
        levels: LEVELS.filter((level) => standing.some((other) => Math.abs(other - level) <= NEARBY)),
        mass,
        supported: (level) => mass(level) >= Math.max(threshold, leastMass),
      };
    },
    viewBins: (histogram, bins) => viewBins(histogram, bins, noiseAt(PASS_SHARES[bins.pass]! / 2), leastMass, purpose),
    aim: (position, totalMass) =>
      totalMass > 0 ? aimAround(position, (Z_95 * RANK_ERROR * levelNoise.stderr) / totalMass) : null,
  };
}
