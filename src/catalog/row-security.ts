import type pg from 'pg';
import { quoteLiteral } from '../sql/quote.js';
import type { Oid } from '../sql/values.js';
import { nameList, serviceLoginName } from './names.js';
import { readObjects } from './rows.js';

/** A table of which row-level security may hide rows from the service login. */
export interface HiddenRows {
  readonly relation: Oid;
  /** Unless a policy shows that login every row already: a free name for one. */
  readonly missingPolicy?: string;
  /** Restrictive policies that bind it. */
  readonly restrictions: readonly string[];
}

/**
 * Only the constant `true` is known to show every row. The planner folds it and the other permissive policies into
 * `true`, so none of those is run on a private row. A proxy judges by its own login, and the DBA by the one from init.
 */
const hiddenRows = (login: string): string => `
  WITH service AS (
    SELECT oid, rolbypassrls FROM pg_roles WHERE rolname = CASE
      WHEN NOT pg_has_role('pacsql_admin', 'MEMBER') THEN current_user
      WHEN to_regrole(${login}) IS NOT NULL THEN ${login} ELSE 'pacsql_service' END
  ), binding AS (
    SELECT polrelid, polname, polpermissive,
      CASE WHEN polqual::text ^@ '{CONST ' THEN pg_get_expr(polqual, 0) = 'true' ELSE false END AS shows_all
    FROM pg_policy, service WHERE polcmd IN ('r', '*') AND polqual IS NOT NULL
      AND EXISTS (SELECT FROM unnest(polroles) r WHERE r = 0 OR pg_has_role(service.oid, r, 'USAGE'))
  )
  SELECT c.oid::int8 AS relation,
    CASE WHEN bool_or(polpermissive AND shows_all) IS NOT TRUE THEN (
      SELECT name FROM generate_series(1, 100) n, concat('pacsql_measure', nullif(n, 1)) name
      WHERE NOT EXISTS (SELECT FROM pg_policy p WHERE p.polrelid = c.oid AND p.polname = name) LIMIT 1) END AS "missingPolicy",
    coalesce(array_agg(polname ORDER BY polname) FILTER (WHERE NOT polpermissive AND NOT shows_all), '{}') AS restrictions
  FROM pg_class c LEFT JOIN binding ON polrelid = c.oid
  WHERE relrowsecurity AND NOT EXISTS (SELECT FROM service WHERE rolbypassrls)
  GROUP BY c.oid HAVING bool_or(polpermissive AND shows_all) IS NOT TRUE OR bool_or(NOT polpermissive AND NOT shows_all)`;

export async function readHiddenRows(client: pg.ClientBase): Promise<HiddenRows[]> {
  const { rows } = await client.query<{ name: string }>('SELECT current_database() AS name');
  return readObjects(client, hiddenRows(quoteLiteral(serviceLoginName(rows[0]?.name ?? ''))));
}

export function measurePolicy(name: string, table: string): string {
  return `CREATE POLICY ${name} ON ${table} FOR SELECT TO pacsql_service USING (true)`;
}

export function restrictionAdvice(restrictions: readonly string[], table: string): string {
  return (
    `Restrictive policies bind that login (${nameList(restrictions)}). ` +
    `Name the roles that each is meant for, with ALTER POLICY name ON ${table} TO roles.`
  );
}
