/** Refuses what Postgres would work out for each row of a table. Over a release's few rows it would come out wrong. */
import type { FuncCall, Node, SelectStmt } from '@pgsql/types';
import type { Catalog } from '../../catalog/model.js';
import { referencesOf } from '../../gate/references.js';
import { forEachNode, nameParts } from '../../sql/walk.js';
import { unsupported } from '../refusals.js';
import type { ColumnFinder } from './conditions.js';
import { isMeasure, routinesNamed, type Measure } from './measures.js';

/** For conditions and groupings, where a call would be made once in place of once a row. */
export function refuseRowwiseCalls(expressions: readonly Node[], catalog: Catalog): void {
  const calls = expressions.flatMap((expression) => referencesOf(expression).calls);
  const call = calls.find(
    (each) =>
      each.over || routinesNamed(each, catalog).some(({ volatility, returnsSet }) => volatility === 'v' || returnsSet),
  );
  if (!call) return;
  throw unsupported(
    `a private release has no rows on which to work out ${nameParts(call.funcname).join('.')}`,
    call.over
      ? 'Count with GROUP BY. A window can then run over the groups.'
      : 'Keep volatile and set-returning functions out of WHERE, FILTER, GROUP BY and DISTINCT.',
    call.location,
  );
}

interface Asked {
  readonly select: SelectStmt;
  readonly columnOf: ColumnFinder;
  readonly aggregates: ReadonlyMap<FuncCall, Measure>;
}

/** An aggregate in a subquery belongs to the outer query if all its columns do. */
export function refuseOuterAggregates(questions: readonly Asked[], catalog: Catalog): void {
  for (const { select, columnOf } of questions) {
    const { withClause, ...body } = select;
    forEachNode({ SelectStmt: body }, ({ kind, node }) => {
      if (kind !== 'FuncCall' || !isMeasure(node, catalog)) return true;
      if (questions.some(({ aggregates }) => aggregates.has(node))) return false;
      const { columns } = referencesOf({ FuncCall: node });
      if (columns.length === 0 || !columns.every((column) => columnOf({ ColumnRef: column }))) return true;
      throw unsupported(
        'a subquery cannot aggregate a column of the private release around it',
        "If the column is the subquery's own, write its table's name before it.",
        node.location,
      );
    });
  }
}
