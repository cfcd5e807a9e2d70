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
}

export type Feature = number | string | null;

/** Everything the observer is given from one trial. */
export type Observation = readonly Feature[];

/** The feature that stands for a cell whose group was not shown. */
export const NO_ROW = 'no row';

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
  /** Outputs worth this many nats let nobody guess better than `bestAccuracy(nats)`. */
  | { readonly kind: 'accuracy'; readonly nats: number }
  | { readonly kind: 'epsilon'; readonly epsilon: number; readonly delta: number }
  /** Reported, and not promised. */
  | { readonly kind: 'none' };

/** One membership test. */
export interface Experiment extends Population {
  readonly name: string;
  readonly claim: Claim;
  /** The protection is weakened on purpose, and the audit fails unless it finds the claim broken. */
  readonly control?: boolean;
  /** The observer is an admin, since only admins may learn a rule. It asks nothing else. */
  readonly admin?: boolean;
  /** What the DBA has set for the analyst, as SQL values. */
  readonly settings?: Readonly<Record<string, string>>;
  /** Each play starts with the default budget. Otherwise there is so much that nothing is withheld. */
  readonly budgeted?: boolean;
  /** The threshold is not fixed, so keep only as many of `others` as leave a cell shown about one time in four. */
  readonly findsThreshold?: boolean;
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
