import { define, filter, ref } from '../plan/build.js';
import { sidesOfEquality } from '../plan/join-block.js';
import type { Definition, Expr, PlanOf } from '../plan/nodes.js';
import { columnsOf, columnsRead, outerColumns, partsOf } from '../plan/traverse.js';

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
