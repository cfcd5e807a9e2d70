import { inCatalogSnapshot, readCatalog } from '../catalog/load.js';
import type { Catalog, Clause, Declaration, RoleSetting } from '../catalog/model.js';
import { displayName, granteeName, nameList } from '../catalog/names.js';
import { withConnection } from '../ddl/connect.js';
import { exportBudgets } from '../ledger/export.js';
import { quoteLiteral } from '../sql/quote.js';
import { exportViews } from '../views/export.js';
import { addLinkAction, comment, grantObject, script } from './script.js';

/** The policy as statements that psql can replay through the proxy, in an order that keeps diffs small. */
export function exportPolicy(adminUrl: string): Promise<string> {
  return withConnection(adminUrl, (client) =>
    inCatalogSnapshot(client, async () => {
      const catalog = await readCatalog(client);
      const tables = catalog.declarations.toSorted((a, b) => (a.lastName < b.lastName ? -1 : 1));
      const views = await exportViews(client);
      const sections = [
        [comment('The privacy policy. Replay it with psql, through the proxy, as an admin.'), 'BEGIN;'],
        // A link may reference a privacy key, so every key comes first.
        tables.flatMap(unitStatements),
        tables.flatMap((table) => otherStatements(table, catalog)),
        tables.flatMap((table) => grantStatements(table, catalog)),
        catalog.roleSettings.map(roleStatement),
        await exportBudgets(client),
        ['COMMIT;'],
        views.length > 0 ? [comment('Building a view that is missing spends its epsilon again.'), ...views] : [],
      ];
      return script(sections);
    }),
  );
}

/** What could not be replayed today is kept as a comment that says why. */
function alter(table: Declaration, action: string, obstacle?: string): string {
  const statement = `ALTER TABLE ${table.lastName} ${action};`;
  const reason = table.relation === undefined ? 'the table no longer exists' : obstacle;
  return reason === undefined ? statement : comment(`${statement} -- ${reason}`);
}

function unitStatements(table: Declaration): string[] {
  const key = table.clauses.find(({ kind }) => kind === 'key');
  return [
    ...(key ? [alter(table, `ADD PRIVACY_KEY (${nameList(key.columns)})`, key.fault?.reason)] : []),
    ...(table.isUnit ? [alter(table, 'SET PU', key ? key.fault?.reason : 'it has no privacy key')] : []),
  ];
}

function otherStatements(table: Declaration, catalog: Catalog): string[] {
  const addLink = ({ columns, parent, references = [], nullsOwnUnit, fault }: Clause): string => {
    const parentName = catalog.declarations.find(({ id }) => id === parent)?.lastName ?? '';
    return alter(table, addLinkAction(columns, parentName, references, nullsOwnUnit), fault?.reason);
  };
  const guarded = table.clauses
    .filter(({ kind }) => kind === 'protected')
    .flatMap(({ covered, columns }) => (table.relation === undefined ? columns : covered));
  return [
    ...table.clauses
      .filter(({ kind }) => kind === 'link')
      .map(addLink)
      .sort(),
    ...table.clauses
      .filter(({ isPath }) => isPath)
      .map(({ columns, fault }) => alter(table, `SET PRIVACY_PATH (${nameList(columns)})`, fault?.reason)),
    ...(guarded.length > 0 ? [alter(table, `ADD PROTECTED (${nameList(new Set(guarded.sort()))})`)] : []),
    ...(table.isPublic ? [alter(table, 'SET PUBLIC')] : []),
  ];
}

/** Declaring a table grants it to pacsql_analyst, so that is written only where it is taken back. */
function grantStatements(table: Declaration, { rights }: Catalog): string[] {
  if (table.isPublic) return [];
  const grants = rights.grants.filter(({ declaration }) => declaration === table.id);
  const others = grants.filter(({ role, columns }) => role !== 'pacsql_analyst' || columns);
  const declared = table.relation !== undefined && table.clauses.some(({ fault }) => !fault);
  const line = (statement: string, stale = false): string =>
    declared && !stale
      ? statement
      : comment(`${statement} -- ${declared ? 'the role or a column no longer exists' : 'the table is not declared'}`);
  return [
    ...(others.length === grants.length ? [line(`REVOKE AGGREGATE ON ${table.lastName} FROM pacsql_analyst;`)] : []),
    ...others.map((grant) =>
      line(`GRANT ${grantObject(grant, table)} TO ${granteeName(grant.role)};`, grant.holder === undefined),
    ),
  ];
}

function roleStatement({ role, exists, setting, value }: RoleSetting): string {
  const start = `ALTER ROLE ${displayName(role)} SET ${setting} =`;
  if (setting === 'privacy_seed' && value !== 'NULL') return comment(`${start} ...; -- a secret, so it is left out`);
  const statement = `${start} ${quoteLiteral(value)};`;
  return exists ? statement : comment(`${statement} -- the role no longer exists`);
}
