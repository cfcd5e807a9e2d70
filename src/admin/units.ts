import type pg from 'pg';
import type { Catalog, Relation } from '../catalog/model.js';
import { nameList } from '../catalog/names.js';
import { TokenCursor } from '../sql/cursor.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { clausesOf, userTables } from './guesses.js';

export interface Unit {
  readonly table: Relation;
  readonly key: readonly string[];
}

const MOST_CHOICES = 30;

/** Reads `table`, `schema.table` or `table(key, ...)`, and checks that the key can identify a unit. */
export async function resolveUnit(client: pg.ClientBase, text: string, catalog: Catalog): Promise<Unit> {
  const cursor = new TokenCursor(text);
  cursor.usage = 'Give a unit as table, schema.table or table(key column).';
  const { schema, name } = cursor.qualifiedName();
  const named = cursor.at('(') ? cursor.list(() => cursor.name()) : undefined;
  cursor.expectEnd();

  const table = findTable(schema, name, catalog);
  const key = named ?? usualKey(table, catalog);
  const columns = table.columns.map((column) => column.name);
  const missing = key.find((column) => !columns.includes(column));
  if (missing !== undefined) {
    throw new Refusal(`column "${missing}" of ${table.display} does not exist`, {
      sqlstate: SqlState.undefinedColumn,
      hint: `Choose among ${nameList(columns.slice(0, MOST_CHOICES))}.`,
    });
  }
  const { rows } = await client.query<{ code: string; message: string; hint: string }>(
    'SELECT * FROM pacsql.key_faults($1, $2)',
    [table.oid, key],
  );
  if (rows[0]) throw new Refusal(rows[0].message, { sqlstate: rows[0].code, hint: rows[0].hint });
  return { table, key };
}

function findTable(schema: string | undefined, name: string, catalog: Catalog): Relation {
  const inSchema = (relation: Relation): boolean => schema === undefined || relation.schema === schema;
  const tables = userTables(catalog);
  // A shell strips the quotes from "User", so any letter case will do if the exact name finds nothing.
  const exact = tables.filter((it) => inSchema(it) && it.name === name);
  const matches = exact.length > 0 ? exact : tables.filter((it) => inSchema(it) && it.name.toLowerCase() === name);
  if (matches[0] && matches.length === 1) return matches[0];

  const other = catalog.relationsByName.get(name)?.find(inSchema);
  let message = `table "${schema === undefined ? '' : `${schema}.`}${name}" does not exist`;
  if (matches.length > 1) message = `table name "${name}" is ambiguous`;
  else if (other) message = `${other.display} cannot be a unit, since it is ${whatItIs(other)}`;
  const choices = (matches.length > 1 ? matches : tables).slice(0, MOST_CHOICES).map(({ display }) => display);
  throw new Refusal(message, {
    sqlstate: SqlState.undefinedTable,
    hint: choices.length > 0 ? `Choose among ${choices.join(', ')}.` : 'This database has no tables.',
  });
}

function whatItIs({ kind, parents }: Relation): string {
  if (kind === 'view' || kind === 'materialized') return 'a view';
  return parents.length > 0 ? 'a part of another table' : 'not one of your tables';
}

function usualKey(table: Relation, catalog: Catalog): readonly string[] {
  const declared = clausesOf(table, catalog).find(({ kind }) => kind === 'key');
  const key = declared?.columns ?? table.uniqueKeys[0];
  if (key) return key;
  throw new Refusal(`${table.display} has no primary or unique key`, {
    sqlstate: SqlState.undefinedColumn,
    hint: `Name the column that identifies a unit, as in --unit '${table.display}(user_id)'.`,
  });
}
