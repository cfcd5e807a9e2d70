import type { Relation } from '../../catalog/model.js';
import type { Gate } from '../../mechanisms/trees/gate.js';
import type { CellPart, Column, Expr } from '../../rewriter/plan/nodes.js';
import type { OpenedRelease } from '../opened.js';

/** An array for Postgres to work out. Its values are read as the column's tree reads them, or else as plain text. */
export interface Operand {
  readonly array: Expr;
  readonly column?: Column;
}

export interface Facts {
  readonly release: OpenedRelease;
  readonly values: ReadonlyMap<Operand, readonly (string | null)[]>;
}

/** Where a condition is true, and where it is false. Elsewhere it is NULL. */
export type Condition = (facts: Facts) => { readonly yes: Gate; readonly no: Gate };

/** A column, or `pacsql.ancestor(column, depth)`. */
export interface Key {
  readonly column: Column;
  readonly depth?: number;
}

export interface Measure {
  readonly part: CellPart;
  readonly filter: Condition;
  readonly quantile?: { readonly column: Column; readonly fraction: Operand; readonly descending: boolean };
  readonly location?: number;
}

/** What one aggregate asks of a release. */
export interface Question {
  readonly relation: Relation;
  readonly where: Condition;
  readonly keys: readonly Key[];
  readonly measures: readonly Measure[];
  readonly operands: readonly Operand[];
  /** Postgres adds up several of the answer's rows, having joined them or grouped them by expressions. */
  readonly regrouped: boolean;
  /** It has one row even if no unit matches. */
  readonly isTotal: boolean;
}
