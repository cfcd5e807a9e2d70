/** Reads one SELECT whose FROM clause is a release: what it groups by, and what it measures. */
import type { ColumnRef, FuncCall, Node, RangeVar, ResTarget, SelectStmt } from '@pgsql/types';
import type { Catalog, Relation } from '../../catalog/model.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { forEachNode, nameParts } from '../../sql/walk.js';
import { typedColumn, type TypedColumn } from '../column-types.js';
import { noSuchColumn, unsupported } from '../refusals.js';
import { isPacsqlCall, readCondition, type ColumnFinder, type Condition } from './conditions.js';
import { integerOf, locationOf, readsColumns } from './constants.js';

/** A column, or `pacsql.ancestor(column, depth)`. */
export interface Key {
  readonly column: TypedColumn;
  readonly depth?: number;
}

export interface Measure {
  /** The call that it stands for: the aggregate, or the `pacsql.low` or `pacsql.high` around it. */
  readonly call: FuncCall;
  readonly part: 'count' | 'low' | 'high';
  readonly filter: Condition;
  readonly quantile?: {
    readonly column: TypedColumn;
    readonly fraction: number;
    readonly descending: boolean;
    readonly continuous: boolean;
  };
}

export interface Question {
  readonly reference: RangeVar;
  readonly relation: Relation;
  readonly columns: readonly TypedColumn[];
  readonly columnOf: ColumnFinder;
  readonly select: SelectStmt;
  readonly where: Condition;
  readonly keys: readonly Key[];
  /** Postgres groups by expressions of the keys, and so adds up several of our rows. */
  readonly regrouped: boolean;
  readonly measures: readonly Measure[];
  /** Each call of `pacsql.ancestor` that stands for a key. */
  readonly ancestors: ReadonlyMap<FuncCall, Key>;
  readonly schemaQualified: readonly ColumnRef[];
  /** It asks for rows, which is answered only if there can be none. */
  readonly wantsRows: boolean;
}

const ALWAYS: Condition = { kind: 'and', parts: [] };
const AGGREGATES =
  'Use count(*), count(column), percentile_cont or percentile_disc, with FILTER, pacsql.low and pacsql.high.';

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

function readQuantile(call: FuncCall, columnOf: ColumnFinder): Measure['quantile'] {
  const [order, ...more] = call.agg_order ?? [];
  const sort = order && 'SortBy' in order ? order.SortBy : {};
  const column = columnOf(sort.node);
  const [argument] = call.args ?? [];
  const fraction = integerOf(argument) ?? Number(argument && 'A_Const' in argument ? argument.A_Const.fval?.fval : NaN);
  if (!column || more.length > 0 || sort.useOp || call.args?.length !== 1 || !(fraction >= 0 && fraction <= 1)) {
    throw unsupported(
      'a private release cannot answer this percentile',
      'Write percentile_disc(0.5) WITHIN GROUP (ORDER BY column), with a number from 0 to 1.',
      call.location,
    );
  }
  const continuous = nameParts(call.funcname).at(-1) === 'percentile_cont';
  if (continuous && column.type.category !== 'N')
    throw unsupported('percentile_cont takes numbers only', 'Use percentile_disc.', call.location);
  return { column, fraction, continuous, descending: sort.sortby_dir === 'SORTBY_DESC' };
}

function readMeasure(call: FuncCall, columnOf: ColumnFinder): Measure {
  const part = (['low', 'high'] as const).find((bound) => isPacsqlCall(call, bound));
  const [inner, ...more] = call.args ?? [];
  const aggregate =
    part && inner && 'FuncCall' in inner && more.length === 0 && !call.agg_filter ? inner.FuncCall : call;
  const name = nameParts(aggregate.funcname)
    .join('.')
    .replace(/^pg_catalog\./, '');
  const filter = aggregate.agg_filter ? readCondition(aggregate.agg_filter, columnOf) : ALWAYS;
  const measure = { call, part: part ?? 'count', filter } as const;
  const present = (column: TypedColumn): Condition => ({
    kind: 'and',
    parts: [filter, { kind: 'not', part: { kind: 'isNull', column } }],
  });

  if (/^percentile_(cont|disc)$/.test(name) && aggregate.agg_within_group) {
    const quantile = readQuantile(aggregate, columnOf)!;
    return { ...measure, quantile, filter: present(quantile.column) };
  }
  const [counted, ...others] = aggregate.args ?? [];
  const column = columnOf(counted);
  if (name === 'count' && !aggregate.agg_distinct && !aggregate.over && others.length === 0) {
    if (column) return { ...measure, filter: present(column) };
    if (aggregate.agg_star || (counted && 'A_Const' in counted && !counted.A_Const.isnull)) return measure;
  }
  throw unsupported(`a private release cannot answer this use of ${name}`, AGGREGATES, aggregate.location);
}

function readAncestor({ args = [], location }: FuncCall, columnOf: ColumnFinder): Key {
  const column = columnOf(args[0]);
  const depth = integerOf(args[1]) ?? -1;
  if (column && depth >= 0 && args.length === 2) return { column, depth };
  throw unsupported('pacsql.ancestor takes a column and a whole number', 'Write pacsql.ancestor(url, 1).', location);
}

/** What GROUP BY means by each of its items. */
function groupExpressions({ groupClause = [], targetList = [] }: SelectStmt, columnOf: ColumnFinder): Node[] {
  const targets = targetList.flatMap((target): ResTarget[] => ('ResTarget' in target ? [target.ResTarget] : []));
  return groupClause.flatMap((item) => {
    if ('GroupingSet' in item) {
      throw unsupported(
        'a private release does not answer ROLLUP, CUBE or GROUPING SETS',
        'Use UNION ALL, with one GROUP BY in each part.',
        locationOf(item),
      );
    }
    if ('RowExpr' in item) return item.RowExpr.args ?? [];
    const position = integerOf(item);
    if (position !== undefined) return targets[position - 1]?.val ?? [];
    const alias = 'ColumnRef' in item && !columnOf(item) ? nameParts(item.ColumnRef.fields).join('.') : undefined;
    const nameOf = ({ name, val }: ResTarget): string | undefined =>
      name ?? (val && 'FuncCall' in val ? nameParts(val.FuncCall.funcname).at(-1) : undefined);
    return (alias !== undefined && targets.find((target) => nameOf(target) === alias)?.val) || item;
  });
}

export function readQuestion(select: SelectStmt, reference: RangeVar, relation: Relation, catalog: Catalog): Question {
  const columns = relation.columns.map(({ name }) => typedColumn(relation, name, catalog));
  const columnOf = columnFinder(reference, relation, columns);
  const knownColumnOf: ColumnFinder = (node) => {
    const column = columnOf(node);
    if (column || !node || !('ColumnRef' in node)) return column;
    const hint = `A release has only the columns of its trees: ${columns.map(({ name }) => name).join(', ')}.`;
    throw noSuchColumn(nameParts(node.ColumnRef.fields).join('.'), relation.name, hint, locationOf(node));
  };
  const isMeasure = (call: FuncCall): boolean =>
    isPacsqlCall(call, 'low') ||
    isPacsqlCall(call, 'high') ||
    (!call.over && !!catalog.functionsByName.get(nameParts(call.funcname).at(-1)!)?.some(({ kind }) => kind === 'a'));

  const keys: Key[] = [];
  const known = (key: Key): Key | undefined =>
    keys.find(({ column, depth }) => column === key.column && depth === key.depth);
  const measures: Measure[] = [];
  const ancestorCalls: FuncCall[] = [];
  const schemaQualified: ColumnRef[] = [];
  const { whereClause, fromClause, withClause, ...outputs } = select;
  forEachNode({ SelectStmt: outputs }, ({ kind, node }) => {
    if (kind === 'SelectStmt') return !node.fromClause;
    if (kind === 'JsonAggConstructor')
      throw unsupported('a private release cannot answer this aggregate', AGGREGATES, node.location);
    if (
      kind === 'ColumnRef' &&
      node.fields!.length > 2 &&
      !reference.alias &&
      nameParts(node.fields).at(-2) === relation.name
    )
      schemaQualified.push(node);
    if (kind !== 'FuncCall') return true;
    if (isPacsqlCall(node, 'ancestor')) ancestorCalls.push(node);
    else if (isMeasure(node)) measures.push(readMeasure(node, knownColumnOf));
    else return true;
    return false;
  });

  const aggregated = measures.length > 0 || !!select.groupClause || !!select.havingClause;
  const distinct = !aggregated && select.distinctClause?.length === 1 && !locationOf(select.distinctClause[0]!);
  const grouped = distinct
    ? select.targetList!.flatMap((target) => ('ResTarget' in target ? (target.ResTarget.val ?? []) : []))
    : groupExpressions(select, columnOf);
  let regrouped = false;
  for (const expression of grouped) {
    forEachNode(expression, ({ kind, node }, depth) => {
      const column = kind === 'ColumnRef' ? knownColumnOf({ ColumnRef: node }) : undefined;
      const key =
        kind === 'FuncCall' && isPacsqlCall(node, 'ancestor')
          ? readAncestor(node, knownColumnOf)
          : column && { column };
      if (!key) return true;
      if (!known(key)) keys.push(key);
      regrouped ||= depth > 1;
      return false;
    });
  }
  const beyondSums = measures.find(({ part, quantile }) => part !== 'count' || quantile);
  if (regrouped && beyondSums) {
    throw unsupported(
      'bounds and percentiles need GROUP BY on plain columns',
      'For other groups, write one FILTER (WHERE ...) for each.',
      beyondSums.call.location,
    );
  }
  const ancestors = new Map(
    ancestorCalls.map((call) => {
      const key = known(readAncestor(call, knownColumnOf));
      if (key) return [call, key];
      throw new Refusal('pacsql.ancestor must appear in the GROUP BY clause', {
        sqlstate: SqlState.groupingError,
        location: call.location,
      });
    }),
  );

  const wantsRows = !aggregated && !distinct;
  const noRows = integerOf(select.limitCount) === 0;
  if (wantsRows && !noRows && (!whereClause || readsColumns(whereClause)))
    throw rowsRefusal(relation, reference.location);
  const where: Condition =
    wantsRows && noRows ? { kind: 'or', parts: [] } : whereClause ? readCondition(whereClause, knownColumnOf) : ALWAYS;
  return {
    reference,
    relation,
    columns,
    columnOf,
    select,
    where,
    keys,
    regrouped,
    measures,
    ancestors,
    schemaQualified,
    wantsRows,
  };
}
