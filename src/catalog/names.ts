import { createHash } from 'node:crypto';
import { quoteName } from '../sql/quote.js';
import { tokenize } from '../sql/tokens.js';
import { FIRST_USER_OID } from './fingerprint.js';
import type { Catalog, Relation } from './model.js';

/** Resolves a name as Postgres does. `schemas` is the effective search path, implicit schemas included. */
export function findRelation(
  catalog: Catalog,
  { schema, name }: { readonly schema?: string; readonly name: string },
  schemas: readonly string[],
): Relation | undefined {
  const candidates = catalog.relationsByName.get(name) ?? [];
  for (const searched of schema === undefined ? schemas : [schema]) {
    const found = candidates.find((relation) => relation.schema === searched);
    if (found) return found;
  }
  return undefined;
}

/** A name as one would type it: quoted only if it must be. Needs the parser loaded. */
export function displayName(name: string): string {
  const plain = /^[a-z_][a-z0-9_]*$/.test(name) && !tokenize(name)[0]?.isReserved;
  return plain ? name : quoteName(name);
}

export function granteeName(role: string): string {
  return role === 'public' ? 'PUBLIC' : displayName(role);
}

export function nameList(names: Iterable<string>): string {
  return [...names].map(displayName).join(', ');
}

/** Roles belong to the whole server, so each database gets a login of its own. */
export function serviceLoginName(database: string): string {
  const plain = /^[a-z0-9_]{1,48}$/.test(database);
  return `pacsql_service_${plain ? database : createHash('sha256').update(database).digest('hex').slice(0, 16)}`;
}

/** It describes the server: one of PostgreSQL's own, or one that an extension such as Citus has put among those. */
export function isSystem({ oid, schema }: Pick<Relation, 'oid' | 'schema'>): boolean {
  return oid < FIRST_USER_OID || schema === 'pg_catalog';
}
