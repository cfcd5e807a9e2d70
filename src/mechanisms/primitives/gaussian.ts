/**
 * The Gaussian primitive. It releases a list of numbers, each with a public bound, such that one unit's effects on
 * them, each divided by its bound, have a Euclidean length of at most 1.
 *
 * Why that costs rho: each number is counted in whole steps of its bound, and gets discrete Gaussian noise. Rounding
 * adds at most two steps to each number that the unit moves, and it moves at most MOST_GROUPS_PER_UNIT that need
 * rounding. So it moves the list by at most Δ = STEPS + 2·√MOST_GROUPS_PER_UNIT. Noise of Δ / √(2·rho) then has a Rényi
 * divergence of at most α·rho at every order α (Canonne, Kamath and Steinke, "The Discrete Gaussian for Differential
 * Privacy"). Numbers that are never asked for need no draw: the rest are part of the same list.
 */
import { discreteGaussian, MAX_NOISE_SCALE } from '../discrete.js';
import type { Terms } from './account.js';
import { unseal, type Exact } from './exact.js';

/** A unit in more groups than this is left out of a measurement. */
export const MOST_GROUPS_PER_UNIT = 2 ** 16;

const STEPS = 2 ** 18;
/** The last step covers the rounding of a unit's own total, and of its level. */
const SENSITIVITY = STEPS + 2 * Math.sqrt(MOST_GROUPS_PER_UNIT) + 1;

export interface Noise {
  /** The standard deviation, for a bound of 1. */
  readonly sigma: number;
  /** NaN if the noise is too wide to sample, which leaves nothing shown. Ask once for each number. */
  add(exact: Exact, bound?: number): number;
}

export function sigmaAt({ copies, noise }: Terms, rho: number): number {
  return noise === 'off' ? 0 : (copies * SENSITIVITY) / STEPS / Math.sqrt(2 * rho);
}

/** The least price that gives noise of `sigma`, or `most` if that is less. */
export function rhoFor({ copies }: Terms, sigma: number, most: number): number {
  return Math.min(most, ((copies * SENSITIVITY) / STEPS / sigma) ** 2 / 2);
}

/** For primitives that pay by themselves. */
export function unpaidNoise(terms: Terms, rho: number): Noise {
  const sigma = sigmaAt(terms, rho);
  if (terms.noise !== 'on') return { sigma, add: unseal };
  const width = sigma * STEPS;
  return {
    sigma,
    add(exact, bound = 1) {
      if (!(width <= MAX_NOISE_SCALE)) return NaN;
      const steps = Math.round((unseal(exact) / bound) * STEPS) + discreteGaussian(width, terms.random);
      return (steps / STEPS) * bound;
    },
  };
}

export function gaussian(terms: Terms, rho: number): Noise {
  terms.account.pay({ rho, delta: 0 });
  return unpaidNoise(terms, rho);
}

/**
 * A value that a draw reaches with at most the given probability. A discrete Gaussian's tail is under the normal one a
 * step nearer, and the normal tail beyond z is under its density over z.
 */
export function tailOf(sigma: number, probability: number): number {
  if (sigma === 0) return 0;
  if (probability === 0) return Infinity;
  const past = (z: number): number => Math.sqrt(Math.max(1, -2 * Math.log(probability * z * Math.sqrt(2 * Math.PI))));
  // `past` falls as z grows, so each odd step from below the root ends above it.
  return 1.0001 * sigma * past(past(past(1))) + 2 / STEPS;
}
