import type { Node, TypeCast, TypeName } from '@pgsql/types';
import type { Type } from '../../catalog/model.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { form } from '../plan/build.js';
import type { Expr, Typed } from '../plan/nodes.js';
import { isBuiltIn } from '../plan/types.js';
import { packModifiers } from '../plan/typmod.js';
import { canCoerce, convert } from './coerce.js';
import { inSearchPath } from './resolve.js';
import { type Binder, locationOf, namesOf, required, type Scope, unsupported } from './scope.js';

export function bindCast(cast: TypeCast, scope: Scope): Expr {
  const target = bindTypeName(required(cast.typeName), scope);
  return castNode(required(cast.arg), target, scope, locationOf(cast, scope));
}

function castNode(node: Node, target: Typed, scope: Scope, location?: number): Expr {
  const { binder } = scope;
  const element = binder.types.elementOf(target.type);
  if (!('A_ArrayExpr' in node) || !element) return castTo(binder.expr(node, scope), target, binder, location);
  // The cast decides the elements' type, which is how an empty ARRAY[] gets one.
  const elements = (node.A_ArrayExpr.elements ?? []).map((each) =>
    castNode(each, 'A_ArrayExpr' in each ? target : { ...target, type: element }, scope, location),
  );
  return { ...form('array', target.type, elements, location), typmod: target.typmod };
}

export function castTo(expr: Expr, { type, typmod }: Typed, binder: Binder, location?: number): Expr {
  if (!canCoerce(expr.type, type, 'e', binder.types)) {
    throw new Refusal(`cannot cast type ${expr.type.display} to ${type.display}`, {
      sqlstate: SqlState.cannotCoerce,
      location,
    });
  }
  const converted = convert(expr, type, binder, typmod);
  return converted.typmod === typmod ? converted : { kind: 'cast', type, typmod, args: [converted], location };
}

/** Reading a value of a domain, or of a type made from one, can run the user's own code. */
export function checkValueType(type: Type, binder: Binder, location?: number): Type {
  const scalar = binder.types.elementOf(type) ?? type;
  if (scalar.kind === 'b' || scalar.kind === 'e' || (scalar.kind === 'r' && isBuiltIn(scalar))) return type;
  throw unsupported(`a value of type ${type.display}`, 'Use a base type, such as text or numeric.', location);
}

function bindTypeName(typeName: TypeName, scope: Scope): Typed {
  const { binder } = scope;
  const location = locationOf(typeName, scope);
  const names = namesOf(typeName.names);
  const [named] = inSearchPath(binder.catalog.typesByName, names, binder);
  const type = named && typeName.arrayBounds ? binder.types.arrayOf(named) : named;
  if (!type) {
    throw new Refusal(`type "${names.join('.')}" does not exist`, { sqlstate: SqlState.undefinedObject, location });
  }
  const modifiers = (typeName.typmods ?? []).map((node) => {
    if ('A_Const' in node && node.A_Const.ival && isBuiltIn(type)) return node.A_Const.ival.ival ?? 0;
    throw unsupported('this type modifier', 'Write whole numbers, as in numeric(12, 2).', location);
  });
  return { type: checkValueType(type, binder, location), typmod: packModifiers(type, modifiers, location) };
}
