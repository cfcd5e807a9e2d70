import { rhoWithin } from '../currency.js';

export interface Privacy {
  readonly epsilon: number;
  readonly delta: number;
}

/** What one step may spend. */
export interface Budget {
  readonly rho: number;
  /** The chance that a cutoff shows some label in one of two neighbouring inputs, and cannot in the other. */
  readonly delta: number;
}

/** All of ρ, and each cutoff's δ. If there are cutoffs, they share half of δ, and the other half converts ρ. */
export function splitBudget({ epsilon, delta }: Privacy, cutoffs: number): Budget {
  if (cutoffs === 0) return { rho: rhoWithin(epsilon, delta), delta: 0 };
  return { rho: rhoWithin(epsilon, delta / 2), delta: delta / 2 / cutoffs };
}
