import type { Type } from '../../catalog/model.js';
import type { Gate, Span } from '../../mechanisms/trees/gate.js';
import type { Marginal } from '../../mechanisms/trees/summary.js';
import type { Label } from '../../mechanisms/trees/trie.js';
import type { Field } from '../../sql/values.js';

/** What one kind of tree means in SQL. */
export type Domain = {
  /** The conditions that it answers, for hints. */
  readonly forms: string;
  /** The delimiter that `pacsql.under` may name. */
  readonly delimiter?: string;
  /** How Postgres turns a value that is compared with a column of this type into text for `condition`. */
  operand(type: Type): Reader;
  /** True where the comparison holds for one of `values`. Undefined if the tree does not answer this operator. */
  condition(column: string, operator: Operator, values: readonly string[]): Gate | undefined;
  isNull(column: string): Gate;
  /** SQL for what rows are grouped by, for one column. It cannot fail on any value. */
  key(sql: string, type: Type): string;
  view(marginal: Marginal): TreeView;
  /** Present if each node has one spelling, by which an array can name it. */
  readonly lineage?: Lineage;
} & (
  | {
      readonly plan: 'order';
      readonly size: number;
      /** NULL has the last position. */
      position(key: Field): number;
      /** The tightest rule that the tree has around these positions. */
      enclosing(span: Span): Span & { readonly predicate: string };
      /** The predicate for one position and no other. */
      only(position: number): string;
    }
  | {
      readonly plan: 'levels';
      readonly height: number;
      /** To be shown each of a row's keys in turn. It shows `visit` the labels on the row's path, from the top down. */
      stepsTo(visit: StepVisitor): StepVisitor;
      predicate(path: readonly Label[]): string;
      /** The predicate for a path without the longer ones. */
      only(path: readonly Label[]): string;
    }
);

/** A key or a label is these bytes of a buffer, or NULL. */
export type StepVisitor = (key: Field, from: number, to: number) => void;

export interface Lineage {
  has(name: string): boolean;
  /** The deepest node above a value of the column, if any. */
  nodeOf(value: string): string | undefined;
  parentOf(name: string): string | undefined;
}

export type Operator = '=' | '<' | '<=' | '>' | '>=' | 'under' | 'strictly under';

export interface Reader {
  /** The type that a value is cast to first. */
  readonly cast: string;
  text(sql: string): string;
}

/** A column, or with `depth` its ancestor there. */
export interface GroupKey {
  readonly column: string;
  readonly depth?: number;
}

export interface Group {
  /** Text of each key's column type. */
  readonly values: readonly (string | null)[];
  readonly gate: Gate;
}

export interface Listing {
  readonly groups: readonly Group[];
  /** Only the groups that stand clear of the noise are listed. */
  readonly sparse?: boolean;
  /** The units whose values are unknown, so that no group holds them, and a condition that leaves them out. */
  readonly outside?: { readonly gates: readonly Gate[]; readonly excludedBy: string };
}

/** A tree together with its released counts. */
export interface TreeView {
  readonly root: Branch;
  /** Undefined if the tree cannot be grouped by these keys. */
  groups(keys: readonly GroupKey[]): Listing | undefined;
  cover(atoms: readonly number[]): Branch[];
  /** Includes the node nearest to half of the units. */
  halves(): Branch[];
  /** For quantiles: the values are numbered in order from 0 up to `count`. */
  readonly ordered?: { readonly count: number; atMost(index: number): Gate; value(index: number): string };
}

/** A set of units that a predicate names. */
export interface Branch {
  readonly label: string;
  /** Its name in the tree's lineage. */
  name?(): string;
  /** A quick estimate of its units. */
  readonly weight: number;
  gate(): Gate;
  predicate(): string;
  children(): Branch[];
}

/** A tree with more groups than this lists only those that surely hold a unit. */
export const MAX_GROUPS = 20_000;
