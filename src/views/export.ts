import type pg from 'pg';
import { displayName } from '../catalog/names.js';
import { quoteLiteral } from '../sql/quote.js';
import type { Recipe } from './model.js';

const VIEWS = `
  SELECT relation::text AS name, sources::text[], recipe,
    has_table_privilege('pacsql_analyst', relation, 'SELECT') AS "forAnalysts"
  FROM pacsql.private_view WHERE pacsql.is_view(relation) ORDER BY 1`;

/** The settings that change what a date or an interval in the query means. The `lc_` ones may not exist elsewhere. */
const READ_UNDER = ['TimeZone', 'DateStyle', 'IntervalStyle', 'timezone_abbreviations'];

interface Listed {
  readonly name: string;
  readonly sources: readonly string[];
  readonly recipe: Recipe;
  readonly forAnalysts: boolean;
}

/** A view may join another, which must then be built first. */
function inOrder(views: readonly Listed[]): Listed[] {
  const [seen, ordered] = [new Set<Listed>(), new Array<Listed>()];
  const visit = (view: Listed): void => {
    if (seen.has(view)) return;
    seen.add(view);
    views.filter(({ name }) => view.sources.includes(name)).forEach(visit);
    ordered.push(view);
  };
  views.forEach(visit);
  return ordered;
}

/** Statements that build each view where it is missing, under the search path and the locale that it was written under. */
export async function exportViews(client: pg.ClientBase): Promise<string[]> {
  const { rows } = await client.query<Listed>(VIEWS);
  return inOrder(rows).flatMap(({ name, recipe, forAnalysts }) => {
    const { schemas, locale, appendBy, epsilon, delta, maxAge, query } = recipe;
    const path = schemas.filter((schema) => !schema.startsWith('pg_')).map(displayName);
    const append = appendBy === undefined ? '' : ` APPEND BY ${displayName(appendBy)}`;
    const options = `epsilon = ${epsilon}, delta = ${delta}, max_age = ${quoteLiteral(maxAge)}`;
    return [
      'BEGIN;',
      `SET LOCAL search_path = ${path.join(', ') || "''"};`,
      ...READ_UNDER.flatMap((setting) =>
        locale[setting] ? `SET LOCAL ${setting} = ${quoteLiteral(locale[setting])};` : [],
      ),
      `CREATE PRIVATE MATERIALIZED VIEW IF NOT EXISTS ${name}${append} WITH (${options}) AS\n${query};`,
      ...(forAnalysts ? [] : [`REVOKE SELECT ON ${name} FROM pacsql_analyst;`]),
      'COMMIT;',
    ];
  });
}
