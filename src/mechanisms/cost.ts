/** What a statement's answer costs. PAC mode fills the first three fields, the DP modes the last four. */
export interface Cost {
  /** The enforced estimate of what the answer could tell about one unit. */
  readonly nats: number;
  /** `pac_mi` × cells: the PAC bound on what the answer tells about the secret world. */
  readonly pacTotal: number;
  /** Noised values released, those that only steer a later pass included. */
  readonly cells: number;
  /** The answer is (epsilon, delta)-DP, and also delta-approximately rho-zCDP. */
  readonly epsilon: number;
  readonly delta: number;
  readonly rho: number;
}

/** What one statement may spend. Narrow cells past it are withheld. */
export interface Allowance {
  readonly nats: number;
}

/** Flags for what a statement may have left out to keep within its allowance. They are stored with its answer. */
export const Withheld = { narrowCells: 1, theRest: 2, errorBars: 4 } as const;

export const NO_COST: Cost = { nats: 0, pacTotal: 0, cells: 0, epsilon: 0, delta: 0, rho: 0 };

export const UNLIMITED: Allowance = { nats: Infinity };
