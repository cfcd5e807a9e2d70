import type { SchemaColumn, SchemaTable } from '../../src/http/model.js';

export interface Starter {
  readonly title: string;
  readonly sql: string;
}

const CATEGORY_NAME = /status|priority|segment|type|kind|category|country|channel|plan/i;
const QUANTITY_NAME = /amount|total|price|revenue|cost|quantity|age$/i;

export function isPrivate({ status }: SchemaTable): boolean {
  return status === 'unit' || status === 'linked';
}

/** Queries worth trying on a private table, guessed from its columns' names and types. */
export function startersFor(table: SchemaTable): Starter[] {
  const open = table.columns.filter(({ role }) => role === 'open');
  const find = (type: RegExp, name = /./): SchemaColumn | undefined =>
    open.find((column) => type.test(column.type) && name.test(column.name));
  const category = find(/^(text|character)/, CATEGORY_NAME) ?? find(/^boolean$/);
  const quantity = find(/^(numeric|double|real|integer|bigint|smallint)[^[]*$/, QUANTITY_NAME);
  const time = find(/^(date|timestamp)[^[]*$/);
  const statistics = quantity ? `count(*), avg(${quantity.sql})` : 'count(*)';
  const groupedBy = (key: string): string => `SELECT ${key}, ${statistics}\nFROM ${table.sql}\nGROUP BY 1\nORDER BY 1;`;

  const starters: Starter[] = [];
  if (category) starters.push({ title: `${table.name} by ${category.name}`, sql: groupedBy(category.sql) });
  if (time) {
    const quarter = `date_trunc('quarter', ${time.sql})::date AS quarter`;
    starters.push({ title: `${table.name} by quarter`, sql: groupedBy(quarter) });
  }
  return starters.length > 0
    ? starters
    : [{ title: `${table.name} in all`, sql: `SELECT ${statistics}\nFROM ${table.sql};` }];
}
