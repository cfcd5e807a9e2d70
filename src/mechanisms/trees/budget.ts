import { rhoWithin } from '../dp/noise.js';

export interface Privacy {
  readonly epsilon: number;
  readonly delta: number;
}

/** If any tree has a cutoff, half of δ is shared among those that do, and the other half converts ρ. */
export function splitBudget({ epsilon, delta }: Privacy, cutoffs: number): { rho: number; cutoffDelta: number } {
  if (cutoffs === 0) return { rho: rhoWithin(epsilon, delta), cutoffDelta: 0 };
  return { rho: rhoWithin(epsilon, delta / 2), cutoffDelta: delta / 2 / cutoffs };
}
