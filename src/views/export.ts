import type pg from 'pg';
import { displayName } from '../catalog/names.js';
import { quoteLiteral } from '../sql/quote.js';
import type { Recipe } from './model.js';

const VIEWS = `
  SELECT relation::text AS name, recipe, has_table_privilege('pacsql_analyst', relation, 'SELECT') AS "forAnalysts"
  FROM pacsql.private_view WHERE pacsql.is_view(relation) ORDER BY 1`;

/** Statements that build each view where it is missing, under the search path and time zone that it was written under. */
export async function exportViews(client: pg.ClientBase): Promise<string[]> {
  const { rows } = await client.query<{ name: string; recipe: Recipe; forAnalysts: boolean }>(VIEWS);
  return rows.flatMap(({ name, recipe: { schemas, locale, appendBy, epsilon, delta, maxAge, query }, forAnalysts }) => {
    const path = schemas.filter((schema) => !schema.startsWith('pg_')).map(displayName);
    const append = appendBy === undefined ? '' : ` APPEND BY ${displayName(appendBy)}`;
    const options = `epsilon = ${epsilon}, delta = ${delta}, max_age = ${quoteLiteral(maxAge)}`;
    return [
      'BEGIN;',
      `SET LOCAL search_path = ${path.join(', ') || "''"};`,
      `SET LOCAL TimeZone = ${quoteLiteral(locale.TimeZone ?? 'UTC')};`,
      `CREATE PRIVATE MATERIALIZED VIEW IF NOT EXISTS ${name}${append} WITH (${options}) AS\n${query};`,
      ...(forAnalysts ? [] : [`REVOKE SELECT ON ${name} FROM pacsql_analyst;`]),
      'COMMIT;',
    ];
  });
}
