import type { Catalog, Relation, Requirement } from '../catalog/model.js';
import { requirementSql } from '../catalog/rights.js';
import { groupBy } from '../catalog/rows.js';
import { quoteLiteral } from '../sql/quote.js';
import type { Oid } from '../sql/values.js';
import { perCatalog } from './model.js';
import { OWN_PID } from './process-ids.js';
import { treatmentOf } from './system-relations.js';

/** Spliced SQL runs under the client's search path, so it qualifies every name, operators included. */
export const EQUALS = 'OPERATOR(pg_catalog.=)';

function oidArray(catalog: Catalog, belongs: (relation: Relation) => boolean): string {
  const oids = [...catalog.relations.values()].filter(belongs).map(({ oid }) => oid);
  return `'{${oids.join(',')}}'::pg_catalog.oid[]`;
}

/** SQL for: the value is that of an item whose requirement the current role meets. */
function amongGranted(
  items: readonly (readonly [Oid | string, Requirement])[],
  type: string,
): (value: string) => string {
  const arrays = [...groupBy(items, ([, requirement]) => requirementSql(requirement))].map(([met, group]) => {
    const elements = group.map(([item]) => (typeof item === 'string' ? `"${item.replace(/["\\]/g, '\\$&')}"` : item));
    return { met, array: `${quoteLiteral(`{${elements.join(',')}}`)}::pg_catalog.${type}[]` };
  });
  return (value) =>
    `(${arrays.map(({ met, array }) => `${value} ${EQUALS} ANY (${array}) AND ${met}`).join(' OR ') || 'false'})`;
}

const granted = perCatalog(({ relations, rights }) => {
  const listed = [...relations.values()].filter(({ exposure }) => ['private', 'privateView'].includes(exposure.kind));
  const tables = (part: 'any' | 'whole'): ((oid: string) => string) =>
    amongGranted(
      listed.map((relation) => [relation.oid, rights.toUse(relation, part)]),
      'oid',
    );
  const columns = listed
    .filter((it) => requirementSql(rights.toUse(it, 'any')) !== requirementSql(rights.toUse(it, 'whole')))
    .flatMap((it) => it.columns.map(({ name }) => [`${it.oid} ${name}`, rights.toUse(it, { column: name })] as const));
  return { any: tables('any'), whole: tables('whole'), columns: columns.length > 0 && amongGranted(columns, 'text') };
});

/** SQL for: the current role may aggregate this relation through the proxy, though Postgres grants it nothing. */
export function isGranted(oid: string, part: 'any' | 'whole', catalog: Catalog): string {
  return granted(catalog)[part](oid);
}

/** The same for one column, given as text by its name or its number. */
export function isColumnGranted(oid: string, column: string, catalog: Catalog): string {
  const { whole, columns } = granted(catalog);
  if (!columns) return whole(oid);
  return (
    `(${whole(oid)} OR EXISTS (SELECT FROM pg_catalog.pg_attribute g WHERE g.attrelid ${EQUALS} ${oid} ` +
    `AND ${column} ${EQUALS} ANY (ARRAY[g.attname::pg_catalog.text, g.attnum::pg_catalog.text]) ` +
    `AND ${columns("pg_catalog.concat(g.attrelid, ' ', g.attname)")}))`
  );
}

/** A table's figures may date from when it was private, or had a private child. */
const publicOids = perCatalog((catalog) =>
  oidArray(catalog, (it) => it.exposure.kind === 'public' && !it.wasPrivate && !treatmentOf(it)),
);

/** SQL for: this is a public relation that the role may read, or one of its indexes, so its size may be shown. */
export function isPublic(oid: string, catalog: Catalog): string {
  const indexed = `SELECT i.indrelid FROM pg_catalog.pg_index i WHERE i.indexrelid ${EQUALS} ${oid}`;
  const table = `COALESCE((${indexed}), ${oid})`;
  return `(${table} ${EQUALS} ANY (${publicOids(catalog)}) AND pg_catalog.has_any_column_privilege(${table}, 'SELECT'))`;
}

/** SQL for: this backend is a session of the same login. One whose start is hidden has its type hidden too. */
export function isOwnSession(pid: string): string {
  return (
    `${pid} ${EQUALS} ANY (SELECT a.pid FROM pg_catalog.pg_stat_activity a WHERE a.usename ${EQUALS} SESSION_USER ` +
    `AND (a.backend_type ${EQUALS} 'client backend' OR a.pid ${EQUALS} ${OWN_PID}))`
  );
}

/** SQL for: this class of objects is not that of large objects, which are data, often one for each person. */
export function isDefinitionClass(oid: string): string {
  const classes = "'{pg_catalog.pg_largeobject, pg_catalog.pg_largeobject_metadata}'::pg_catalog.regclass[]";
  return `NOT ${oid} ${EQUALS} ANY (${classes}::pg_catalog.oid[])`;
}
