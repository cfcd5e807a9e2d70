import type { Routine, Type } from '../../catalog/model.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { plain } from '../plan/build.js';
import type { AggregateCall, Expr, ExprOf } from '../plan/nodes.js';
import { isBuiltIn, isType, isUnknown } from '../plan/types.js';
import { convert, textIfUnknown } from './coerce.js';
import { type Candidate, type Choice, choose, exactMatch, instantiate } from './overloads.js';
import { type Binder, required, unsupported } from './scope.js';

/** Objects with this possibly qualified name, in search path order. */
export function inSearchPath<T extends { readonly schema: string }>(
  byName: ReadonlyMap<string, readonly T[]>,
  qualifiedName: readonly string[],
  binder: Binder,
): T[] {
  const [name = '', schema] = qualifiedName.toReversed();
  const named = byName.get(name) ?? [];
  return (schema ? [schema] : binder.schemas).flatMap((each) => named.filter((object) => object.schema === each));
}

function chosen<T>(choice: Choice<T>, subject: { kind: string; shown: string; location?: number }): Candidate<T> {
  if (typeof choice !== 'string') return choice;
  const problem = choice === 'none' ? 'does not exist' : 'is not unique';
  const { kind, shown, location } = subject;
  throw new Refusal(kind === 'operator' ? `operator ${problem}: ${shown}` : `function ${shown} ${problem}`, {
    sqlstate: choice === 'none' ? SqlState.undefinedFunction : SqlState.ambiguousFunction,
    hint: 'You might need to add explicit type casts.',
    location,
  });
}

/** Converts the arguments to what the routine takes, and works out what it returns. */
function applied(
  routine: Routine,
  declared: readonly Type[],
  given: readonly Expr[],
  binder: Binder,
  location?: number,
): ExprOf<'call'> {
  const { types } = binder;
  const actual = given.map((arg) => arg.type);
  const standsFor = required(instantiate(declared, actual, types));
  const concrete = (type: Type): Type => {
    const resolved = standsFor(type);
    if (!resolved) {
      throw new Refusal('could not determine polymorphic type because input has type unknown', {
        sqlstate: SqlState.datatypeMismatch,
        location,
      });
    }
    if (resolved.kind === 'd') throw unsupported(`the domain ${resolved.display}`, 'Use its base type.', location);
    return resolved;
  };
  const args = given.map((arg, index) => {
    const formal = required(declared[index]);
    return isType(formal, 'any') ? textIfUnknown(arg, binder) : convert(arg, concrete(formal), binder);
  });
  return { kind: 'call', routine, args, ...plain(concrete(types.of(routine.returnType))), location };
}

export function resolveOperator(
  qualifiedName: readonly string[],
  args: readonly Expr[],
  binder: Binder,
  location?: number,
): ExprOf<'call'> {
  const { types, catalog } = binder;
  const actual = args.map((arg) => arg.type);
  const candidates = inSearchPath(catalog.operatorsByName, qualifiedName, binder)
    .filter((operator) => operator.argumentTypes.length === args.length)
    .map((target) => ({ target, declared: target.argumentTypes.map((oid) => types.of(oid)) }));
  const known = actual.find((type) => !isUnknown(type));
  const alike = actual.map((type) => (isUnknown(type) && known ? known : type));
  const shown = actual.map((type) => type.display).toSpliced(-1, 0, qualifiedName.join('.'));
  const { target, declared } = chosen(exactMatch(candidates, alike) ?? choose(candidates, actual, types), {
    kind: 'operator',
    shown: shown.join(' '),
    location,
  });
  if (!isBuiltIn(target)) binder.vetting.routine(target.routine);
  const operator = { schema: target.schema, name: target.name };
  return { ...applied(target.routine, declared, args, binder, location), operator };
}

export function resolveFunction(
  qualifiedName: readonly string[],
  args: readonly Expr[],
  binder: Binder,
  call: { readonly names?: readonly (string | undefined)[]; readonly location?: number } = {},
): ExprOf<'call'> {
  const { types, catalog } = binder;
  const names = call.names?.some((name) => name !== undefined) ? call.names : undefined;
  const candidates = inSearchPath(catalog.functionsByName, qualifiedName, binder)
    .filter((routine) => routine.kind !== 'p')
    .toSorted((a, b) => (a.schema === b.schema ? Math.sign(a.variadic) - Math.sign(b.variadic) : 0))
    .flatMap((target) => {
      const declared = declaredTypes(target, args.length, names);
      return declared ? [{ target, declared: declared.map((oid) => types.of(oid)) }] : [];
    });
  const actual = args.map((arg) => arg.type);
  const { target, declared } = chosen(choose(candidates, actual, types), {
    kind: 'function',
    shown: `${qualifiedName.join('.')}(${actual.map((type) => type.display).join(', ')})`,
    location: call.location,
  });
  return { ...applied(target, declared, args, binder, call.location), names };
}

export function countOfRows(binder: Binder): AggregateCall {
  const { routine, type } = resolveFunction(['pg_catalog', 'count'], [], binder);
  return { routine, type, args: [], distinct: false, order: [], withinGroup: false };
}

/** The routine's type for each argument of a call, if it can be called that way. */
function declaredTypes(routine: Routine, count: number, names?: readonly (string | undefined)[]): number[] | undefined {
  const { argumentTypes, variadic } = routine;
  const mandatory = argumentTypes.length - routine.defaultCount;
  if (count < mandatory) return undefined;
  if (variadic !== 0 && !names) {
    return Array.from({ length: count }, (_, index) =>
      index < argumentTypes.length - 1 ? required(argumentTypes[index]) : variadic,
    );
  }
  const positions = Array.from({ length: count }, (_, index) => {
    const name = names?.[index];
    return name === undefined ? index : routine.argumentNames.indexOf(name);
  });
  const fits =
    new Set(positions).size === count &&
    positions.every((position) => position in argumentTypes) &&
    positions.filter((position) => position < mandatory).length === mandatory;
  return fits ? positions.map((position) => required(argumentTypes[position])) : undefined;
}
