import type { Catalog, Relation } from '../catalog/model.js';
import { perCatalog } from './model.js';
import { treatmentOf } from './system-relations.js';

/** Spliced SQL runs under the client's search path, so it qualifies every name, operators included. */
export const EQUALS = 'OPERATOR(pg_catalog.=)';

function oidArray(catalog: Catalog, belongs: (relation: Relation) => boolean): string {
  const oids = [...catalog.relations.values()].filter(belongs).map(({ oid }) => oid);
  return `'{${oids.join(',')}}'::pg_catalog.oid[]`;
}

const listedOids = perCatalog((catalog) =>
  oidArray(catalog, ({ exposure }) => ['private', 'privateView', 'release'].includes(exposure.kind)),
);

/** SQL for: analysts can query this relation through the proxy, though Postgres grants them nothing on it. */
export function isListed(oid: string, catalog: Catalog): string {
  return `${oid} ${EQUALS} ANY (${listedOids(catalog)})`;
}

const publicOids = perCatalog((catalog) =>
  oidArray(catalog, (relation) => relation.exposure.kind === 'public' && !treatmentOf(relation)),
);

/** SQL for: this is a user's public relation or one of its indexes, so its size may be shown. */
export function isPublic(oid: string, catalog: Catalog): string {
  const indexed = `SELECT i.indrelid FROM pg_catalog.pg_index i WHERE i.indexrelid ${EQUALS} ${oid}`;
  return `COALESCE((${indexed}), ${oid}) ${EQUALS} ANY (${publicOids(catalog)})`;
}

/** SQL for: this backend is a session of the same login. */
export function isOwnSession(pid: string): string {
  return `${pid} ${EQUALS} ANY (SELECT a.pid FROM pg_catalog.pg_stat_activity a WHERE a.usename ${EQUALS} SESSION_USER)`;
}

/** SQL for: this class of objects is not that of large objects, which are data, often one for each person. */
export function isDefinitionClass(oid: string): string {
  return `NOT ${oid} ${EQUALS} 'pg_catalog.pg_largeobject'::pg_catalog.regclass::pg_catalog.oid`;
}
