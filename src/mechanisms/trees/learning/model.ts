import type { Budget } from '../budget.js';
import type { Noise } from '../noise.js';
import type { Label } from '../trie.js';

/** A position on each axis, or a path. */
export type Value = readonly (number | Label)[];

/** One unit, and whether the condition marks it. */
export interface Example<V extends Value> {
  readonly value: V;
  readonly marked: boolean;
}

/** The private table. Each pass meets each unit at most once. */
export interface Examples<V extends Value> {
  each(visit: (example: Example<V>) => void): Promise<void>;
  /** A unit's block must depend on that unit alone. Empty blocks may be left out. */
  inBlocks(blocks: number, visit: (block: number, examples: readonly Example<V>[]) => void): Promise<void>;
}

/**
 * A class of rules, learned by vote. A vote may be any function of its block's examples, taken in no order, so one unit
 * changes one vote. `elect` must stay within its budget when one vote changes to any other.
 */
export interface RuleClass<V extends Value, Rule, Vote = Rule> {
  /** Whether `elect` spends δ on a cutoff. */
  readonly hasCutoff: boolean;
  /** Enough for a majority to stand clear of the noise. */
  blocks(budget: Budget): number;
  vote(examples: readonly Example<V>[]): Vote;
  elect(votes: readonly Vote[], budget: Budget, noise: Noise): Promise<Rule>;
  holds(rule: Rule, value: V): boolean;
}

export const FEWEST_BLOCKS = 64;

/** About 1,000 at ε = 1 for one release of the votes, whose squared sensitivity is 2. */
export function blocksFor(squaredSensitivity: number, { rho }: Budget): number {
  return Math.max(FEWEST_BLOCKS, Math.round(110 * Math.sqrt(squaredSensitivity / rho)));
}

/** How many mistakes a rule saves by holding this unit. */
export const gainOf = ({ marked }: Example<Value>): number => (marked ? 1 : -1);

export const idOf = (value: Value): string => JSON.stringify(value);

/** The order in which people would list the values. */
export const compareIds = new Intl.Collator('en', { numeric: true }).compare;

/** The ids with the largest gains above 0. Ties go by id, so the order of the entries does not show. */
export function largest(gains: Iterable<readonly [string, number]>, most: number): string[] {
  return [...gains]
    .filter(([, gain]) => gain > 0)
    .sort(([a, gainA], [b, gainB]) => gainB - gainA || (a < b ? -1 : 1))
    .slice(0, most)
    .map(([id]) => id);
}
