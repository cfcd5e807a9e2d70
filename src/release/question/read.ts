/** Reads one SELECT whose FROM clause is a release. */
import type { ColumnRef, FuncCall, RangeVar, SelectStmt } from '@pgsql/types';
import type { Catalog, Relation } from '../../catalog/model.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { forEachNode, nameParts } from '../../sql/walk.js';
import { typedColumn, type TypedColumn } from '../column-types.js';
import { noSuchColumn, unsupported } from '../refusals.js';
import { ALWAYS, isPacsqlCall, NEVER, readCondition, type ColumnFinder, type Condition } from './conditions.js';
import { integerOf, locationOf, readsColumns } from './constants.js';
import { ancestorKey, groupExpressions, readGrouping, type Grouping, type Key } from './grouping.js';
import { AGGREGATES, isMeasure, readMeasures, type Measure } from './measures.js';
import { refuseRowwiseCalls } from './rowwise.js';

export interface Question extends Grouping {
  readonly reference: RangeVar;
  readonly relation: Relation;
  readonly columns: readonly TypedColumn[];
  readonly columnOf: ColumnFinder;
  readonly select: SelectStmt;
  readonly where: Condition;
  readonly measures: readonly Measure[];
  /** Each call that stands for a measure. */
  readonly aggregates: ReadonlyMap<FuncCall, Measure>;
  /** Each call of `pacsql.ancestor` that stands for a key. */
  readonly ancestors: ReadonlyMap<FuncCall, Key>;
  readonly schemaQualified: readonly ColumnRef[];
  /** It asks for rows, which is answered only if there can be none. */
  readonly wantsRows: boolean;
}

export function rowsRefusal({ name }: Relation, location?: number): Refusal {
  return new Refusal(`private release "${name}" has no rows to return`, {
    sqlstate: SqlState.featureNotSupported,
    detail: 'It holds noised counts only.',
    hint: 'Select count(*), with WHERE and GROUP BY on its columns.',
    location,
  });
}

function columnFinder(reference: RangeVar, relation: Relation, columns: readonly TypedColumn[]): ColumnFinder {
  const alias = reference.alias?.aliasname ?? relation.name;
  return (node) => {
    const parts = node && 'ColumnRef' in node ? nameParts(node.ColumnRef.fields) : [];
    return (parts.at(-2) ?? alias) === alias ? columns.find(({ name }) => name === parts.at(-1)) : undefined;
  };
}

/** For places where a name can only mean one of the release's columns. */
function insisting(columnOf: ColumnFinder, { name, columns }: Relation): ColumnFinder {
  return (node) => {
    const column = columnOf(node);
    if (column || !node || !('ColumnRef' in node)) return column;
    const hint = `A release has only the columns of its trees: ${columns.map((each) => each.name).join(', ')}.`;
    throw noSuchColumn(nameParts(node.ColumnRef.fields).join('.'), name, hint, locationOf(node));
  };
}

/** What must be restated outside FROM and WHERE. A subquery with a FROM of its own is another matter. */
function outputsOf(
  select: SelectStmt,
  catalog: Catalog,
): { aggregates: FuncCall[]; ancestors: FuncCall[]; references: ColumnRef[] } {
  const found: ReturnType<typeof outputsOf> = { aggregates: [], ancestors: [], references: [] };
  const { whereClause, fromClause, withClause, ...outputs } = select;
  forEachNode({ SelectStmt: outputs }, ({ kind, node }) => {
    if (kind === 'SelectStmt') return !node.fromClause;
    if (kind === 'JsonAggConstructor') {
      throw unsupported('a private release cannot answer this aggregate', AGGREGATES, node.location);
    }
    if (kind === 'ColumnRef') found.references.push(node);
    if (kind !== 'FuncCall') return true;
    if (isPacsqlCall(node, 'ancestor')) found.ancestors.push(node);
    else if (isMeasure(node, catalog)) found.aggregates.push(node);
    else return true;
    return false;
  });
  return found;
}

export function readQuestion(select: SelectStmt, reference: RangeVar, relation: Relation, catalog: Catalog): Question {
  const { whereClause, groupClause, havingClause, distinctClause, targetList = [] } = select;
  const columns = relation.columns.map(({ name }) => typedColumn(relation, name, catalog));
  const columnOf = columnFinder(reference, relation, columns);
  const ownColumnOf = insisting(columnOf, relation);
  const outputs = outputsOf(select, catalog);
  const aggregates = readMeasures(outputs.aggregates, ownColumnOf);
  const measures = [...new Set(aggregates.values())];

  const aggregated = measures.length > 0 || !!groupClause || !!havingClause;
  // Plain DISTINCT is a list of one empty node.
  const distinct = !aggregated && distinctClause?.every((item) => Object.keys(item).length === 0);
  const grouped = distinct
    ? targetList.flatMap((target) => ('ResTarget' in target ? (target.ResTarget.val ?? []) : []))
    : groupExpressions(select, columnOf);
  const filters = measures.map(({ call }) => ({ FuncCall: call }));
  refuseRowwiseCalls([...(whereClause ? [whereClause] : []), ...filters, ...grouped], catalog);
  const grouping = readGrouping(grouped, ownColumnOf);
  if (groupClause && grouping.keys.length + measures.length === 0) throw rowsRefusal(relation, reference.location);
  const beyondSums = measures.find(({ part, quantile }) => part !== 'count' || quantile);
  if (grouping.regrouped && beyondSums) {
    throw unsupported(
      'bounds and percentiles need GROUP BY on plain columns',
      'For other groups, write one FILTER (WHERE ...) for each.',
      beyondSums.call.location,
    );
  }

  const wantsRows = !aggregated && grouping.keys.length === 0;
  const isProbe = wantsRows && integerOf(select.limitCount) === 0;
  if (wantsRows && !isProbe && (!whereClause || readsColumns(whereClause))) {
    throw rowsRefusal(relation, reference.location);
  }
  return {
    ...grouping,
    reference,
    relation,
    columns,
    columnOf,
    select,
    measures,
    aggregates,
    wantsRows,
    where: isProbe ? NEVER : whereClause ? readCondition(whereClause, ownColumnOf) : ALWAYS,
    ancestors: new Map(outputs.ancestors.map((call) => [call, ancestorKey(call, grouping, ownColumnOf)])),
    schemaQualified: outputs.references.filter(
      ({ fields = [] }) => fields.length > 2 && nameParts(fields).at(-2) === relation.name,
    ),
  };
}
