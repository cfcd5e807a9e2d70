/**
 * Exact samplers on the integers, after Canonne, Kamath and Steinke, "The Discrete Gaussian for Differential Privacy".
 * Every probability is a ratio of integers, so no floating-point rounding shapes the distribution. A parameter is
 * first rounded up, towards more privacy, to such a ratio.
 */
import { below, type RandomSource } from './random.js';

export const MAX_NOISE_SCALE = 2 ** 40;

function bernoulli(numerator: number, denominator: number, random: RandomSource): boolean {
  return numerator === denominator || (numerator > 0 && below(denominator, random) < numerator);
}

/** True with probability exp(−(a / b) · (c / d)), for two fractions from 0 to 1. */
function bernoulliExp(a: number, b: number, c: number, d: number, random: RandomSource): boolean {
  let trials = 1;
  while (bernoulli(1, trials, random) && bernoulli(a, b, random) && bernoulli(c, d, random)) trials++;
  return trials % 2 === 1;
}

/** True with probability exp(−root² / (b · d)). Keeping the factors apart keeps every integer under 2⁵³. */
function bernoulliExpSquare(root: number, b: number, d: number, random: RandomSource): boolean {
  const partsOfB = Math.floor(root / b) + 1;
  const partsOfD = Math.floor(root / d) + 1;
  for (let part = 0; part < partsOfB * partsOfD; part++) {
    if (!bernoulliExp(root, b * partsOfB, root, d * partsOfD, random)) return false;
  }
  return true;
}

function laplaceWithRatio(numerator: number, denominator: number, random: RandomSource): number {
  for (;;) {
    const remainder = below(numerator, random);
    if (!bernoulliExp(remainder, numerator, 1, 1, random)) continue;
    let whole = 0;
    while (bernoulliExp(1, 1, 1, 1, random)) whole++;
    // The denominator is a power of two, so the division is exact.
    const magnitude = Math.floor((remainder + numerator * whole) / denominator);
    if ((random.uint32() & 1) === 0) return magnitude;
    if (magnitude !== 0) return -magnitude;
  }
}

/** The power of two that gives `value` about 20 significant bits before the point. */
function denominatorFor(name: string, value: number): number {
  if (!(value > 0 && value <= MAX_NOISE_SCALE)) {
    throw new RangeError(`${name} must be above 0 and at most ${MAX_NOISE_SCALE}, got ${value}`);
  }
  return 1 << Math.min(20, Math.max(0, 20 - Math.ceil(Math.log2(value))));
}

/** P(x) ∝ exp(−|x| / scale). Added to an integer of sensitivity Δ, it is (Δ / scale)-DP. */
export function discreteLaplace(scale: number, random: RandomSource): number {
  const denominator = denominatorFor('scale', scale);
  return laplaceWithRatio(Math.ceil(scale * denominator), denominator, random);
}

/** P(x) ∝ exp(−x² / 2σ²). Added to an integer of sensitivity Δ, it is (Δ² / 2σ²)-zCDP. */
export function discreteGaussian(sigma: number, random: RandomSource): number {
  const denominator = denominatorFor('sigma', sigma);
  const scale = Math.floor(sigma) + 1;
  // The variance sampled is scale · peak / denominator, just above σ².
  const peak = Math.ceil((sigma * sigma * denominator) / scale) + 1;
  for (;;) {
    const candidate = laplaceWithRatio(scale, 1, random);
    const distance = Math.abs(Math.abs(candidate) * denominator - peak);
    if (bernoulliExpSquare(distance, scale * denominator, 2 * peak, random)) return candidate;
  }
}

export function discreteLaplaceVariance(scale: number): number {
  return 1 / (2 * Math.sinh(1 / (2 * scale)) ** 2);
}
