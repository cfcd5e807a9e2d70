/** Step 1: how many units a measurement has. It sets the prices of the steps that follow. */
import type { Terms } from '../primitives/account.js';
import type { Exact } from '../primitives/exact.js';
import { gaussian, rhoFor } from '../primitives/gaussian.js';
import { Weight } from './weights.js';

export const SIZE_WEIGHT = Weight.roughSize + Weight.size;

export interface Size {
  readonly units: number;
  /** Whether the count can be told from zero, and has the units that a group needs. */
  readonly isShown: boolean;
  /** Whether it is beyond doubt that there are many units. */
  readonly isBroad: boolean;
}

/** In standard deviations of the noise. */
const SHOWN = 3;
const BROAD = 5.5;
/** Noise under this share of the units that a group needs is not worth paying for. */
const FINEST_SHARE = 1 / 8;

/** A cheap count does for a large table. A small one is counted again, more finely. */
export function countUnits(terms: Terms, units: Exact, mayRecount: boolean = false): Size {
  const { portion, fewestUnits } = terms;
  const finest = (fewestUnits ?? 1) * FINEST_SHARE;
  const count = (weight: number): Size => {
    const noise = gaussian(terms, rhoFor(terms, finest, weight * portion));
    const noised = noise.add(units);
    const exceeds = (sigmas: number): boolean => noised > Math.max(sigmas * noise.sigma, (fewestUnits ?? 0) - 1);
    return { units: Math.max(0, noised), isShown: fewestUnits === null || exceeds(SHOWN), isBroad: exceeds(BROAD) };
  };
  const rough = count(Weight.roughSize);
  if (rough.isBroad) return rough;
  const fine = count(Weight.size);
  return mayRecount && fine.isShown && !fine.isBroad ? { ...fine, isBroad: count(Weight.recount).isBroad } : fine;
}
