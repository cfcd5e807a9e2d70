import type { Relation, Routine, Type } from '../../catalog/model.js';
import type { Oid } from '../../sql/values.js';

/** Types of the bound plan. Expressions and operators refer to each other, so they share this file. */

export interface Typed {
  /** Never a domain: the binder looks through those. */
  readonly type: Type;
  readonly typmod: number;
}

/** A value that an operator yields. Columns are compared by identity, so no name is ever ambiguous. */
export interface Column extends Typed {
  readonly id: number;
  readonly name: string;
  readonly collation: Oid;
  /** The key, link or PROTECTED column whose values this one shows, if any. */
  readonly shows?: string;
}

export type Form =
  | 'and'
  | 'or'
  | 'not'
  | 'is null'
  | 'is not null'
  | 'is true'
  | 'is not true'
  | 'is false'
  | 'is not false'
  | 'is distinct from'
  | 'coalesce'
  | 'greatest'
  | 'least'
  | 'nullif'
  | 'array'
  /** Only as the argument of count(DISTINCT). */
  | 'row'
  /** Condition and result in turn, then the default. */
  | 'case'
  /** An array or jsonb value, then its subscripts. */
  | 'subscript'
  /** An array, then its lower and upper bound. */
  | 'slice';

export interface Call {
  readonly kind: 'call';
  readonly routine: Routine;
  readonly operator?: { readonly schema: string; readonly name: string; readonly quantifier?: 'ANY' | 'ALL' };
  /** For each argument, its name if it was passed by name. */
  readonly names?: readonly (string | undefined)[];
}

export interface Subquery {
  readonly kind: 'subquery';
  readonly test: 'exists' | 'scalar' | 'array' | 'ANY' | 'ALL';
  readonly plan: Plan;
  readonly outputs: readonly Column[];
  /** For ANY and ALL: compares the arguments with the outputs. */
  readonly comparison?: Call;
  /** It compares rows that may hold a NULL, and must then go through all of the subquery's to tell NULL from false. */
  readonly meetsNull?: boolean;
}

export type Expr = Typed & { readonly args: readonly Expr[]; readonly location?: number } & (
    | { readonly kind: 'column'; readonly column: Column }
    | { readonly kind: 'literal'; readonly text: string | null }
    | { readonly kind: 'parameter'; readonly number: number }
    | { readonly kind: 'cast' }
    | {
        readonly kind: 'collate';
        readonly collation: { readonly oid: Oid; readonly schema: string; readonly name: string };
      }
    | { readonly kind: 'form'; readonly form: Form }
    /** SQL of our own that cannot fail, with `args` between its parts. */
    | { readonly kind: 'template'; readonly parts: readonly string[] }
    /** The first argument; the second if `witness` turns out to be a noised cell; any third if it is made from some. */
    | { readonly kind: 'ifNoised'; readonly witness: Column }
    | Call
    | Subquery
  );

export interface SortKey {
  readonly expr: Expr;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
  /** The query did not say where NULLs go. */
  readonly nullsByDefault?: boolean;
}

export interface Definition {
  readonly column: Column;
  readonly expr: Expr;
}

/** A call of an aggregate or window function. */
export interface AggregateCall {
  readonly routine: Routine;
  readonly type: Type;
  readonly args: readonly Expr[];
  readonly distinct: boolean;
  readonly filter?: Expr;
  readonly order: readonly SortKey[];
  readonly withinGroup: boolean;
  /** It takes distinct values of the unit's key. Known only in a measure. */
  readonly ofUnits?: boolean;
  /** It is a quantile that stands for a cut between the ranks of this window function. */
  readonly ranking?: 'percent_rank' | { readonly tiles: number };
  /** It makes a list, and its filter lets no row through where there would be too many. */
  readonly isCounted?: boolean;
  readonly location?: number;
}

export type CellPart = 'value' | 'stderr' | 'low' | 'high';

export interface AggregateOutput {
  readonly column: Column;
  readonly call: AggregateCall;
  /** Makes this the ratio of two aggregates, released as one cell. */
  readonly denominator?: AggregateCall;
  readonly part: CellPart;
  /** Names the place in the text, which is the same for each use of one CTE or view. */
  readonly origin: string;
}

export interface Frame {
  readonly mode: 'ROWS' | 'RANGE' | 'GROUPS';
  readonly start: { readonly edge: string; readonly offset?: Expr };
  readonly end: { readonly edge: string; readonly offset?: Expr };
  readonly exclusion: string;
}

export interface WindowOutput {
  readonly column: Column;
  readonly call: AggregateCall;
  readonly partition: readonly Expr[];
  readonly order: readonly SortKey[];
  readonly frame?: Frame;
}

export interface Scan {
  readonly kind: 'scan';
  readonly relation: Relation;
  readonly only: boolean;
  /** Named as in the table. */
  readonly columns: readonly Column[];
  /** Read through a view on which the client's rights are checked instead. */
  readonly authorized?: boolean;
  readonly location?: number;
}

export interface Grouping {
  readonly input: Plan;
  readonly keys: readonly Definition[];
  readonly outputs: readonly AggregateOutput[];
  /** The query did not write it: it stands for a cell that is NULL if all its rows were withheld. */
  readonly isCell?: boolean;
}

/** Who each input row of a measure belongs to. */
export interface UnitColumns {
  readonly table: Relation;
  readonly key: readonly Column[];
  /** Tells apart the rows whose chain of links ends before it reaches a key. */
  readonly stray?: Column;
}

export interface Measure extends Grouping {
  readonly kind: 'measure';
  readonly unit: UnitColumns;
  /** A condition on `input`, from public data, that holds for every group anyone will look up. It only saves work. */
  readonly wanted?: Expr;
}

export interface Join {
  readonly kind: 'join';
  readonly type: 'inner' | 'left' | 'full';
  readonly left: Plan;
  /** May refer to the columns of `left`, as LATERAL does. */
  readonly right: Plan;
  /** Conjuncts. */
  readonly on: readonly Expr[];
  readonly location?: number;
}

export interface Sort {
  readonly kind: 'sort';
  readonly input: Plan;
  readonly order: readonly SortKey[];
  readonly distinctOn: readonly Expr[];
  readonly limit?: Expr;
  readonly offset?: Expr;
  readonly withTies: boolean;
}

export interface SetOperation {
  readonly kind: 'setOperation';
  readonly operator: 'UNION ALL' | 'INTERSECT' | 'INTERSECT ALL' | 'EXCEPT' | 'EXCEPT ALL';
  readonly arms: readonly { readonly plan: Plan; readonly columns: readonly Column[] }[];
  /** A UNION ALL whose duplicates the operator above removes. */
  readonly isUnion?: boolean;
  readonly columns: readonly Column[];
}

/** Only groupings and set operations hide the columns of their input; every other operator adds to them. */
export type Plan =
  | Scan
  | { readonly kind: 'values'; readonly columns: readonly Column[]; readonly rows: readonly (readonly Expr[])[] }
  | {
      readonly kind: 'functions';
      readonly calls: readonly Expr[];
      readonly columns: readonly Column[];
      /** The last column numbers the rows. */
      readonly ordinality: boolean;
    }
  | { readonly kind: 'extend'; readonly input: Plan; readonly definitions: readonly Definition[] }
  | { readonly kind: 'filter'; readonly input: Plan; readonly conjuncts: readonly Expr[] }
  | Join
  | ({ readonly kind: 'aggregate' } & Grouping)
  | Measure
  /** One call each, so that a later one can break its ties by what an earlier one gave. */
  | { readonly kind: 'window'; readonly input: Plan; readonly output: WindowOutput }
  | Sort
  | SetOperation;

export type PlanOf<Kind extends Plan['kind']> = Extract<Plan, { kind: Kind }>;
export type ExprOf<Kind extends Expr['kind']> = Extract<Expr, { kind: Kind }>;

export interface NamedColumn {
  readonly name: string;
  readonly column: Column;
}

export interface Query {
  readonly plan: Plan;
  readonly fields: readonly NamedColumn[];
}
