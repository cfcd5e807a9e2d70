import { exactCell, type Cell } from '../cell.js';
import type { Clipped } from './clip.js';
import { noisedCell, payForCell, payForTests, standardError, type Context } from './context.js';
import { zeros } from './fold.js';
import { WORLDS } from './masks.js';
import { centringPrice, denominatorPrice, fullLevelsPrice, ratioBarsPrice } from './price.js';
import { floorAndReach, marginBelow, noisedSpread, type Terms } from './spread.js';

export function releaseTotal(context: Context, lane: Clipped): Cell | null {
  if (!context.world) return exactCell(lane.total);
  const terms: Terms = [[lane, 1]];
  const spread = noisedSpread(terms, context.random);
  if (!payForCell(context, terms, spread)) return null;
  return noisedCell(context.world.release(lane.worlds, lane.bound), standardError(spread, context.mi));
}

/** A ratio's error, times its denominator. */
function ratioTerms(numerator: Clipped, denominator: Clipped, ratio: number): Terms {
  return [
    [numerator, 1],
    [denominator, -ratio],
  ];
}

export interface Ratio {
  release(): Cell | null;
  /** Where a noised test finds that the floor would be most of the noise, pays for showing that instead. */
  releaseUnlessSwamped(): Cell | null | 'swamped';
}

/** A ratio is swamped if its floor is this many times its variance across worlds. */
const SWAMPED = 2;

/**
 * Some forty units may be all that varies in a ratio, and one more can take its robust variance from nothing to some
 * hundreds of times its reach. Whether it is withheld must not turn on that.
 */
const BROAD_RATIO = 1 / 4096;

/** `least` is a value that the denominator is known to reach, which keeps its floor from taking it to zero. */
export function prepareRatio(context: Context, numerator: Clipped, denominator: Clipped, least: number): Ratio {
  const { world, random, mi } = context;
  const exact = numerator.total / denominator.total;
  if (!world) {
    const cell = Number.isFinite(exact) ? exactCell(exact) : null;
    return { release: () => cell, releaseUnlessSwamped: () => cell };
  }

  const [aboveFloor, belowFloor] = [world.drawFloor(numerator.bound), world.drawFloor(denominator.bound)];
  const floored = (total: number): number => Math.max(least, total + belowFloor);
  // A denominator that may be zero is used only with its floor, as whether it is zero can turn on one unit.
  const rough = (numerator.total + aboveFloor) / floored(denominator.total);
  const release = (): Cell | null => {
    // Held at `least`, a denominator is the same in most worlds, and so no longer hides the numerator.
    const terms = ratioTerms(numerator, denominator, floored(denominator.total) === least ? 0 : rough);
    const spread = noisedSpread(terms, random);
    const surcharge = denominatorPrice(denominator, floored(denominator.total), mi) + ratioBarsPrice(spread, context);
    if (!Number.isFinite(rough) || !payForCell(context, terms, spread, { broad: BROAD_RATIO, surcharge })) return null;
    const ratios = zeros(WORLDS);
    for (let index = 0; index < WORLDS; index++) {
      const below = floored(denominator.worlds[index]!);
      ratios[index] = below === 0 ? rough : (numerator.worlds[index]! + aboveFloor) / below;
    }
    const value = world.release(ratios, 0);
    const shown = { ...spread, ...floorAndReach(ratioTerms(numerator, denominator, value)) };
    return noisedCell(value, standardError(shown, mi) / Math.abs(floored(denominator.total)));
  };
  const releaseUnlessSwamped = (): Cell | null | 'swamped' => {
    const terms = ratioTerms(numerator, denominator, least > 0 ? exact : rough);
    const { floor } = floorAndReach(terms);
    const margin = floor > 0 ? marginBelow(floor / SWAMPED, terms, random) : 0;
    if (margin <= 0) return release();
    // A level's pass may be what swamped the ratio, and the answer's digits show that it was centred.
    return payForTests(context, centringPrice(margin) + fullLevelsPrice(terms)) ? 'swamped' : null;
  };
  return { release, releaseUnlessSwamped };
}
