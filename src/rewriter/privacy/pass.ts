import type { Binder } from '../bind/scope.js';
import { nth } from '../plan/build.js';
import type { Column, Definition, Expr, Plan } from '../plan/nodes.js';
import { isNeverNull } from '../plan/nullability.js';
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
  /** Aggregates that will be released with noise, and columns that are computed from those. */
  readonly noise: Map<Column, 'own' | 'inherited'>;
  /** Grows each time rows that reach no key are brought together. The release above must treat them as one unit. */
  poolings: number;
  visit(plan: Plan, outer: Knowledge): Owned;
}

export function soleStrand({ strands }: Ownership): Strand | undefined {
  if (strands.length > 1) throw unrelatedUnits(nth(strands, 0), nth(strands, 1));
  return strands[0];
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
