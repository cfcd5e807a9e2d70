import type { Catalog, Clause, Declaration, Relation } from '../catalog/model.js';
import { displayName, granteeName, nameList } from '../catalog/names.js';
import { requirementSql } from '../catalog/rights.js';
import { quoteLiteral } from '../sql/quote.js';

const COLUMNS = [
  'table_name',
  'status',
  'unit',
  'privacy_key',
  'link_columns',
  'link_table',
  'link_references',
  'protected',
  'note',
  'on_null',
  'granted',
] as const;

export type PolicyRow = Readonly<Partial<Record<(typeof COLUMNS)[number], string>>>;

function describeTable(table: Relation, declaration: Declaration | undefined, catalog: Catalog): PolicyRow | undefined {
  const { exposure, display: table_name } = table;
  if (exposure.kind === 'public') return declaration && { table_name, status: 'public' };
  if (exposure.kind !== 'refused' && (exposure.kind !== 'private' || !declaration)) return undefined;

  const clauses = (kind: Clause['kind']): Clause[] => declaration?.clauses.filter((it) => it.kind === kind) ?? [];
  const parentName = (link: Clause): string | undefined =>
    catalog.declarations.find(({ id }) => id === link.parent)?.lastName;
  const links = clauses('link');
  const path =
    exposure.kind === 'private' && exposure.policy.owner.kind === 'key'
      ? undefined
      : (links.find((it) => it.isPath) ?? links[0]);
  const others = links
    .filter((link) => link !== path)
    .map((link) => `Also links (${nameList(link.columns)}) to ${parentName(link)}, whose units it does not protect.`);
  const declared = {
    table_name,
    privacy_key: nameList(clauses('key').flatMap((key) => key.columns)),
    link_columns: path && nameList(path.columns),
    link_table: path && parentName(path),
    link_references: path && nameList(path.references ?? []),
    granted: catalog.rights.grants
      .filter((grant) => grant.declaration === declaration?.id && grant.holder !== undefined)
      .map(({ role, columns }) => granteeName(role) + (columns ? ` (${nameList(columns)})` : ''))
      .join(', '),
    on_null: path && (path.nullsOwnUnit ? 'own unit' : 'one unit'),
    protected: nameList(new Set(clauses('protected').flatMap((it) => it.covered))),
  };
  if (exposure.kind === 'refused')
    return { ...declared, status: 'refused', note: `${exposure.reason} ${exposure.hint}` };
  const unit = catalog.relations.get(exposure.policy.unitTable)?.display;
  return { ...declared, status: path ? 'linked' : 'unit', unit, note: others.join(' ') };
}

const IS_ADMIN = "pg_catalog.pg_has_role('pacsql_admin', 'MEMBER')";

/** SQL for the columns that the current role may use, or NULL if it may use them all. */
function usableColumns(table: Relation, { rights }: Catalog): string {
  const [whole, any] = [requirementSql(rights.toUse(table, 'whole')), requirementSql(rights.toUse(table, 'any'))];
  if (whole === any) return 'NULL';
  const names = table.columns.map(({ name }) => {
    return `CASE WHEN ${requirementSql(rights.toUse(table, { column: name }))} THEN ${quoteLiteral(displayName(name))} END`;
  });
  return `CASE WHEN NOT (${IS_ADMIN} OR ${whole}) THEN pg_catalog.array_to_string(ARRAY[${names.join(', ')}], ', ') END`;
}

/**
 * A query that reads no table, and yields one row for each table that is private, refused or marked public, among
 * those that the current role has a right to. Partitions and children follow their parent.
 */
export function showPolicySql(catalog: Catalog): string {
  const declarations = new Map(catalog.declarations.map((declaration) => [declaration.relation, declaration]));
  const rows = [...catalog.relations.values()]
    .filter(({ kind, schema }) => kind !== 'sequence' && schema !== 'pacsql')
    .sort((a, b) => (a.display < b.display ? -1 : 1))
    .flatMap((table) => {
      const row = describeTable(table, declarations.get(table.oid), catalog);
      return row ? [{ ...row, table }] : [];
    });
  const column = (name: string, type: string, cell: (row: (typeof rows)[number]) => string): string =>
    `pg_catalog.unnest(ARRAY[${rows.map(cell).join(', ')}]::pg_catalog.${type}[]) AS ${name}`;
  const arrays = [
    ...COLUMNS.map((name) => column(name, 'text', (row) => (row[name] ? quoteLiteral(row[name]) : 'NULL'))),
    column('limited_to', 'text', ({ table }) => usableColumns(table, catalog)),
    column('shown', 'bool', ({ table }) => requirementSql(catalog.rights.toUse(table, 'any'))),
  ];
  return `SELECT ${COLUMNS.join(', ')}, limited_to FROM (SELECT ${arrays.join(', ')}) policy WHERE shown OR ${IS_ADMIN}`;
}
