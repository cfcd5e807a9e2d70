import type { Catalog, Clause, Declaration, Relation } from '../catalog/model.js';
import { nameList } from '../catalog/names.js';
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
] as const;

export type PolicyRow = Readonly<Partial<Record<(typeof COLUMNS)[number], string>>>;

/** One row for each table that is private, refused or marked public. Partitions and children follow their parent. */
function describePolicy(catalog: Catalog): PolicyRow[] {
  const declarations = new Map(catalog.declarations.map((declaration) => [declaration.relation, declaration]));
  return [...catalog.relations.values()]
    .filter(({ kind, schema }) => kind !== 'sequence' && schema !== 'pacsql')
    .sort((a, b) => (a.display < b.display ? -1 : 1))
    .flatMap((relation) => describeTable(relation, declarations.get(relation.oid), catalog) ?? []);
}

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
    on_null: path && (path.nullsOwnUnit ? 'own unit' : 'one unit'),
    protected: nameList(new Set(clauses('protected').flatMap((it) => it.covered))),
  };
  if (exposure.kind === 'refused')
    return { ...declared, status: 'refused', note: `${exposure.reason} ${exposure.hint}` };
  const unit = catalog.relations.get(exposure.policy.unitTable)?.display;
  return { ...declared, status: path ? 'linked' : 'unit', unit, note: others.join(' ') };
}

/** A query that yields `describePolicy`'s rows and reads no table. */
export function showPolicySql(catalog: Catalog): string {
  const rows = describePolicy(catalog);
  const arrays = COLUMNS.map((column) => {
    const cells = rows.map((row) => (row[column] ? quoteLiteral(row[column]) : 'NULL'));
    return `pg_catalog.unnest(ARRAY[${cells.join(', ')}]::pg_catalog.text[]) AS ${column}`;
  });
  return `SELECT ${arrays.join(', ')}`;
}
