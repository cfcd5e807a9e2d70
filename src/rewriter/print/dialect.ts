import type {
  AggregateCall,
  Column,
  Definition,
  Expr,
  ExprOf,
  Frame,
  PlanOf,
  Measure,
  Scan,
  Sort,
  WindowOutput,
} from '../plan/nodes.js';
import type { Copies } from './copies.js';
import type { Operation } from './spell.js';
import type { Value } from './value.js';

/** A relation that is handed to Postgres as one array for each column. */
export interface ArrayColumn {
  readonly array: string;
  /** Makes the column's value from an element. */
  value(element: string): Value;
}

/** In place of the call's own ORDER BY, its arguments; or after it, one more key. */
export type CallOrder = { readonly sorted: true } | { readonly thenBy: string };

/** Spells an aggregate or window call, given the SQL of the values it aggregates. */
export interface SpellCall {
  (values: readonly string[], options?: CallOrder): string;
  readonly isWindow: boolean;
}

/** What differs between SQL for the client's own connection and SQL that reads private rows. */
export interface Dialect {
  readonly qualifiesOperators: boolean;
  /** It reads private rows. */
  readonly isGuarded: boolean;
  /** What has been printed so far. The copies of an aggregate's values are followed by those of its clauses. */
  readonly copies: { readonly args: Copies<Expr | AggregateCall>; readonly keys: Copies<Expr> };
  /** Names each pattern that a guard has added so far, once for each collation. */
  readonly patterns: ReadonlySet<string>;
  /** Whether ties in an ordering must be broken; for a window, with the frame that it then has. */
  breaksTiesIn(sort: Sort): boolean;
  withoutTies(window: WindowOutput): { readonly frame?: Frame } | undefined;
  tieBreakers(row: readonly (readonly [Column, Value])[]): string[];
  /** A key that rows are sorted or partitioned by. */
  sortKey(key: Expr, value: Value): string;
  /** A group's key, where it goes to the proxy. */
  releasedKey(key: Expr, value: Value): Value;
  /** A value that may stand for all those equal to it, as a group's key does. */
  representative(expr: Expr, value: Value): Value;
  /** An expression as the value of a column, whose collation may have been declared apart from it. */
  defined(definition: Definition): Expr;
  /** A value for an expression that need not be printed from its parts. */
  whole(expr: Expr): Value | undefined;
  operation(expr: Operation, args: readonly Value[]): Value;
  /** `select` yields the subquery's outputs as c1, c2 and so on. */
  subquery(expr: ExprOf<'subquery'>, select: string, outputs: readonly Value[], plain: string): Value;
  aggregate(call: AggregateCall, values: readonly Value[], spell: SpellCall): Value;
  /** A LIMIT, an OFFSET or a frame's offset. */
  offset(expr: Expr, value: Value): string;
  windowOrder(window: WindowOutput, key: Expr, value: Value): string;
  /** Arrays that stand for a call in FROM, if it is not to be made in this statement. */
  functionRows(plan: PlanOf<'functions'>): readonly string[] | undefined;
  /** It `isBlanked` on a side of an outer join that can be all NULL. */
  scan(scan: Scan, columns: readonly Column[], isBlanked: boolean): void;
  released(measure: Measure, column: Column): ArrayColumn;
}
