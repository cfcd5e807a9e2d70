import { exactCell, type Cell } from '../cell.js';
import type { Clipped } from './clip.js';
import { noisedCell, payForCell, payForTests, standardError, type Context } from './context.js';
import { zeros } from './fold.js';
import { WORLDS } from './masks.js';
import { centringPrice, fullLevelsPrice } from './price.js';
import { floorAndReach, noisedSpread, type Terms } from './spread.js';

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
  /** Whether the floor would be most of the noise, going by the noised spread. */
  readonly swamped: boolean;
  release(): Cell | null;
  /** In place of a release, pays for showing that the ratio had support and was swamped. */
  payForCentring(): boolean;
}

/** A ratio is swamped if its floor is this many times its variance across worlds. */
const SWAMPED = 2;

/** `least` is a value that the denominator is known to reach, which keeps its floor from taking it to zero. */
export function prepareRatio(context: Context, numerator: Clipped, denominator: Clipped, least: number): Ratio {
  const { world, random, mi } = context;
  const exact = numerator.total / denominator.total;
  if (!world) {
    const cell = Number.isFinite(exact) ? exactCell(exact) : null;
    return { swamped: false, release: () => cell, payForCentring: () => true };
  }

  const [aboveFloor, belowFloor] = [world.drawFloor(numerator.bound), world.drawFloor(denominator.bound)];
  const floored = (total: number): number => Math.max(least, total + belowFloor);
  // A denominator that may be zero is used only with its floor, as whether it is zero can turn on one unit.
  const rough = (numerator.total + aboveFloor) / floored(denominator.total);
  const terms = ratioTerms(numerator, denominator, least > 0 ? exact : rough);
  const spread = noisedSpread(terms, random);
  const release = (): Cell | null => {
    if (!Number.isFinite(rough) || !payForCell(context, terms, spread)) return null;
    const ratios = zeros(WORLDS);
    for (let index = 0; index < WORLDS; index++) {
      const below = floored(denominator.worlds[index]!);
      ratios[index] = below === 0 ? rough : (numerator.worlds[index]! + aboveFloor) / below;
    }
    const value = world.release(ratios, 0);
    const shown = { ...spread, ...floorAndReach(ratioTerms(numerator, denominator, value)) };
    return noisedCell(value, standardError(shown, mi) / Math.abs(floored(denominator.total)));
  };
  const swamping = spread.floor / (SWAMPED * spread.variance);
  // A level's pass may be what swamped the ratio, and the answer's digits show that it was centred.
  const payForCentring = (): boolean => payForTests(context, centringPrice(swamping) + fullLevelsPrice(terms));
  return { swamped: swamping > 1, release, payForCentring };
}
