import { define, filter, nth, ref } from '../plan/build.js';
import { sidesOfEquality } from '../plan/join-block.js';
import type { Definition, Expr, Plan, PlanOf } from '../plan/nodes.js';
import {
  columnsOf,
  columnsRead,
  mapOwnExprs,
  outerColumns,
  partsOf,
  readsPrivateRows,
  rewrite,
  transform,
} from '../plan/traverse.js';
import { hasOneSpelling, isNumber } from '../plan/types.js';
import { sameGroups } from './groups.js';
import type { Pass } from './pass.js';

export interface Decorrelated {
  /** Grouped by the inner side of each correlation as well. */
  readonly aggregate: PlanOf<'aggregate'>;
  /** Pick the groups of one outer row. */
  readonly conditions: readonly Expr[];
}

/** Succeeds if the aggregate depends on outer rows only through `inner = outer` conditions of its WHERE. */
export function splitCorrelation(original: PlanOf<'aggregate'>): Decorrelated | undefined {
  const { input } = original;
  if (input.kind !== 'filter') return undefined;
  const readsOnly = (expr: Expr, own: boolean): boolean =>
    columnsRead(expr).every((column) => columnsOf(input).has(column) === own);
  const keys: Definition[] = [];
  const conditions: Expr[] = [];
  for (const conjunct of input.conjuncts.filter((each) => !readsOnly(each, true))) {
    if (
      readsOnly(conjunct, false) &&
      partsOf(conjunct).every(({ kind }) => kind !== 'subquery' && kind !== 'ifNoised')
    ) {
      conditions.push(conjunct);
      continue;
    }
    const sides = sidesOfEquality(conjunct) ?? [];
    const inner = sides.find((side, index) => readsOnly(side, true) && readsOnly(sides[1 - index] as Expr, false));
    if (!inner || partsOf(conjunct).some((part) => part.kind === 'subquery' || part.kind === 'ifNoised'))
      return undefined;
    const key = define('?column?', inner);
    keys.push(key);
    conditions.push({ ...conjunct, args: sides.map((side) => (side === inner ? ref(key.column) : side)) });
  }
  const uncorrelated = input.conjuncts.filter((each) => readsOnly(each, true));
  const aggregate = { ...original, input: filter(input.input, uncorrelated), keys: [...original.keys, ...keys] };
  return outerColumns(aggregate).length === 0 ? { aggregate, conditions } : undefined;
}

/**
 * Succeeds also where the outer rows are public or released, whatever the conditions. The values that the aggregate
 * takes from them are then known, so it can be joined to those values and grouped by them.
 */
export function decorrelate(original: PlanOf<'aggregate'>, pass: Pass): Decorrelated | undefined {
  const split = splitCorrelation(original);
  if (split) return split;
  const read = outerColumns(original);
  const rows = pass.enclosing.findLast((plan) => read.every((column) => columnsOf(plan).has(column)));
  if (!rows || readsPrivateRows(rows) || outerColumns(rows).length > 0) return undefined;
  if (!read.every((column) => hasOneSpelling(column) || isNumber(column.type))) return undefined;

  const values = read.map((column) => define(column.name, ref(column)));
  const valueFor = (part: Expr): Expr | undefined =>
    part.kind === 'column' && read.includes(part.column)
      ? ref(nth(values, read.indexOf(part.column)).column)
      : undefined;
  const { input, ...inner } = transform(original, (operator) =>
    mapOwnExprs(operator, (expr) => rewrite(expr, valueFor)),
  ) as PlanOf<'aggregate'>;
  const left: Plan = { kind: 'aggregate', input: rows, keys: values, outputs: [] };
  const [right, conjuncts] = input.kind === 'filter' ? [input.input, input.conjuncts] : [input, []];
  const keys = values.map(({ column }) => define(column.name, ref(column)));
  return {
    aggregate: {
      ...inner,
      input: filter({ kind: 'join', type: 'inner', left, right, on: [] }, conjuncts),
      keys: [...inner.keys, ...keys],
    },
    conditions: sameGroups(
      read.map((column) => ({ column })),
      keys,
      pass.binder,
    ),
  };
}
