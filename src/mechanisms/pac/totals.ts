import { exactCell, type Cell } from '../cell.js';
import type { Clipped } from './clip.js';
import { noisedCell, payForCell, payForLevels, standardError, type Context } from './context.js';
import { zeros } from './fold.js';
import { WORLDS } from './masks.js';
import { denominatorOverlap, ratioDrift } from './price.js';
import { ratioTerms, spreadOf, type Terms } from './spread.js';

export function releaseTotal(context: Context, lane: Clipped): Cell | null {
  const { world, random, mi } = context;
  if (!world) return exactCell(lane.total);
  const terms: Terms<Clipped> = [[lane, 1]];
  const spread = spreadOf(terms);
  const paid = payForCell(context, spread, { terms });
  return paid ? noisedCell(world.release(lane.worlds, spread), standardError(spread, mi), paid, random) : null;
}

export interface Ratio {
  readonly numerator: Clipped;
  readonly denominator: Clipped;
  /** A value that the denominator is known to reach, which keeps its floor from taking it to zero. */
  readonly least: number;
}

export function releaseRatio(context: Context, { numerator, denominator, least }: Ratio): Cell | null {
  const { world, random, mi } = context;
  if (!world) {
    const exact = numerator.total / denominator.total;
    return Number.isFinite(exact) ? exactCell(exact) : null;
  }
  const [aboveFloor, belowFloor] = [world.drawFloor(numerator.bound), world.drawFloor(denominator.bound)];
  const floored = (total: number): number => Math.max(least, total + belowFloor);
  // A denominator that may be zero is used only with its floor, as whether it is zero can turn on one unit.
  const divisor = floored(denominator.total);
  const rough = (numerator.total + aboveFloor) / divisor;
  if (!Number.isFinite(rough)) return null;

  // Held at `least`, a denominator is the same in most worlds, and so no longer hides the numerator.
  const isHeld = divisor === least;
  const terms = ratioTerms(numerator, denominator, isHeld ? 0 : rough);
  const spread = spreadOf(terms);
  if (!payForLevels(context, [[denominator, 1]], denominatorOverlap(denominator, divisor, mi))) return null;
  const paid = payForCell(context, spread, { terms, driftOf: (lanes) => ratioDrift(lanes, divisor, mi) });
  if (!paid) return null;

  const scaled = zeros(WORLDS);
  for (let index = 0; index < WORLDS; index++) {
    const below = floored(denominator.worlds[index]!);
    scaled[index] = divisor * (below === 0 ? rough : (numerator.worlds[index]! + aboveFloor) / below);
  }
  const value = world.release(scaled, spread, { floorDrawn: true }) / divisor;
  // A held denominator is too low by about half of its floor's noise, which the spread then leaves out.
  const shortfall = isHeld ? Math.min(1, world.floorError(denominator.bound) / least) / 2 : 0;
  return noisedCell(value, Math.hypot(standardError(spread, mi) / divisor, value * shortfall), paid, random);
}
