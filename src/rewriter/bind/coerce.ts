import type { Type } from '../../catalog/model.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import type { Expr, Typed } from '../plan/nodes.js';
import { isBuiltIn, isInteger, isType, isUnknown, type Types } from '../plan/types.js';
import type { Binder } from './scope.js';

/** When Postgres applies a cast: unasked, on assignment, or only on request. */
export type CastContext = 'i' | 'a' | 'e';

export function canCoerce(from: Type, to: Type, context: CastContext, types: Types): boolean {
  if (from === to || isUnknown(from)) return true;
  const cast = types.cast(from, to);
  if (cast) return 'iae'.indexOf(cast.context) <= 'iae'.indexOf(context);
  const [fromElement, toElement] = [types.elementOf(from), types.elementOf(to)];
  if (fromElement && toElement && canCoerce(fromElement, toElement, context, types)) return true;
  return (context !== 'i' && to.category === 'S') || (context === 'e' && from.category === 'S');
}

/** Converts without asking whether Postgres would. An untyped literal or parameter just takes the type. */
export function convert(expr: Expr, type: Type, binder: Binder, typmod = -1): Expr {
  if (expr.type === type && (typmod === -1 || typmod === expr.typmod)) return expr;
  if (!isBuiltIn(type)) binder.vetting.type(type);
  if (expr.kind === 'parameter' && isUnknown(expr.type)) {
    const settled = (binder.parameterTypes[expr.number - 1] ??= type);
    return convert({ ...expr, type: settled }, type, binder, typmod);
  }
  if (expr.kind === 'literal') {
    const widens = typmod === -1 && isInteger(expr.type) && isType(type, 'int8', 'numeric', 'float8');
    if (isUnknown(expr.type) || widens) return { ...expr, type, typmod };
  }
  const { types } = binder;
  const cast =
    types.cast(expr.type, type) ?? types.cast(types.elementOf(expr.type) ?? type, types.elementOf(type) ?? type);
  if (cast?.routine && !isBuiltIn(cast.routine)) binder.vetting.routine(cast.routine);
  return { kind: 'cast', type, typmod, args: [expr], location: expr.location };
}

export function coerceArgument(expr: Expr, type: Type, construct: string, binder: Binder): Expr {
  if (canCoerce(expr.type, type, 'a', binder.types)) return convert(expr, type, binder);
  throw new Refusal(`argument of ${construct} must be type ${type.display}, not type ${expr.type.display}`, {
    sqlstate: SqlState.datatypeMismatch,
    location: expr.location,
  });
}

export function asCondition(expr: Expr, construct: string, binder: Binder): Expr {
  return coerceArgument(expr, binder.types.bool, construct, binder);
}

export function textIfUnknown(expr: Expr, binder: Binder): Expr {
  return isUnknown(expr.type) ? convert(expr, binder.types.named('text'), binder) : expr;
}

/** The manual's rules for UNION, CASE and related constructs. */
export function commonType(candidates: readonly Type[], types: Types): Type | undefined {
  const known = candidates.filter((type) => !isUnknown(type));
  let common = known[0] ?? types.named('text');
  for (const type of known) {
    if (type.category !== common.category) return undefined;
    if (!common.preferred && canCoerce(common, type, 'i', types) && !canCoerce(type, common, 'i', types)) common = type;
  }
  return known.every((type) => canCoerce(type, common, 'i', types)) ? common : undefined;
}

/** Brings expressions to their common type, and gives the type modifier if they share one. */
export function unify(exprs: readonly Expr[], construct: string, binder: Binder): Unified {
  const candidates = exprs.map((expr) => expr.type);
  const type = commonType(candidates, binder.types);
  if (!type) {
    const names = [...new Set(candidates.filter((each) => !isUnknown(each)).map((each) => each.display))];
    throw new Refusal(`${construct} types ${names.join(' and ')} cannot be matched`, {
      sqlstate: SqlState.datatypeMismatch,
      location: exprs.at(-1)?.location,
    });
  }
  const args = exprs.map((expr) => convert(expr, type, binder));
  const typmod = args[0]?.typmod ?? -1;
  return { args, type, typmod: args.every((arg) => arg.typmod === typmod) ? typmod : -1 };
}

export interface Unified extends Typed {
  readonly args: readonly Expr[];
}
