import { extend, nth } from './build.js';
import type { Column, Plan, Query } from './nodes.js';
import { columnsRead, operatorsOf, ownExprs, partsOf, transform } from './traverse.js';

/** Drops what the result does not use, so that it is neither refused nor paid for. */
export function prune(query: Query): Query {
  const live = liveColumns(query);
  return { ...query, plan: transform(query.plan, (operator) => keepLive(operator, live)) };
}

export function liveColumns({ plan, fields }: Query): Set<Column> {
  const live = new Set(fields.map(({ column }) => column));
  const operators = operatorsOf(plan);
  const aggregates = operators.flatMap((part) => ('keys' in part ? part.outputs : []));
  for (let size = -1; size !== live.size;) {
    size = live.size;
    // Each use of a CTE keeps the same aggregates, so that all of them come from one measure and agree.
    const origins = new Set(aggregates.filter(({ column }) => live.has(column)).map(({ origin }) => origin));
    for (const { column, origin } of aggregates) if (origins.has(origin)) live.add(column);
    for (const operator of operators) for (const column of columnsUsed(keepLive(operator, live))) live.add(column);
  }
  return live;
}

function columnsUsed(operator: Plan): Column[] {
  const used = ownExprs(operator).flatMap((expr) => [
    ...columnsRead(expr),
    ...partsOf(expr).flatMap((part) =>
      part.kind === 'subquery' ? part.outputs : part.kind === 'ifNoised' ? [part.witness] : [],
    ),
  ]);
  if (operator.kind === 'setOperation') used.push(...operator.arms.flatMap((arm) => arm.columns));
  if (operator.kind === 'measure')
    used.push(...operator.unit.key, ...(operator.unit.stray ? [operator.unit.stray] : []));
  return used;
}

function keepLive(operator: Plan, live: ReadonlySet<Column>): Plan {
  const isLive = ({ column }: { column: Column }): boolean => live.has(column);
  switch (operator.kind) {
    case 'extend':
      return extend(operator.input, operator.definitions.filter(isLive));
    case 'aggregate':
    case 'measure':
      return { ...operator, outputs: operator.outputs.filter(isLive) };
    case 'window':
      return isLive(operator.output) ? operator : operator.input;
    case 'setOperation': {
      if (operator.operator !== 'UNION ALL') return operator;
      const kept = (columns: readonly Column[]): Column[] =>
        columns.filter((_, index) => live.has(nth(operator.columns, index)));
      const arms = operator.arms.map((arm) => ({ ...arm, columns: kept(arm.columns) }));
      return { ...operator, arms, columns: kept(operator.columns) };
    }
    default:
      return operator;
  }
}
