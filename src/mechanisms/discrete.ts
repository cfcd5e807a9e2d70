/**
 * Exact samplers on the integers, after Canonne, Kamath and Steinke, "The Discrete Gaussian for Differential Privacy".
 * Every probability is a ratio of integers, so no floating-point rounding shapes the distribution. A parameter is
 * first rounded up, towards more privacy, to such a ratio.
 */
import { below, type RandomSource } from './random.js';

export const MAX_LAPLACE_SCALE = 2 ** 40;
export const MAX_GAUSSIAN_SIGMA = 2 ** 25;

/** True with probability exp(−numerator / denominator), for a fraction from 0 to 1. */
function bernoulliExpFraction(numerator: number, denominator: number, random: RandomSource): boolean {
  let trials = 1;
  while (
    numerator > 0 &&
    (trials === 1 || below(trials, random) === 0) &&
    (numerator === denominator || below(denominator, random) < numerator)
  ) {
    trials++;
  }
  return trials % 2 === 1;
}

/** True with probability exp(−root² / denominator). */
function bernoulliExpSquare(root: number, denominator: number, random: RandomSource): boolean {
  const square = root * root;
  const fits = Number.isSafeInteger(square);
  const remainder = fits ? square % denominator : Number(BigInt(root) ** 2n % BigInt(denominator));
  const whole = fits ? (square - remainder) / denominator : Number(BigInt(root) ** 2n / BigInt(denominator));
  for (let step = 0; step < whole; step++) {
    if (!bernoulliExpFraction(1, 1, random)) return false;
  }
  return bernoulliExpFraction(remainder, denominator, random);
}

function laplaceWithRatio(numerator: number, denominator: number, random: RandomSource): number {
  for (;;) {
    const remainder = below(numerator, random);
    if (!bernoulliExpFraction(remainder, numerator, random)) continue;
    let whole = 0;
    while (bernoulliExpFraction(1, 1, random)) whole++;
    // The denominator is a power of two, so the division is exact.
    const magnitude = Math.floor((remainder + numerator * whole) / denominator);
    if ((random.uint32() & 1) === 0) return magnitude;
    if (magnitude !== 0) return -magnitude;
  }
}

/** The power of two that gives `value` about 20 significant bits before the point. */
function denominatorFor(name: string, value: number, limit: number): number {
  if (!(value > 0 && value <= limit))
    throw new RangeError(`${name} must be above 0 and at most ${limit}, got ${value}`);
  return 1 << Math.min(20, Math.max(0, 20 - Math.ceil(Math.log2(value))));
}

/** P(x) ∝ exp(−|x| / scale). Added to an integer of sensitivity Δ, it is (Δ / scale)-DP. */
export function discreteLaplace(scale: number, random: RandomSource): number {
  const denominator = denominatorFor('scale', scale, MAX_LAPLACE_SCALE);
  return laplaceWithRatio(Math.ceil(scale * denominator), denominator, random);
}

/** P(x) ∝ exp(−x² / 2σ²). Added to an integer of sensitivity Δ, it is (Δ² / 2σ²)-zCDP. */
export function discreteGaussian(sigma: number, random: RandomSource): number {
  const denominator = denominatorFor('sigma', sigma, MAX_GAUSSIAN_SIGMA);
  const scale = Math.floor(sigma) + 1;
  // The variance sampled is scale · peak / denominator, just above σ².
  const peak = Math.ceil((sigma * sigma * denominator) / scale) + 1;
  for (;;) {
    const candidate = laplaceWithRatio(scale, 1, random);
    const distance = Math.abs(candidate) * denominator - peak;
    if (bernoulliExpSquare(distance, 2 * scale * peak * denominator, random)) return candidate;
  }
}

export function discreteLaplaceVariance(scale: number): number {
  return 1 / (2 * Math.sinh(1 / (2 * scale)) ** 2);
}
