import type { Cast, Catalog, Type } from '../../catalog/model.js';
import type { Oid } from '../../sql/values.js';
import type { Expr, Typed } from './nodes.js';

export const isBuiltIn = (object: { readonly schema: string }): boolean => object.schema === 'pg_catalog';

export function isType(type: Type, ...names: readonly string[]): boolean {
  return names.includes(type.name) && isBuiltIn(type);
}

export const isInteger = (type: Type): boolean => isType(type, 'int2', 'int4', 'int8');
export const isFloat = (type: Type): boolean => isType(type, 'float4', 'float8');
export const isNumber = (type: Type): boolean => isInteger(type) || isFloat(type) || isType(type, 'numeric');
export const isText = (type: Type): boolean => isType(type, 'text', 'varchar', 'bpchar', 'name');
/** Only a superuser can make a base type, so the name is enough. */
export const isCitext = (type: Type): boolean => type.name === 'citext' && type.kind === 'b';
export const isUnknown = (type: Type): boolean => isType(type, 'unknown');

/** Its unique indexes and its keys are known only by citext's own `=`, which grouping and sorting run as well. */
export function isCitextJoin(expr: Expr): boolean {
  const isEquality = expr.kind === 'call' && expr.operator?.name === '=' && !expr.operator.quantifier;
  return isEquality && expr.routine.extension === 'citext' && expr.args.every(({ kind }) => kind === 'column');
}

/** Stands for a citext where it is compared. Proofs about the citext must hold of it too, so no guard may touch it. */
export function isLoweredCitext(expr: Expr): boolean {
  if (expr.kind !== 'call' || expr.routine.name !== 'lower' || !isBuiltIn(expr.routine)) return false;
  const [text] = expr.args[0]?.kind === 'collate' ? expr.args[0].args : expr.args;
  return text?.kind === 'cast' && text.args.every(({ kind, type }) => kind === 'column' && isCitext(type));
}

/** Equal values of other types, such as 1.0 and 1.00, can still be told apart. */
export function hasOneSpelling({ type, typmod }: Typed): boolean {
  if (isType(type, 'numeric', 'bpchar')) return typmod !== -1;
  const others = ['text', 'varchar', 'name', 'char', 'bytea', 'uuid', 'macaddr', 'money', 'oid', 'tid'];
  return (
    type.kind === 'e' ||
    isInteger(type) ||
    (isBuiltIn(type) && 'BDIV'.includes(type.category)) ||
    isType(type, ...others)
  );
}

/** Grouping turns its extreme values into NULL, so it can neither name a unit nor be known to hold no NULL. */
export const isLostInGroups = ({ type }: Typed): boolean => isType(type, 'interval');

/** Two values are equal after it exactly when they were before. Proofs rest on that, so no guard may touch it. */
export function isLosslessCast(expr: Expr): boolean {
  const [inner] = expr.args;
  if (expr.kind !== 'cast' || !inner || expr.typmod !== -1) return false;
  return (
    expr.type === inner.type ||
    (isType(expr.type, 'text', 'varchar') && isType(inner.type, 'text', 'varchar')) ||
    (isInteger(inner.type) && isType(expr.type, 'int8', 'numeric')) ||
    (isType(inner.type, 'int2') && isType(expr.type, 'int4'))
  );
}

export function withoutLosslessCasts(expr: Expr): Expr {
  const [inner] = expr.args;
  return inner && isLosslessCast(expr) ? withoutLosslessCasts(inner) : expr;
}

/** The catalog's types, looked up the ways the rewriter needs. */
export class Types {
  constructor(readonly catalog: Catalog) {}

  of(oid: Oid): Type {
    const type = this.catalog.types.get(oid);
    if (!type) throw new Error(`type ${oid} is not in the catalog`);
    return type;
  }

  named(name: string): Type {
    const type = this.catalog.typesByName.get(name)?.find(isBuiltIn);
    if (!type) throw new Error(`built-in type ${name} is not in the catalog`);
    return type;
  }

  get bool(): Type {
    return this.named('bool');
  }

  throughDomains(oid: Oid, typmod = -1): Typed {
    const type = this.of(oid);
    return type.kind === 'd' ? this.throughDomains(type.base, type.baseTypmod) : { type, typmod };
  }

  elementOf(type: Type): Type | undefined {
    return type.element === 0 ? undefined : this.of(type.element);
  }

  arrayOf(type: Type): Type | undefined {
    return type.array === 0 ? undefined : this.of(type.array);
  }

  cast(from: Type, to: Type): Cast | undefined {
    return this.catalog.casts.get(`${from.oid}>${to.oid}`);
  }
}
