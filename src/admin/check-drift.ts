/** What was sound when the policy was written, and has stopped being so. */
import type { Catalog, Relation } from '../catalog/model.js';
import { nameList } from '../catalog/names.js';
import { readObjects } from '../catalog/rows.js';
import { vettingFor } from '../engine/vetting.js';
import { bind } from '../rewriter/bind/binder.js';
import { parseStatements } from '../sql/parse.js';
import { Refusal } from '../sql/refusal.js';
import type { Oid } from '../sql/values.js';
import { statements, warning, type Finding, type Inspection } from './finding.js';
import { isUniqueOn, personalColumns, privateTables } from './guesses.js';
import { comment } from './script.js';

/** The other kinds of tree have public nodes, and publish no value from the data. */
const LISTED_COLUMNS = `
  SELECT 'release' AS kind, relation::text AS name, source::oid::int8, array_agg(DISTINCT listed) AS columns
  FROM pacsql.release, jsonb_to_recordset(description -> 'trees') tree (kind text, columns text[]), unnest(tree.columns) listed
  WHERE pacsql.stands(relation) AND tree.kind IN ('hierarchy', 'path', 'ltree')
  GROUP BY 2, 3
  UNION ALL
  SELECT 'materialized view', relation::text, source::oid::int8, array_agg(name) FROM pacsql.view_listings() GROUP BY 2, 3
  ORDER BY 2`;

// Nothing is known of the grants in a dump of format 1.
const LOST_GRANTS = `
  SELECT relation::int8, statement FROM pacsql.lost_grants()
  UNION ALL
  SELECT oid::int8, format('GRANT SELECT ON %s TO pacsql_analyst, pacsql_admin', relation)
  FROM pacsql.stand_in JOIN pg_class ON oid = relation
  WHERE relacl IS NULL AND pacsql.stands(relation) AND oid NOT IN (SELECT coalesce(relation, 0) FROM pacsql.lost_grants())`;

export function openPersonalColumns({ catalog, analysts }: Inspection): Finding[] {
  const { rights } = catalog;
  return privateTables(catalog).flatMap(({ table, policy: { owner, protectedColumns } }) => {
    const rows = owner.kind === 'key' || isUniqueOn(table, owner.columns) ? 'unit' : 'linked';
    const open = personalColumns(table, catalog, rows)
      .filter((column) => !protectedColumns.has(column))
      .filter((column) => analysts.some(({ name }) => rights.meets(name, rights.toUse(table, { column }))));
    if (open.length === 0) return [];
    const message = `(${nameList(open)}) of ${table.display} may identify people, and analysts can list the values that several units share.`;
    return [warning('personal-column', message, `ALTER TABLE ${table.display} ADD PROTECTED (${nameList(open)});`)];
  });
}

/** The protected columns whose values a column of a private table or view shows. */
function protectedBehind(source: Relation, column: string, catalog: Catalog): string[] {
  const node = parseStatements(`SELECT ${nameList([column])} FROM ${source.display}`)[0]?.node;
  const select = node && 'SelectStmt' in node ? node.SelectStmt : {};
  const vetting = vettingFor(catalog, 'pacsql_admin');
  try {
    const { fields } = bind({ select, parameterTypes: [], catalog, schemas: ['pg_catalog'], vetting }).query;
    return fields.flatMap((field) => field.column.shows ?? []);
  } catch (error) {
    // The column is gone, or its table is refused, which is a finding of its own.
    if (error instanceof Refusal) return [];
    throw error;
  }
}

export async function protectedListings({ client, catalog }: Inspection): Promise<Finding[]> {
  const listings = await readObjects<{ kind: string; name: string; source: Oid; columns: string[] }>(
    client,
    LISTED_COLUMNS,
  );
  return listings.flatMap(({ kind, name, source: oid, columns }): Finding[] => {
    const source = catalog.relations.get(oid);
    const listed = new Set(source ? columns.flatMap((column) => protectedBehind(source, column, catalog)) : []);
    if (listed.size === 0) return [];
    const message = `The ${kind} ${name} lists values of (${nameList(listed)}), which has been protected since it was built.`;
    return [
      { severity: 'leak', code: 'protected-listing', message, fix: `DROP PRIVATE ${kind.toUpperCase()} ${name};` },
    ];
  });
}

export async function lostGrants({ client, catalog }: Inspection): Promise<Finding[]> {
  const lost = (await readObjects<{ relation?: Oid; statement: string }>(client, LOST_GRANTS)).filter(
    ({ relation }) => {
      const kind = relation === undefined ? 'public' : catalog.relations.get(relation)?.exposure.kind;
      return kind === 'public' || kind === 'release';
    },
  );
  if (lost.length === 0) return [];
  const forget = comment('To do without them: DELETE FROM pacsql.known_grant WHERE written_in <> tableoid;');
  const fix = `${statements(lost.map(({ statement }) => statement))}\n${forget}`;
  return [warning('lost-grant', 'A restore has left out grants that analysts held.', fix)];
}
