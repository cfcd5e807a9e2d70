/**
 * The one currency. Except with probability `delta`, a step's outputs with and without one unit have a Rényi
 * divergence of at most α·`rho`, in both directions, at every order α from 1 to the budget's.
 */
export interface Price {
  readonly rho: number;
  readonly delta: number;
}

/** All that a role may spend in one period, and the highest order at which its prices must hold. */
export interface Budget extends Price {
  readonly order: number;
}

export const FREE: Price = { rho: 0, delta: 0 };

export function addPrices(first: Price, second: Price): Price {
  return { rho: first.rho + second.rho, delta: first.delta + second.delta };
}
