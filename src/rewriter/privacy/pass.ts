import type { Refusal } from '../../sql/refusal.js';
import type { Binder } from '../bind/scope.js';
import { nth } from '../plan/build.js';
import type { Column, Definition, Expr, Plan } from '../plan/nodes.js';
import { isNeverNull } from '../plan/nullability.js';
import { isInteger, isType } from '../plan/types.js';
import { anchorsAmong, type Knowledge, type Ownership, type Strand } from './ownership.js';
import { unrelatedUnits } from './refusals.js';

export interface Owned {
  readonly plan: Plan;
  readonly own: Ownership;
}

export interface PassOptions {
  /** Guards are off, so a group with no rows may be reported as a count of 0. */
  readonly exact: boolean;
  /** False for a mechanism that protects rows, and so needs no joins to find their units. */
  readonly needsUnits: boolean;
}

/** The state of one walk over a plan. */
export interface Pass extends PassOptions {
  readonly binder: Binder;
  /** The whole plan, as it was bound. */
  readonly query: Plan;
  /** The rows for which the operator in hand is computed, the nearest last. */
  readonly enclosing: Plan[];
  /** Aggregates that will be released with noise, and columns that are computed from those. */
  readonly noise: Map<Column, 'own' | 'inherited'>;
  /** Grows each time rows that reach no key are brought together. The measure above must treat them as one unit. */
  poolings: number;
  /** What the analyst should know of how the query was answered. */
  readonly notices: Set<string>;
  /** Offsets given as parameters, which are harmless only if they turn out to be 0. */
  readonly zeros: { readonly expr: Expr; readonly otherwise: Refusal }[];
  visit(plan: Plan, outer: Knowledge): Owned;
}

export function within<T>(rows: Plan, pass: Pass, visit: () => T): T {
  pass.enclosing.push(rows);
  try {
    return visit();
  } finally {
    pass.enclosing.pop();
  }
}

export function soleStrand({ strands }: Ownership): Strand | undefined {
  if (strands.length > 1) throw unrelatedUnits(nth(strands, 0), nth(strands, 1));
  return strands[0];
}

/** A number or uuid has one text, so rows with equal keys are equal in these columns too. */
export function impliedKeys(keys: readonly Expr[]): Expr[] {
  return keys.flatMap(({ kind, type, typmod, args: [inner] }) => {
    const isSpelled = kind === 'cast' && isType(type, 'text', 'varchar') && typmod === -1 && inner?.kind === 'column';
    return isSpelled && (isInteger(inner.type) || isType(inner.type, 'uuid')) ? [inner] : [];
  });
}

/** If rows with equal `keys` always belong to one unit, the key that shows it. */
export function keyWithinUnit({ plan, own }: Owned, keys: readonly Definition[], pass: Pass): Expr | undefined {
  const exprOf = (column: Column): Expr =>
    nth(
      keys.filter((key) => key.column === column),
      0,
    ).expr;
  const anchors = anchorsAmong(own, keys).filter(({ strand }) => strand === own.strands[0]);
  const complete = anchors.find(({ columns }) => columns.every((column) => isNeverNull(exprOf(column), plan)));
  const anchor = complete ?? anchors.find(({ total }) => total);
  if (anchor && !complete) pass.poolings++;
  return anchor && exprOf(nth(anchor.columns, 0));
}
