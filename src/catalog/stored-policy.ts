import type pg from 'pg';
import type { Oid } from '../sql/values.js';
import type { AggregateGrant, Declaration, RoleSetting } from './model.js';
import { readHiddenRows, type HiddenRows } from './row-security.js';
import { readObjects } from './rows.js';

export interface StoredPolicy {
  readonly declarations: readonly Declaration[];
  /** Relations that bear a name some private table has had. */
  readonly namesakes: readonly { readonly relation: Oid }[];
  /** Tables that are, or once were, below a declared table. */
  readonly descendants: readonly { readonly relation: Oid }[];
  /** Relations that hold, or once held, private rows or statistics of them. */
  readonly oncePrivate: readonly { readonly relation: Oid; readonly isPublic: boolean }[];
  readonly standIns: readonly { readonly relation: Oid }[];
  readonly roleSettings: readonly RoleSetting[];
  readonly grants: readonly AggregateGrant[];
  /** Tables of which row-level security may hide rows from the service login. */
  readonly hiddenRows: readonly HiddenRows[];
}

const DECLARATIONS = `
  SELECT d.id, b.relation::int8, coalesce(b.relation::regclass::text, d.last_name) AS "lastName",
    d.is_unit AS "isUnit", d.is_public AS "isPublic", coalesce(c.clauses, '[]') AS clauses
  FROM pacsql.declaration d
  LEFT JOIN pacsql.bindings() b ON b.declaration = d.id
  LEFT JOIN (
    SELECT declaration, json_agg(json_build_object('kind', kind, 'columns', columns, 'covered', covered,
      'isPath', is_path, 'parent', parent, 'references', refs, 'nullsOwnUnit', nullif(nulls_own_unit, false),
      'fault', CASE WHEN code IS NOT NULL THEN json_build_object('reason', message, 'hint', hint) END)
      ORDER BY id) AS clauses
    FROM pacsql.clauses() GROUP BY declaration
  ) c ON c.declaration = d.id
  ORDER BY d.id`;

// A name guards its table even if a partial restore has lost the declaration itself.
const NAMESAKES = `
  SELECT c.oid::int8 AS relation
  FROM pacsql.known_name k
  JOIN pg_namespace n ON n.nspname = k.schema_name
  JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = k.table_name
  WHERE k.declaration NOT IN (SELECT id FROM pacsql.declaration WHERE is_public)`;

const ROLE_SETTINGS = `
  SELECT coalesce(r.rolname, s.role_name) AS role, r.oid IS NOT NULL AS exists, s.setting, s.value
  FROM pacsql.role_settings() s LEFT JOIN pg_roles r ON r.oid = s.role_oid
  ORDER BY 1, 3, s.role_name = r.rolname`;

const GRANTS = `
  SELECT id AS declaration, 'pacsql_analyst' AS role, to_regrole('pacsql_analyst')::oid::int8 AS holder, NULL AS columns
  FROM pacsql.declaration WHERE for_analysts AND NOT is_public
  UNION ALL
  SELECT declaration, role_name, CASE WHEN column_name IS NULL OR attnum IS NOT NULL THEN role_oid::int8 END,
    nullif(array_agg(column_name ORDER BY attnum, column_name), '{NULL}')
  FROM pacsql.aggregate_grants() GROUP BY 1, 2, 3, column_name IS NULL
  ORDER BY 1, 2, 4 NULLS FIRST`;

export async function readStoredPolicy(client: pg.ClientBase): Promise<StoredPolicy> {
  return {
    declarations: await readObjects(client, DECLARATIONS),
    namesakes: await readObjects(client, NAMESAKES),
    descendants: await readObjects(client, 'SELECT relation::oid::int8 FROM pacsql.descendant'),
    oncePrivate: await readObjects(
      client,
      'SELECT relation::oid::int8, is_public AS "isPublic" FROM pacsql.once_private',
    ),
    standIns: await readObjects(client, 'SELECT relation::oid::int8 FROM pacsql.stand_in'),
    roleSettings: await readObjects(client, ROLE_SETTINGS),
    grants: await readObjects(client, GRANTS),
    hiddenRows: await readHiddenRows(client),
  };
}
