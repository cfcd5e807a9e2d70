/**
 * The price of PAC noise, for whether one unit is in the table.
 *
 * A cell is released as y[J] + Normal(0, V / 2mi), where V = Var(y) + V₀. If D(p) is the difference between the totals
 * of the two buckets in pair p, then Var(y) = Σ D(p)² over the 63 pairs. Each output of a pass has a cell in every
 * group, and a *share* s: one unit's amounts x in those cells have Σ x²/V₀ ≤ s.
 *
 * 1. Fix J and every other unit's mask; by joint convexity, a bound for each such choice is a bound overall. Write
 *    u = x/√V and d(p) = D(p)/√V for the table without the unit, and t = V₀/V. Then u² = t·x²/V₀ and Σ d(p)² = 1 − t.
 * 2. With mask ±p, the unit multiplies the noise's variance by 1 + δ, where δ = u² ± 2u·d(p). Over t, δ lies between
 *    s/2 − √(s²/4 + s) and s/2 + √(s²/4 + s). In the 63 masks that hold J it also moves the mean by 2x.
 * 3. For these two normals, ∫ P^λ Q^(1−λ) = exp(λ(λ−1)·L), with L = φ(δ) + 4mi·u² / (1 − (λ−1)δ), the second term only
 *    if the mask holds J. Order α is λ = α in one direction, and λ = 1 − α in the other. Cells add their L.
 * 4. φ(δ)/δ² = ∫₀¹ y / 2(1 + yδ)(1 − (λ−1)yδ) dy is convex in δ and monotone in λ. So for every λ from 1 − α to α it is at
 *    most κ, its larger value at the two far corners. Likewise 1 / (1 − (λ−1)δ) is at most h, and at most 1 + αh·|δ|.
 * 5. Over the 126 masks, δ² averages u⁴ + 4u²(1 − t)/63. Over those that hold J, |δ| averages at most s + √(s/63). That
 *    bounds the mean of L, and step 2 its largest value. Both bounds are linear in x²/V₀, so they hold for the sum
 *    over an output's cells.
 * 6. The unit's mask is uniform, so the integral is at most the mean of exp(α(α−1)·L). The chord of exp bounds that by
 *    1 + mean(L)·(e^z − 1)/max(L), where z = α(α−1)·max(L). So the divergence is at most α·mean(L)·(e^z − 1)/z, and that
 *    factor only falls at lower orders.
 */
import { PAIRS } from './masks.js';

/** Covers the rounding of a unit's own total, and of its level. */
const ROUND_UP = 1 + 1e-5;

/** φ(δ)/δ² at order λ. */
function curvature(delta: number, lambda: number): number {
  const log = (1 - lambda) * Math.log1p(delta) - Math.log1p((1 - lambda) * delta);
  return log / (2 * lambda * (lambda - 1) * delta ** 2);
}

function lossOf(share: number, mi: number, order: number): { readonly mean: number; readonly max: number } {
  const root = Math.sqrt(share ** 2 / 4 + share);
  const [rise, fall] = [root + share / 2, root - share / 2];
  const room = Math.min(1 - (order - 1) * rise, 1 - order * fall);
  if (!(room > 0)) return { mean: Infinity, max: Infinity };
  const kappa = Math.max(curvature(rise, order), curvature(-fall, 1 - order));
  // The largest value, over t, of s·t² + 4t(1 − t)/63.
  const meanSquare = share >= 2 / PAIRS ? share : (2 / PAIRS) ** 2 / (4 / PAIRS - share);
  const meanShift = 1 + (order * (share + Math.sqrt(share / PAIRS))) / room;
  return {
    mean: share * (kappa * meanSquare + 2 * mi * meanShift),
    max: kappa * rise ** 2 + (4 * mi * share) / room,
  };
}

/** The rho of one pass whose outputs have these shares. Infinite if some floor is too low for the order. */
export function pacPrice(shares: readonly number[], mi: number, order: number): number {
  const losses = shares.map((share) => lossOf(share * ROUND_UP, mi, order));
  const mean = losses.reduce((sum, loss) => sum + loss.mean, 0);
  const z = order * (order - 1) * losses.reduce((sum, loss) => sum + loss.max, 0);
  return mean === 0 || mean === Infinity ? mean : (mean * Math.expm1(z)) / z;
}

/** The largest share that each of some outputs can have within a price. */
export function shareWithin(rho: number, outputs: number, mi: number, order: number): number {
  let [fits, exceeds] = [-60, 0];
  while (exceeds - fits > 1 / 64) {
    const middle = (fits + exceeds) / 2;
    if (pacPrice(Array<number>(outputs).fill(2 ** middle), mi, order) <= rho) fits = middle;
    else exceeds = middle;
  }
  return 2 ** fits;
}
