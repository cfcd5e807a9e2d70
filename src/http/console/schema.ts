import type { Catalog } from '../../catalog/model.js';
import { TokenCursor } from '../../sql/cursor.js';
import type { Turn } from '../connection.js';
import type { SchemaColumn, SchemaTable, TextRecord, Value } from '../model.js';
import { boundQuery } from './describe.js';
import { recordsOf } from './table.js';

interface Relation extends Pick<SchemaTable, 'id' | 'sql' | 'schema' | 'name'> {
  readonly columns: readonly Omit<SchemaColumn, 'role'>[];
}

interface RelationRow extends Relation {
  readonly view: boolean;
  readonly readable: boolean;
}

const RELATIONS = `
  SELECT quote_ident(n.nspname) || '.' || quote_ident(c.relname) AS id,
         c.oid::regclass::text AS sql, n.nspname AS schema, c.relname AS name, c.relkind = 'v' AS view,
         has_any_column_privilege(c.oid, 'SELECT') AS readable,
         json_agg(json_build_object('name', a.attname, 'sql', quote_ident(a.attname),
                                    'type', format_type(a.atttypid, a.atttypmod)) ORDER BY a.attnum) AS columns
  FROM pg_catalog.pg_class c
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
  WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT c.relispartition
    AND n.nspname NOT IN ('information_schema', 'pacsql') AND n.nspname !~ '^pg_'
  GROUP BY c.oid, n.nspname, c.relname, c.relkind
  ORDER BY n.nspname, c.relname`;

/** The tables that the policy names, and the others that this user can read. */
export async function readSchema(turn: Turn, user: string, catalog: Catalog): Promise<SchemaTable[]> {
  const policies = recordsOf(await turn.queryText('SHOW PRIVACY'));
  const published = new Map<Value | undefined, SchemaTable['status']>();
  for (const { name } of recordsOf(await turn.queryText('SHOW PRIVATE RELEASES'))) published.set(name, 'release');
  for (const { name } of recordsOf(await turn.queryText('SHOW PRIVATE VIEWS'))) published.set(name, 'private view');
  const { rows } = await turn.query<RelationRow>(RELATIONS);
  return rows.flatMap(({ view, readable, ...relation }) => {
    const policy = policies.find((row) => row.table_name === relation.id);
    if (!policy && !readable) return [];
    const status = published.get(relation.id) ?? (view ? 'view' : 'public');
    const guarded = policy || view ? guardedColumns(relation, user, catalog) : [];
    return [describe(relation, policy ?? { status }, guarded)];
  });
}

/** Those that cannot be grouped on. More are than were declared, and a view's follow the columns beneath them. */
function guardedColumns({ schema, name }: Relation, user: string, catalog: Catalog): string[] {
  const select = {
    targetList: [{ ResTarget: { val: { ColumnRef: { fields: [{ A_Star: {} }] } } } }],
    fromClause: [{ RangeVar: { schemaname: schema, relname: name, inh: true } }],
  };
  const { fields = [] } = boundQuery(select, { user, catalog, schemas: ['pg_catalog'] }) ?? {};
  return fields.filter(({ column }) => column.shows !== undefined).map((field) => field.name);
}

function describe(relation: Relation, policy: TextRecord, guarded: readonly string[]): SchemaTable {
  const roles = new Map<string, SchemaColumn['role']>([
    ...[...guarded, ...namesIn(policy.protected)].map((name) => [name, 'protected'] as const),
    ...namesIn(policy.link_columns).map((name) => [name, 'link'] as const),
    ...namesIn(policy.privacy_key).map((name) => [name, 'key'] as const),
  ]);
  const usable = policy.limited_to ? namesIn(policy.limited_to) : undefined;
  return {
    ...relation,
    status: policy.status as SchemaTable['status'],
    columns: relation.columns
      .filter(({ name }) => usable?.includes(name) ?? true)
      .map((column) => ({ ...column, role: roles.get(column.name) ?? 'open' })),
    unit: policy.unit ?? undefined,
    link: policy.link_table
      ? { table: policy.link_table, columns: policy.link_columns ?? '', references: policy.link_references ?? '' }
      : undefined,
    note: policy.note ?? undefined,
    granted: policy.granted ?? undefined,
  };
}

function namesIn(list: Value | undefined): string[] {
  if (!list) return [];
  const cursor = new TokenCursor(`(${list})`);
  return cursor.list(() => cursor.name());
}
