export interface Privacy {
  readonly epsilon: number;
  readonly delta: number;
}

/**
 * A ρ for which ρ-zCDP implies (ε, δ)-DP, within a hair of the largest. At any order α > 1 it is enough that
 * exp((α−1)(αρ−ε))·(1−1/α)^α / (α−1) ≤ δ (Canonne, Kamath and Steinke), so the search can only err on the safe side.
 */
export function rhoFor({ epsilon, delta }: Privacy): number {
  let best = 0;
  for (let excess = 1e-2; excess < 1e8; excess *= 1.01) {
    const order = 1 + excess;
    const slack = Math.log(delta) + Math.log(excess) - order * Math.log1p(-1 / order);
    best = Math.max(best, (epsilon + slack / excess) / order);
  }
  return best;
}

/** If any tree has a cutoff, half of δ is shared among those that do, and the other half converts ρ. */
export function splitBudget({ epsilon, delta }: Privacy, cutoffs: number): { rho: number; cutoffDelta: number } {
  if (cutoffs === 0) return { rho: rhoFor({ epsilon, delta }), cutoffDelta: 0 };
  return { rho: rhoFor({ epsilon, delta: delta / 2 }), cutoffDelta: delta / 2 / cutoffs };
}
