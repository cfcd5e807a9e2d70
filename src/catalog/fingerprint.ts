import type pg from 'pg';

/** Objects below this oid come with the server. */
export const FIRST_USER_OID = 16384;

export interface Fingerprint {
  /** Changes when the server restarts, as it must to be upgraded. */
  readonly server: string;
  /** Names the set of committed transactions. While it stays the same, nothing at all has changed. */
  readonly moment: string;
  readonly digest: string;
}

/** Any write gives a row a new place and a new xmin. */
const VERSION = 'ctid, xmin';
const user = (column: string): string => `${column} >= ${FIRST_USER_OID}`;
const lastingRelation = (column: string): string => `${user(column)} AND ${column} NOT IN (TABLE temp_relation)`;
const lastingObject = (schema: string): string => `${user('oid')} AND ${schema} NOT IN (TABLE temp_schema)`;

/** ANALYZE writes its estimate in place, so that is watched apart, to within a factor of two. */
const SIZE_CLASS = `CASE WHEN relkind <> 'i' AND relnamespace <> 'pacsql'::regnamespace
  THEN floor(ln(reltuples::float8 + 2) / ln(2::float8)) END`;

const WATCHED: readonly (readonly [source: string, filter?: string, columns?: string])[] = [
  ['pg_class', `${user('oid')} AND relpersistence <> 't' AND relkind <> 't'`, `${VERSION}, ${SIZE_CLASS}`],
  ['pg_attribute', `${lastingRelation('attrelid')} AND attnum > 0`],
  ['pg_attrdef', lastingRelation('adrelid')],
  ['pg_policy', lastingRelation('polrelid')],
  ['pg_default_acl'],
  ['pg_index', lastingRelation('indrelid')],
  ['pg_inherits', lastingRelation('inhrelid')],
  ['pg_rewrite', lastingRelation('ev_class')],
  ['pg_constraint', lastingObject('connamespace')],
  ['pg_type', lastingObject('typnamespace')],
  ['pg_proc', lastingObject('pronamespace')],
  ['pg_operator', lastingObject('oprnamespace')],
  ['pg_collation', lastingObject('collnamespace')],
  ['pg_cast', user('oid')],
  ['pg_extension'],
  ['pg_namespace', "nspname !~ '^pg_'"],
  ['pg_database', 'datname = current_database()', 'datdba'],
  ['pg_roles', 'true', 'oid, rolname, rolsuper, rolcanlogin, rolcreaterole, rolreplication, rolinherit, rolbypassrls'],
  ['pg_auth_members'],
  ...[
    'format',
    'declaration',
    'known_name',
    'descendant',
    'clause',
    'clause_column',
    'role_setting',
    'stand_in',
    'aggregate_grant',
  ].map((table) => [`pacsql.${table}`] as const),
];

const DIGESTS = WATCHED.map(
  ([source, filter = 'true', columns = VERSION]) =>
    `(SELECT bit_xor(hash_record_extended(ROW(${columns}), 0)) FROM ${source} WHERE ${filter})`,
);

const SERVER = 'extract(epoch FROM pg_postmaster_start_time())::text';
const MOMENT = `concat(${SERVER}, ' ', pg_current_snapshot())`;

const FINGERPRINT = `
  WITH temp_schema AS (SELECT oid FROM pg_namespace WHERE starts_with(nspname, 'pg_temp_')),
    temp_relation AS (SELECT oid FROM pg_class WHERE ${user('oid')} AND relpersistence = 't')
  SELECT ${SERVER} AS server, ${MOMENT} AS moment, ARRAY[${DIGESTS.join(',\n')}]::text AS digest`;

/** Needs `search_path = pg_catalog`. */
export async function readFingerprint(client: pg.ClientBase): Promise<Fingerprint> {
  const { rows } = await client.query<Fingerprint>({ name: 'pacsql_fingerprint', text: FINGERPRINT });
  return rows[0] as Fingerprint;
}

/** Costs the same however large the catalog is. */
export async function readMoment(client: pg.ClientBase): Promise<string | undefined> {
  const { rows } = await client.query<{ moment: string }>({
    name: 'pacsql_moment',
    text: `SELECT ${MOMENT} AS moment`,
  });
  return rows[0]?.moment;
}
