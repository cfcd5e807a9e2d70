import type pg from 'pg';
import { Pacer } from '../wire/pacer.js';
import { MOMENT, SERVER } from './moment.js';

/** Objects below this oid come with the server. */
export const FIRST_USER_OID = 16384;

/** Hashes of the catalog's rows, which change whenever a row that the proxy reads does. */
export interface Fingerprint {
  readonly server: string;
  readonly moment: string;
  /** Covers what any statement may depend on without naming it: roles, schemas, casts and the policy. */
  readonly shared: string;
  /** Each covers the relations, types and functions of one name, in every schema. */
  readonly named: ReadonlyMap<string, string>;
}

/** Any write gives a row a new place and a new xmin. */
const VERSION = 'x.ctid, x.xmin';
const USER = `x.oid >= ${FIRST_USER_OID}`;
const lasting = (schema: string): string => `${USER} AND ${schema} NOT IN (TABLE temp_schema)`;
const hash = (columns: string, seed: number): string => `hash_record_extended(ROW(${columns}), ${seed})`;

const POLICY_TABLES = `format declaration known_name clause clause_column role_setting stand_in aggregate_grant`;

const SHARED: readonly (readonly [source: string, filter?: string, columns?: string])[] = [
  ['pg_operator', lasting('oprnamespace')],
  ['pg_collation', lasting('collnamespace')],
  ['pg_cast', USER],
  [
    'pg_proc',
    `${lasting('pronamespace')} AND x.oid = ANY (ARRAY(
      SELECT oprcode::oid FROM pg_operator x WHERE ${USER} UNION ALL SELECT castfunc FROM pg_cast x WHERE ${USER}))`,
  ],
  // A grant on a declared table bars an analyst from the proxy.
  ['pg_class', 'oid = ANY (ARRAY(SELECT relation::oid FROM pacsql.declaration))', 'oid, relowner, relacl::text'],
  ['pg_extension'],
  ['pg_foreign_server'],
  ['pg_default_acl'],
  ['pg_namespace', "NOT starts_with(nspname, 'pg_')"],
  ['pg_database', 'datname = current_database()', 'datdba'],
  ['pg_roles', 'true', 'oid, rolname, rolsuper, rolcanlogin, rolcreaterole, rolreplication, rolinherit, rolbypassrls'],
  ['pg_auth_members'],
  ...POLICY_TABLES.split(/\s+/).map((table) => [`pacsql.${table}`] as const),
];

/** Not the row's version, which TRUNCATE, VACUUM FULL and REFRESH change as well. */
const RELATION = `x.oid, relname, relnamespace, relkind, relowner, relacl::text, relpersistence, reloptions,
  relrowsecurity, relforcerowsecurity`;

/** The rows that belong to a relation or a type `o`. */
const PARTS: readonly (readonly [owner: 'relation' | 'type', rows: string])[] = [
  ['relation', 'pg_attribute x WHERE attrelid = o.oid AND attnum > 0'],
  ['relation', 'pg_attrdef x WHERE adrelid = o.oid'],
  ['relation', 'pg_index x WHERE indrelid = o.oid'],
  ['relation', 'pg_constraint x WHERE conrelid = o.oid'],
  ['relation', 'pg_rewrite x WHERE ev_class = o.oid'],
  ['relation', 'pg_foreign_table x WHERE ftrelid = o.oid'],
  ['relation', 'pg_policy x WHERE polrelid = o.oid'],
  ['relation', 'pg_inherits x WHERE inhrelid = o.oid'],
  [
    'relation',
    "pg_inherits x WHERE inhparent = o.oid AND (SELECT relpersistence FROM pg_class WHERE oid = inhrelid) <> 't'",
  ],
  ['relation', 'pacsql.descendant x WHERE x.relation = o.oid::regclass'],
  ['relation', 'pacsql.once_private x WHERE x.relation = o.oid::regclass AND is_public'],
  ['type', 'pg_constraint x WHERE contypid = o.oid'],
  ['type', 'pg_enum x WHERE enumtypid = o.oid'],
];

// Probes, since a join would read all of a catalog in which most rows have one value, as pg_inherits often does.
const PART_HASHES = PARTS.map(
  ([owner, rows], index) => `SELECT name, (SELECT bit_xor(${hash(VERSION, 3 + index)}) FROM ${rows}) FROM ${owner} o`,
);

const SHARED_HASHES = SHARED.map(
  ([source, filter = 'true', columns = VERSION]) =>
    `(SELECT bit_xor(${hash(columns, 0)}) FROM ${source} x WHERE ${filter})`,
);

/** `chosen` completes a condition on a name. `named` turns the rows (name, hash) of `part` into JSON lists. */
const fingerprintSql = (chosen: string, named: string): string => `
  WITH temp_schema AS (SELECT oid FROM pg_namespace WHERE starts_with(nspname, 'pg_temp_')),
    relation AS (
      SELECT oid, relname AS name, ${hash(RELATION, 0)} AS hash FROM pg_class x
      WHERE relname ${chosen} AND ${USER} AND relpersistence <> 't' AND relkind NOT IN ('i', 'I', 't')),
    type AS (
      SELECT oid, typname AS name, ${hash(VERSION, 1)} AS hash FROM pg_type x
      WHERE typname ${chosen} AND ${lasting('typnamespace')}),
    part AS (
      SELECT name, hash FROM relation UNION ALL SELECT name, hash FROM type
      UNION ALL SELECT proname, ${hash(VERSION, 2)} FROM pg_proc x WHERE proname ${chosen} AND ${lasting('pronamespace')}
      UNION ALL ${PART_HASHES.join('\nUNION ALL ')})
  SELECT ${SERVER} AS server, ${MOMENT} AS moment, ARRAY[${SHARED_HASHES.join(',\n')}]::text AS shared, named
  FROM (${named}) lists (named)`;

const BY_NAME = `SELECT json_agg(ARRAY[name::text, hash::text])
  FROM (SELECT name, bit_xor(hash) AS hash FROM part GROUP BY name) each_name`;

const QUERIES = {
  some: fingerprintSql('= ANY ($1::name[])', BY_NAME),
  // In pieces, each of which is quick to parse. The schema pacsql sees to it that there is one.
  every: fingerprintSql('IS NOT NULL', `${BY_NAME} GROUP BY hashname(name) & 63`),
  merged: fingerprintSql(
    'IS NOT NULL',
    "SELECT json_build_array(ARRAY['', coalesce(bit_xor(hash), 0)::text]) FROM part",
  ),
};

async function read(client: pg.ClientBase, query: keyof typeof QUERIES, values: unknown[] = []): Promise<Fingerprint> {
  type Row = Omit<Fingerprint, 'named'> & { named: [string, string][] | null };
  // Those over the whole catalog are planned anew, for its present size.
  const name = query === 'some' ? 'pacsql_fingerprint' : undefined;
  const { rows } = await client.query<Row>({ name, text: QUERIES[query], values });
  const named = new Map<string, string>();
  await new Pacer().each(rows, (row) => row.named?.forEach(([key, part]) => named.set(key, part)));
  return { ...rows[0]!, named };
}

/** For the given names, at a cost that grows with their objects alone, or for all. Needs `search_path = pg_catalog`. */
export function readFingerprint(client: pg.ClientBase, names?: readonly string[]): Promise<Fingerprint> {
  return names ? read(client, 'some', [names]) : read(client, 'every');
}

/** The same as `merge` of the whole fingerprint, without a row for each name. */
export function readMerged(client: pg.ClientBase): Promise<Fingerprint> {
  return read(client, 'merged');
}

/** Puts all names under the empty one, which no object has. */
export async function merge(fingerprint: Fingerprint): Promise<Fingerprint> {
  let merged = 0n;
  await new Pacer().each(fingerprint.named.values(), (part) => (merged ^= BigInt(part)));
  return { ...fingerprint, named: new Map([['', String(merged)]]) };
}

export function agree(one: Fingerprint, other: Fingerprint, names: readonly string[] = ['']): boolean {
  const sameNamed = (name: string): boolean => one.named.get(name) === other.named.get(name);
  return one.server === other.server && one.shared === other.shared && names.every(sameNamed);
}
