/**
 * A thresholded histogram over keys that are private. It is δ-approximately ρ-zCDP.
 *
 * Only counts of at least `least` get noise, which spares a draw for each of the many tiny ones. No count moves by more
 * than 1, so a key that gets noise in only one of two neighbouring inputs has exactly `least` there. There are at most
 * `raised` of those, and each reaches the cutoff with probability at most δ / raised. Otherwise both inputs show
 * Gaussian counts of the same keys.
 */
import type { Budget } from './budget.js';
import { sigmaFor, tailCutoff, type Noise } from './noise.js';

/** How far the counts of neighbouring inputs can differ. */
export interface Spread {
  readonly squaredSensitivity: number;
  /** The most keys whose count is higher in one input than in the other. */
  readonly raised: number;
}

export interface HistogramPlan {
  readonly sigma: number;
  readonly least: number;
  readonly cutoff: number;
}

export function histogramPlan({ squaredSensitivity, raised }: Spread, { rho, delta }: Budget): HistogramPlan {
  const sigma = sigmaFor(squaredSensitivity, rho);
  const least = Math.ceil(sigma / 8);
  return { sigma, least, cutoff: least + tailCutoff(sigma, delta / raised) };
}

export function addTo(counts: Map<string, number>, key: string, amount: number): void {
  counts.set(key, (counts.get(key) ?? 0) + amount);
}

/** The noisy counts that reach the cutoff, by key, so that the order in which rows arrived does not show. */
export async function frequent(
  counts: ReadonlyMap<string, number>,
  { sigma, least, cutoff }: HistogramPlan,
  noise: Noise,
): Promise<Map<string, number>> {
  const keys = [...counts.keys()].filter((key) => counts.get(key)! >= least).sort();
  const noisy = await noise.add(
    keys.map((key) => counts.get(key)!),
    sigma,
  );
  return new Map(keys.map((key, index) => [key, noisy[index]!] as const).filter(([, count]) => count >= cutoff));
}
