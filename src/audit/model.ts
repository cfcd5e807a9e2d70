/** A row of the audit's `person` table, with its rows of `purchase`. */
export interface Person {
  readonly x?: number;
  readonly tag?: string;
  /** A numeric, as text, since its spelling matters. */
  readonly price?: string;
  /** One purchase of each kind from 1 to `kinds`, each for `amount`. */
  readonly kinds?: number;
  readonly amount?: number;
}

/** Two neighbouring databases: the others alone, and the others with the target. */
export interface Population {
  readonly others: readonly Person[];
  readonly target: readonly Person[];
  /** The target's purchases are there either way, so that the neighbours differ by one row. */
  readonly keepPurchases?: boolean;
  /** A further group for each copy, with a negative number, and no target. */
  readonly crowd?: readonly Person[];
  readonly edge?: Edge;
}

/** As many of `padding` join the others as bring `reading` halfway from its value with none to its value with all. */
export interface Edge {
  readonly padding: readonly Person[];
  reading(observation: Observation): number;
}

export type Feature = number | string | null;

/** Everything the observer is given from one trial. Where a play is one trial, its exact price is added at the end. */
export type Observation = readonly Feature[];

export interface Reply {
  readonly rows: readonly (readonly (string | null)[])[];
  readonly notices: readonly string[];
  readonly error?: { readonly sqlstate: string; readonly text: string };
}

/** A connection to the proxy with an analyst's rights and no more. */
export interface Analyst {
  ask(sql: string): Promise<Reply>;
}

export type Claim =
  /** A play tells no more than the rho that the ledger charged for it, nor than `atMost`. */
  | { readonly kind: 'price'; readonly atMost?: number; readonly allGaussian?: boolean }
  | { readonly kind: 'epsilon'; readonly epsilon: number; readonly delta: number };

/** What the DBA has set for the observer's role. */
export interface Terms {
  /** As SQL values. */
  readonly settings?: Readonly<Record<string, string>>;
  /** In nats. Prices follow the budget, so a larger one means less noise. */
  readonly budget?: number;
  /** The observer is an admin, since only admins may learn a rule. It asks nothing else. */
  readonly admin?: boolean;
}

/** One membership test. */
export interface Experiment extends Population, Terms {
  readonly name: string;
  readonly claim: Claim;
  /** The protection is weakened on purpose, and the audit fails unless it finds the claim broken. */
  readonly control?: boolean;
  /** Disjoint copies of the population, numbered from 0 in column `copy`. Each is one trial of a play. */
  readonly copies: number;
  /** Trials with the target, and as many without. The short form leaves out a test that gives it none. */
  readonly trials: { readonly short: number; readonly full: number };
  /** One observation for each copy. */
  play(analyst: Analyst): Promise<Observation[]>;
}

export interface Sample {
  readonly absent: readonly Observation[];
  readonly present: readonly Observation[];
}

export interface Section {
  readonly title: string;
  readonly experiments: readonly Experiment[];
}
