import { Z_95 } from '../cell.js';
import { discreteGaussian, discreteLaplace, discreteLaplaceVariance, MAX_NOISE_SCALE } from '../discrete.js';
import type { RandomSource } from '../random.js';

/** What one step may spend. Laplace steps add up in epsilon, Gaussian ones in rho. */
export type Privacy =
  { readonly kind: 'laplace'; readonly epsilon: number } | { readonly kind: 'gaussian'; readonly rho: number };

/** How far one unit can move a list of integers: in all, and in Euclidean length. */
export interface Sensitivity {
  readonly l1: number;
  readonly l2: number;
}

export interface Noise {
  /** NaN if the noise is too wide to sample, which leaves nothing shown. */
  draw(): number;
  readonly stderr: number;
  /** At least 95% of draws are within this of zero. */
  readonly margin: number;
  /** A draw reaches this with at most the given probability. */
  tail(probability: number): number;
}

/** Covers rounding in the arithmetic here, and the samplers' rounding of their parameter. */
const ROUND_UP = 1 + 1e-9;
const padded = (scale: number): number => scale * 1.0001 + 0.002;

export function shareOf(privacy: Privacy, share: number): Privacy {
  return privacy.kind === 'laplace'
    ? { kind: 'laplace', epsilon: privacy.epsilon * share }
    : { kind: 'gaussian', rho: privacy.rho * share };
}

/** Noise for each of a list of integers, so that the whole list costs `privacy`. */
export function noiseFor(privacy: Privacy, { l1, l2 }: Sensitivity, random: RandomSource): Noise {
  if (privacy.kind === 'gaussian') {
    const sigma = (ROUND_UP * l2) / Math.sqrt(2 * privacy.rho);
    return {
      draw: () => (sigma <= MAX_NOISE_SCALE ? discreteGaussian(sigma, random) : NaN),
      stderr: sigma,
      margin: Math.ceil(Z_95 * sigma - 0.5),
      tail: (probability) => padded(sigma) * Math.sqrt(-2 * Math.log(probability)),
    };
  }
  const scale = (ROUND_UP * l1) / privacy.epsilon;
  return {
    draw: () => (scale <= MAX_NOISE_SCALE ? discreteLaplace(scale, random) : NaN),
    stderr: Math.sqrt(discreteLaplaceVariance(scale)),
    margin: Math.ceil(scale * Math.log(40 / (1 + Math.exp(-1 / scale)))) - 1,
    tail: (probability) => -padded(scale) * Math.log(probability),
  };
}

/** A rho such that rho-zCDP implies (epsilon, delta)-DP: Canonne, Kamath and Steinke's bound, at the best order tried. */
export function rhoWithin(epsilon: number, delta: number): number {
  let best = 0;
  for (let excess = 1 / 64; excess < 2 ** 24; excess *= 1.05) {
    const order = 1 + excess;
    const slack = (Math.log(delta) + Math.log(excess) - order * Math.log1p(-1 / order)) / excess;
    best = Math.max(best, (epsilon + slack) / order);
  }
  return best / ROUND_UP;
}
