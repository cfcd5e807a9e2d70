import type { Cell } from '../mechanisms/cell.js';
import type { Selected } from '../mechanisms/pipeline/keys.js';
import type { Field, Oid } from '../sql/values.js';

/** One aggregation across privacy units, as the rewriter hands it over. */
export interface Measurement {
  /**
   * A SELECT that cannot fail on any row, and whose every row belongs to one unit. It yields the columns named
   * below, and may use parameters, which the caller supplies and numbers from $1.
   */
  readonly source: string;
  /** Equal keys have equal bytes. */
  readonly keys: readonly GroupKey[];
  readonly unit: UnitIdentity;
  readonly inputs: readonly Input[];
  readonly aggregates: readonly Aggregate[];
  /**
   * A SELECT that reads nothing private and yields the key columns, with a row for every key the source can have.
   * It may repeat keys, and may use the source's parameters. A few such keys need no delta, and a lower threshold.
   */
  readonly publicKeys?: string;
  /** How the source's rows arise. `dp_elastic` refuses a measurement without it. */
  readonly joins?: JoinTree;
}

/** Scans and inner equijoins. Filters and projections anywhere in the tree are left out. */
export type JoinTree =
  | { readonly kind: 'scan'; readonly table: Oid; readonly private: boolean }
  | {
      readonly kind: 'join';
      readonly left: JoinTree;
      readonly right: JoinTree;
      /** One of the equalities that the join requires. A unique side gives the least noise. */
      readonly on: readonly [left: JoinKey, right: JoinKey];
    };

/** Columns of one scanned table. */
export interface JoinKey {
  /** The very node, within that side of the join, that they come from. */
  readonly scan: JoinTree;
  /**
   * A SELECT of one int8: the most rows of the whole table that share a non-NULL value of them, as the join compares
   * them, or 0. Absent if a unique index says that it is 1.
   */
  readonly maxFrequency?: string;
}

export interface GroupKey {
  readonly column: string;
  readonly type: { readonly oid: Oid; readonly array: Oid };
}

export interface UnitIdentity {
  /** Rows belong to the same unit exactly when GROUP BY puts these together. */
  readonly columns: readonly { readonly column: string; readonly type: Oid; readonly nullable: boolean }[];
  /** No unit has two rows in the source. */
  readonly oneRowEach: boolean;
  /** No unit has rows in two groups. */
  readonly oneGroupEach: boolean;
}

/** A column of the source that aggregates read. It is NULL on the rows an aggregate skips. */
export type Input =
  /** Any type with equality; only counted. Equal values have equal text. */
  | {
      readonly kind: 'opaque';
      readonly column: string;
      readonly nullable: boolean;
      /** It is a row, which Postgres can sort but not hash. */
      readonly isRow?: boolean;
    }
  | {
      readonly kind: 'number';
      readonly column: string;
      /** Numeric and float8 values may be NaN only where `maybeNaN` says so; it stands for NULL. */
      readonly type: 'int4' | 'int8' | 'numeric' | 'float8';
      readonly nullable: boolean;
      readonly maybeNaN: boolean;
      /**
       * Values have at most this many decimal places, if known. In any case each is under 1e60 in magnitude, and a
       * multiple of something over 1e-60, so sums and pairwise products in float8 neither overflow nor underflow.
       */
      readonly scale?: number;
      /** Values have at most this many digits in all, if known: the `p` of `numeric(p, scale)`. */
      readonly precision?: number;
      /** The column holds each value times this. */
      readonly factor?: number;
    };

/** Numbers are positions in `inputs`. */
export type Additive =
  /** Rows where the input is not NULL; all rows if there is none. */
  | { readonly kind: 'count'; readonly input?: number }
  /** Units with at least one such row. */
  | { readonly kind: 'countUnits'; readonly input?: number }
  | { readonly kind: 'sum'; readonly input: number };

export type Aggregate =
  | Additive
  | { readonly kind: 'ratio'; readonly numerator: Additive; readonly denominator: Additive }
  | { readonly kind: 'avg' | 'min' | 'max' | 'countDistinct'; readonly input: number }
  | { readonly kind: 'variance' | 'stddev'; readonly input: number; readonly sample: boolean }
  /** The two inputs are NULL on the same rows. */
  | { readonly kind: 'covariance'; readonly inputs: readonly [number, number]; readonly sample: boolean }
  | { readonly kind: 'correlation'; readonly inputs: readonly [number, number] }
  /** Of the least-squares line that gives the first input from the second. */
  | {
      readonly kind: 'regression';
      readonly inputs: readonly [number, number];
      readonly part: 'slope' | 'intercept' | 'r2';
    }
  | {
      readonly kind: 'quantile';
      readonly input: number;
      /** Or the position, among the source's parameters, of a binary float8 that holds it. */
      readonly fraction: number | { readonly parameter: number };
      readonly continuous: boolean;
      /** Rows are counted as this window function counts them. That moves the answer by far less than noise does. */
      readonly ranking?: 'percent_rank' | { readonly tiles: number };
      readonly descending: boolean;
    };

export type Quantile = Extract<Aggregate, { kind: 'quantile' }>;

export type { Cell };

/** One row for each released group, in an order that depends on the keys alone; exactly one if there are no keys. */
export type ReleasedRows = readonly { readonly key: readonly Field[]; readonly cells: readonly (Cell | null)[] }[];

/** The groups that a selection showed, and what it said of the others. */
export type KeySet = Selected<readonly Field[]>;

/** What a measurement releases beside its rows. */
export interface Finding {
  /** Whether a noised count shows beyond doubt that it has many units. */
  readonly isBroad: boolean;
  /** The noised share of its units that are in groups that are not shown. */
  readonly hiddenShare: number;
  /** The share that could be hidden without being noticed, if that could matter beside a group that is shown. */
  readonly unseenShare?: number;
  /** The weight that a group needed to be shown. */
  readonly threshold: number;
  /** Present if it paid to select its keys. */
  readonly selected?: KeySet | undefined;
  /** How many times smaller its errors would be in `dp_standard` at the same price. */
  readonly gainInDp?: number | undefined;
}
