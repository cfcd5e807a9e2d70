import { displayName, granteeName } from '../catalog/names.js';
import { warning, type Finding, type Inspection } from './finding.js';
import { privateTables } from './guesses.js';
import { grantObject } from './script.js';

export function staleGrants({ catalog }: Inspection): Finding[] {
  return catalog.rights.grants.flatMap((grant) => {
    const table = catalog.declarations.find(({ id }) => id === grant.declaration);
    if (grant.holder !== undefined || table?.relation === undefined) return [];
    const [object, role] = [grantObject(grant, table), granteeName(grant.role)];
    const message = `The grant of ${object} to ${role} gives nothing, since that role or column is gone or was replaced.`;
    return [warning('stale-policy', message, `REVOKE ${object} FROM ${role};`)];
  });
}

/** Tables that are granted, in a schema that no analyst may enter. */
export function closedSchemas({ catalog, analysts }: Inspection): Finding[] {
  const { rights } = catalog;
  const granted = new Set(rights.grants.map(({ declaration }) => declaration));
  const tables = new Set(catalog.declarations.filter(({ id }) => granted.has(id)).map(({ relation }) => relation));
  const schemas = new Set(privateTables(catalog).flatMap(({ table }) => (tables.has(table.oid) ? table.schema : [])));
  return [...schemas]
    .filter((schema) => !analysts.some(({ name }) => rights.meets(name, rights.toEnter(schema))))
    .map(displayName)
    .map((schema) =>
      warning(
        'closed-schema',
        `No analyst has USAGE on the schema ${schema}, so none can aggregate its tables. If that is meant, REVOKE AGGREGATE on them.`,
        `GRANT USAGE ON SCHEMA ${schema} TO pacsql_analyst;`,
      ),
    );
}
