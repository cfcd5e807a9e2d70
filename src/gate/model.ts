import { FIRST_USER_OID } from '../catalog/fingerprint.js';
import type { Catalog, Role } from '../catalog/model.js';
import type { Token } from '../sql/tokens.js';
import { Refusal, SqlState, type RefusalFields } from '../sql/refusal.js';
import type { Edit } from '../sql/text.js';

export type Verdict =
  /** `sql` is the text itself unless something in it is masked. */
  | { readonly kind: 'public'; readonly sql: string }
  | { readonly kind: 'private' }
  | { readonly kind: 'release' }
  /** Judge again with the search path. That verdict holds only while the path stays the same. */
  | { readonly kind: 'needsSchemas' };

export interface GateContext {
  readonly catalog: Catalog;
  readonly role: Role;
  /** The effective search path, implicit schemas included. */
  readonly schemas?: readonly string[];
}

/** For judging SQL that is not any one role's. */
export const ANY_ANALYST: Role = { name: '', admin: false, revocations: [], defaults: new Map() };

/** A context that can also look into SQL kept in the database. */
export interface Vetting extends GateContext {
  /** Why an analyst may not run this SQL as it stands, if they may not. Without `schemas`, under any search path. */
  faultIn(sql: string, schemas?: readonly string[]): Refusal | undefined;
  /** A view's query, masked as if the client had sent it. */
  expand(definition: string): string;
}

/** A change to a statement's text. */
export interface Mask {
  /** What would show without it. Absent if the change is only a convenience. */
  readonly hides?: string;
  edits(tokens: readonly Token[]): readonly Edit[];
}

/** Thrown to abandon a judgement that depends on the search path. */
export const NEEDS_SCHEMAS = new Refusal('a name in it means different things under different search paths', {
  sqlstate: SqlState.insufficientPrivilege,
});

/** The objects that a name may stand for. With neither a schema nor a search path, that is all of them. */
export function visible<Item extends { readonly schema: string }>(
  candidates: readonly Item[] | undefined,
  schema: string | undefined,
  schemas: readonly string[] | undefined,
): readonly Item[] {
  const searched = schema === undefined ? schemas : [schema];
  return (searched ? candidates?.filter((item) => searched.includes(item.schema)) : candidates) ?? [];
}

export function isBuiltIn(object: { readonly oid: number }): boolean {
  return object.oid < FIRST_USER_OID;
}

export function denied(message: string, detail: string, hint?: string, location?: number): Refusal {
  return new Refusal(message, { sqlstate: SqlState.insufficientPrivilege, detail, hint, location });
}

export function amended(refusal: Refusal, fields: Partial<RefusalFields>): Refusal {
  return new Refusal(refusal.message, { ...refusal.fields, ...fields });
}

/** Computes a value once for each catalog. */
export function perCatalog<Value>(compute: (catalog: Catalog) => Value): (catalog: Catalog) => Value {
  const values = new WeakMap<Catalog, Value>();
  return (catalog) => values.get(catalog) ?? values.set(catalog, compute(catalog)).get(catalog)!;
}

export function words(list: string): ReadonlySet<string> {
  return new Set(list.trim().split(/\s+/));
}
