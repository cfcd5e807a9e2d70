import type { FuncCall, Node } from '@pgsql/types';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { define, derivedCollation, form, newColumn, nth, plain, ref, shownBy } from '../plan/build.js';
import type { AggregateCall, Column, Expr, ExprOf } from '../plan/nodes.js';
import { columnsRead, identityOf, mapCall, visited } from '../plan/traverse.js';
import { isBuiltIn, isUnknown } from '../plan/types.js';
import { castTo, checkValueType } from './casts.js';
import { asCondition, textIfUnknown } from './coerce.js';
import { bindErrorBar, errorBarPart } from './error-bars.js';
import { bindRow } from './operators.js';
import { bindOrder } from './order.js';
import { inSearchPath, resolveFunction } from './resolve.js';
import {
  type CallKind,
  inClause,
  locationOf,
  namesOf,
  required,
  rowWitness,
  type Scope,
  unsupported,
} from './scope.js';
import { bindWindow } from './windows.js';

/** Each is a subquery, and may be a sort, of its own. */
const MAX_WINDOWS = 50;

/** Binds a call anywhere but in FROM. Aggregates, windows and sets of rows become columns of other operators. */
export function bindCall(node: FuncCall, scope: Scope): Expr {
  const part = errorBarPart(node);
  if (part) return bindErrorBar(node, part, scope);
  const fractions = node.agg_within_group && node.args?.[0] && elementsOf(node.args[0]);
  if (fractions) return bindEachFraction(node, fractions, scope);
  const call = bindPlainCall(node, scope);
  if (call.kind !== 'call') return call;
  const { routine, location } = call;
  if (node.over) return bindWindowCall(node, call, scope);
  if (routine.kind === 'w') {
    throw new Refusal(`window function ${routine.name} requires an OVER clause`, {
      sqlstate: SqlState.wrongObjectType,
      location,
    });
  }
  if (routine.kind === 'a') return bindAggregate(node, call, scope);
  if (!routine.returnsSet) return call;
  allow('set-returning', scope, location);
  if (routine.outputColumns.length > 1)
    throw unsupported(`${routine.name} in a select list`, 'Call it in FROM.', location);
  const { setCalls } = scope.collected;
  const existing = setCalls.find(({ expr }) => identityOf(expr) === identityOf(call));
  const definition = existing ?? define(routine.name, call);
  if (!existing) setCalls.push(definition);
  return ref(definition.column, location);
}

/** The elements of `ARRAY[a, b]` or of `'{a, b}'::type[]`, each with the casts that the array had. */
function elementsOf(node: Node): Node[] | undefined {
  if ('A_ArrayExpr' in node) return node.A_ArrayExpr.elements;
  const { arg, typeName } = 'TypeCast' in node ? node.TypeCast : {};
  if (!arg || !typeName?.arrayBounds) return undefined;
  const list = 'A_Const' in arg ? /^\{([\d., ]+)\}$/.exec(arg.A_Const.sval?.sval ?? '')?.[1] : undefined;
  const elements = list?.split(',').map((sval): Node => ({ A_Const: { sval: { sval } } })) ?? elementsOf(arg);
  return elements?.map((each) => ({ TypeCast: { arg: each, typeName: { ...typeName, arrayBounds: undefined } } }));
}

/** `percentile_cont(ARRAY[a, b])` is an array of two cells, and NULL if there were no rows. */
function bindEachFraction(node: FuncCall, fractions: readonly Node[], scope: Scope): Expr {
  const calls = fractions.map((fraction, index): Node => ({
    FuncCall: { ...node, args: [fraction], location: (node.location ?? 0) + index },
  }));
  const exists: Node = { NullTest: { arg: { CoalesceExpr: { args: calls } }, nulltesttype: 'IS_NOT_NULL' } };
  return scope.binder.expr(
    { CaseExpr: { args: [{ CaseWhen: { expr: exists, result: { A_ArrayExpr: { elements: calls } } } }] } },
    scope,
  );
}

/** The argument of `count(table_alias)` or `count(DISTINCT (a, b))`. Row values are bound nowhere else. */
function countedRow(arg: Node, call: FuncCall, scope: Scope): Expr | undefined {
  const { binder } = scope;
  const location = locationOf(call, scope);
  if (!call.agg_distinct) {
    const witness = 'ColumnRef' in arg ? rowWitness(arg.ColumnRef, scope) : undefined;
    return witness && ref(witness, location);
  }
  if (!('RowExpr' in arg)) return undefined;
  const fields = bindRow(arg, scope).map((field) => textIfUnknown(field, binder));
  return form('row', binder.types.named('record'), fields, location);
}

export function bindPlainCall(node: FuncCall, scope: Scope): Expr {
  const { binder } = scope;
  const location = locationOf(node, scope);
  const name = namesOf(node.funcname);
  if (node.func_variadic) throw unsupported('VARIADIC', 'List the arguments one by one.', location);
  const written = (node.args ?? []).map((arg) => ('NamedArgExpr' in arg ? arg.NamedArgExpr : { arg, name: undefined }));
  const args = written.map(
    ({ arg }) =>
      (name.at(-1) === 'count' && countedRow(required(arg), node, scope)) || binder.expr(required(arg), scope),
  );
  if (node.agg_within_group) args.push(...bindOrder(node.agg_order, scope).map(({ expr }) => expr));

  // A type's name works as a function: date(x) is x::date, unless a function takes exactly that argument.
  const [only, second] = args;
  const [type] = only && !second ? inSearchPath(binder.catalog.typesByName, name, binder) : [];
  if (
    only &&
    type?.kind === 'b' &&
    (isUnknown(only.type) ||
      only.type === type ||
      only.type.category === 'S' ||
      type.category === 'S' ||
      binder.types.cast(only.type, type))
  ) {
    return castTo(only, plain(checkValueType(type, binder, location)), binder, location);
  }

  const call = resolveFunction(name, args, binder, { names: written.map((arg) => arg.name), location });
  const { routine } = call;
  binder.vetting.routine(routine);
  if (routine.volatility === 'v') {
    throw unsupported(
      `the volatile function ${routine.name}`,
      'Pass its value as a constant or a parameter.',
      location,
    );
  }
  const isPlain = !node.over && !node.agg_star && !node.agg_distinct && !node.agg_filter && !node.agg_order;
  if (routine.kind === 'f' && !isPlain) {
    throw new Refusal(`${routine.name} is not an aggregate or window function`, {
      sqlstate: SqlState.wrongObjectType,
      location,
    });
  }
  return call;
}

function allow(kind: CallKind, scope: Scope, location?: number): void {
  if (scope.allows.includes(kind)) return;
  const sqlstate = {
    aggregate: SqlState.groupingError,
    window: SqlState.windowingError,
    'set-returning': SqlState.featureNotSupported,
  }[kind];
  throw new Refusal(`${kind} functions are not allowed in ${scope.clause}`, { sqlstate, location });
}

function aggregateCall(node: FuncCall, call: ExprOf<'call'>, scope: Scope): AggregateCall {
  const { binder } = scope;
  const withinGroup = node.agg_within_group ?? false;
  const order = bindOrder(node.agg_order, inClause(scope, 'the ORDER BY of an aggregate'));
  const direct = withinGroup ? call.args.length - order.length : call.args.length;
  const filterScope = inClause(
    scope,
    'FILTER',
    ...(node.over ? scope.allows.filter((kind) => kind === 'aggregate') : []),
  );
  return {
    routine: call.routine,
    type: call.type,
    args: call.args.slice(0, direct),
    distinct: node.agg_distinct ?? false,
    filter: node.agg_filter && asCondition(binder.expr(node.agg_filter, filterScope), 'FILTER', binder),
    order: withinGroup ? order.map((key, index) => ({ ...key, expr: nth(call.args, direct + index) })) : order,
    withinGroup,
    location: call.location,
  };
}

const exprsOf = (call: AggregateCall): Expr[] => visited((map) => mapCall(call, map));

function resultColumn(call: AggregateCall): Column {
  const values = call.withinGroup ? call.order.map(({ expr }) => expr) : call.args;
  const counts = call.routine.name === 'count' && isBuiltIn(call.routine);
  return newColumn(call.routine.name, plain(call.type), {
    collation: derivedCollation(call.type, values),
    shows: counts ? undefined : values.map(shownBy).find((name) => name !== undefined),
  });
}

function refuseNesting(
  exprs: readonly Expr[],
  inner: readonly { column: Column }[],
  what: string,
  sqlstate: string,
): void {
  const nested = exprs.find((expr) => inner.some(({ column }) => columnsRead(expr).includes(column)));
  if (nested) throw new Refusal(`${what} cannot be nested here`, { sqlstate, location: nested.location });
}

function bindAggregate(node: FuncCall, bound: ExprOf<'call'>, scope: Scope): Expr {
  allow('aggregate', scope, bound.location);
  const call = aggregateCall(node, bound, scope);
  const { aggregates, windows, setCalls } = scope.collected;
  const inner = [...aggregates, ...windows, ...setCalls];
  refuseNesting(exprsOf(call), inner, 'aggregate, window and set-returning calls', SqlState.groupingError);
  const read = exprsOf(call).flatMap(columnsRead);
  const own = scope.sources.flatMap((source) => source.fields);
  if (read.length > 0 && !own.some(({ column }) => read.includes(column))) {
    throw unsupported("an aggregate of an outer query's columns", 'Compute it in the outer query.', call.location);
  }
  const identity = (each: AggregateCall): string =>
    JSON.stringify([
      each.routine.oid,
      each.distinct,
      each.args.length,
      each.order.map((key) => [key.descending, key.nullsFirst]),
      exprsOf(each).map(identityOf),
    ]);
  const existing = aggregates.find(
    (output) => output.part === 'value' && !output.denominator && identity(output.call) === identity(call),
  );
  const column = existing?.column ?? resultColumn(call);
  if (!existing) aggregates.push({ column, call, part: 'value', origin: `${scope.binder.view?.oid}@${node.location}` });
  return ref(column, call.location);
}

function bindWindowCall(node: FuncCall, bound: ExprOf<'call'>, scope: Scope): Expr {
  allow('window', scope, bound.location);
  const call = aggregateCall(node, bound, scope);
  const { windows, setCalls } = scope.collected;
  refuseNesting(exprsOf(call), [...windows, ...setCalls], 'window and set-returning calls', SqlState.windowingError);
  if (windows.length >= MAX_WINDOWS) {
    throw new Refusal(`a SELECT on private tables may call at most ${MAX_WINDOWS} window functions`, {
      sqlstate: SqlState.statementTooComplex,
      location: call.location,
    });
  }
  const column = resultColumn(call);
  windows.push({ column, call, ...bindWindow(required(node.over), scope) });
  return ref(column, call.location);
}
