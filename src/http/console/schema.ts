import { TokenCursor } from '../../ddl/tokens.js';
import type { Turn } from '../connection.js';
import type { SchemaColumn, SchemaTable, TextRecord, Value } from '../model.js';
import { recordsOf } from './table.js';

interface RelationRow extends Pick<SchemaTable, 'id' | 'sql' | 'schema' | 'name'> {
  readonly view: boolean;
  readonly readable: boolean;
  readonly columns: readonly Omit<SchemaColumn, 'role'>[];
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
export async function readSchema(turn: Turn): Promise<SchemaTable[]> {
  const policies = new Map(recordsOf(await turn.queryText('SHOW PRIVACY')).map((row) => [row.table_name, row]));
  const { rows } = await turn.query<RelationRow>(RELATIONS);
  return rows.filter((row) => row.readable || policies.has(row.id)).map((row) => describe(row, policies.get(row.id)));
}

function describe({ view, readable: _, ...relation }: RelationRow, policy: TextRecord = {}): SchemaTable {
  const roles = new Map<string, SchemaColumn['role']>([
    ...namesIn(policy.protected).map((name) => [name, 'protected'] as const),
    ...namesIn(policy.link_columns).map((name) => [name, 'link'] as const),
    ...namesIn(policy.privacy_key).map((name) => [name, 'key'] as const),
  ]);
  return {
    ...relation,
    status: (policy.status as SchemaTable['status'] | undefined) ?? (view ? 'view' : 'public'),
    columns: relation.columns.map((column) => ({ ...column, role: roles.get(column.name) ?? 'open' })),
    unit: policy.unit ?? undefined,
    link: policy.link_table
      ? { table: policy.link_table, columns: policy.link_columns ?? '', references: policy.link_references ?? '' }
      : undefined,
    note: policy.note ?? undefined,
  };
}

function namesIn(list: Value | undefined): string[] {
  if (!list) return [];
  const cursor = new TokenCursor(`(${list})`);
  return cursor.list(() => cursor.name());
}
