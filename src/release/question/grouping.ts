/** What a question groups by. */
import type { FuncCall, Node, ResTarget, SelectStmt } from '@pgsql/types';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { forEachNode, nameParts } from '../../sql/walk.js';
import type { TypedColumn } from '../column-types.js';
import { unsupported } from '../refusals.js';
import { isPacsqlCall, type ColumnFinder } from './conditions.js';
import { integerOf, locationOf } from './constants.js';

/** A column, or `pacsql.ancestor(column, depth)`. */
export interface Key {
  readonly column: TypedColumn;
  readonly depth?: number;
}

export interface Grouping {
  readonly keys: readonly Key[];
  /** Postgres groups by expressions of the keys, and so adds up several of our rows. */
  readonly regrouped: boolean;
}

const among = (keys: readonly Key[], key: Key): Key | undefined =>
  keys.find(({ column, depth }) => column === key.column && depth === key.depth);

function readAncestor({ args = [], location }: FuncCall, columnOf: ColumnFinder): Key {
  const column = columnOf(args[0]);
  const depth = integerOf(args[1]) ?? -1;
  if (column && depth >= 0 && args.length === 2) return { column, depth };
  throw unsupported('pacsql.ancestor takes a column and a whole number', 'Write pacsql.ancestor(url, 1).', location);
}

/** What GROUP BY means by each of its items. */
export function groupExpressions({ groupClause = [], targetList = [] }: SelectStmt, columnOf: ColumnFinder): Node[] {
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

export function readGrouping(expressions: readonly Node[], columnOf: ColumnFinder): Grouping {
  const keys: Key[] = [];
  let regrouped = false;
  for (const expression of expressions) {
    forEachNode(expression, ({ kind, node }, depth) => {
      const column = kind === 'ColumnRef' ? columnOf({ ColumnRef: node }) : undefined;
      const key =
        kind === 'FuncCall' && isPacsqlCall(node, 'ancestor') ? readAncestor(node, columnOf) : column && { column };
      if (!key) return true;
      if (!among(keys, key)) keys.push(key);
      regrouped ||= depth > 1;
      return false;
    });
  }
  return { keys, regrouped };
}

/** The key that a call of `pacsql.ancestor` stands for. */
export function ancestorKey(call: FuncCall, { keys }: Grouping, columnOf: ColumnFinder): Key {
  const key = among(keys, readAncestor(call, columnOf));
  if (key) return key;
  throw new Refusal('pacsql.ancestor must appear in the GROUP BY clause', {
    sqlstate: SqlState.groupingError,
    location: call.location,
  });
}
