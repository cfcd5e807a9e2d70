import type { Column } from '../plan/nodes.js';
import type { Value, Values } from './value.js';

/** A SELECT under construction. Operators add clauses to it for as long as SQL's order of evaluation allows. */
export interface Block {
  readonly from?: string;
  readonly where: readonly string[];
  readonly values: Values;
  readonly distinct?: string;
  /** GROUP BY, or ORDER BY and LIMIT. */
  readonly tail?: string;
  readonly isJoin?: boolean;
  /** Some value is an expression, which an outer join would not blank. */
  readonly computes?: boolean;
  /** Any further operator must go in an enclosing SELECT. */
  readonly closed?: boolean;
}

export interface Item {
  readonly sql: string;
  readonly name: string;
}

export function render({ distinct, from, where, tail }: Block, items: readonly Item[]): string {
  const clauses = [
    'SELECT',
    distinct,
    items.map(({ sql, name }) => `${sql} AS ${name}`).join(', '),
    from && `FROM ${from}`,
    where.length > 0 && `WHERE ${where.join(' AND ')}`,
    tail,
  ];
  return clauses.filter(Boolean).join(' ');
}

/** Never empty, which DISTINCT ON would not allow. */
export const numbered = (values: readonly Value[]): Item[] =>
  (values.length > 0 ? values : [{ sql: 'true' }]).map(({ sql }, index) => ({ sql, name: `c${index + 1}` }));

/** A block that reads a FROM item whose columns are c1, c2 and so on. */
export function overItem(item: string, alias: string, columns: readonly (readonly [Column, Value])[]): Block {
  const values = new Map(
    columns.map(([column, value], index) => [column, { ...value, sql: `${alias}.c${index + 1}` }]),
  );
  return { from: `${item} ${alias}`, where: [], values };
}

export function valueOf(column: Column, values: Values): Value {
  const value = values.get(column);
  if (!value) throw new Error(`column ${column.name} is out of scope`);
  return value;
}
