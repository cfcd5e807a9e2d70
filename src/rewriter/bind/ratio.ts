import { newColumn, nth, plain, ref } from '../plan/build.js';
import type { AggregateOutput, Column, Expr } from '../plan/nodes.js';
import { isConstant } from '../plan/traverse.js';
import { isBuiltIn, isInteger, isNumber, isType } from '../plan/types.js';
import { convert } from './coerce.js';
import { resolveOperator } from './resolve.js';
import type { Scope } from './scope.js';

/** Adds an output to the SELECT's aggregates, unless it has that one already. */
export function derivedOutput(output: AggregateOutput, scope: Scope): Column {
  const { aggregates } = scope.collected;
  const existing = aggregates.find(
    ({ call, denominator, part }) => call === output.call && denominator === output.denominator && part === output.part,
  );
  if (!existing) aggregates.push(output);
  return (existing ?? output).column;
}

/**
 * A ratio of two sums or counts is far more accurate as one cell than as two, since both move together from world to
 * world. Constant factors stay outside the cell. A distinct count may yet turn out not to be of units, and not to fit.
 */
export function asRatio(expr: Expr, scope: Scope): Expr {
  if (!isOperator(expr, '/') || !isNumber(expr.type) || isInteger(expr.type)) return expr;
  const [top, bottom] = expr.args.map((side) => scaledAggregate(side, scope));
  if (!top || !bottom) return expr;
  const { binder } = scope;
  const cell = derivedOutput(
    {
      ...top.output,
      column: newColumn('ratio', plain(expr.type)),
      denominator: bottom.output.call,
      origin: `${top.output.origin}/${bottom.output.origin}`,
    },
    scope,
  );
  const apply = (symbol: string) => (value: Expr, factor: Expr) =>
    resolveOperator(['pg_catalog', symbol], [value, convert(factor, expr.type, binder)], binder);
  const noised = convert(
    bottom.factors.reduce(apply('/'), top.factors.reduce(apply('*'), ref(cell))),
    expr.type,
    binder,
  );
  return { ...expr, kind: 'ifNoised', witness: cell, args: [expr, noised] };
}

function isOperator(expr: Expr, symbol: string): boolean {
  return expr.kind === 'call' && expr.operator?.name === symbol && isBuiltIn(expr.operator) && expr.args.length === 2;
}

function scaledAggregate(expr: Expr, scope: Scope): { output: AggregateOutput; factors: Expr[] } | undefined {
  if (!isNumber(expr.type)) return undefined;
  if (expr.kind === 'column') {
    const output = scope.collected.aggregates.find(({ column }) => column === expr.column);
    if (!output || output.denominator || output.part !== 'value') return undefined;
    const { routine, distinct } = output.call;
    const mayAddUp = routine.name === 'count' || (routine.name === 'sum' && !distinct);
    return isBuiltIn(routine) && mayAddUp ? { output, factors: [] } : undefined;
  }
  const [first, second] = expr.args;
  if (!first) return undefined;
  const keepsValue = expr.kind === 'cast' && expr.typmod === -1 && isType(expr.type, 'numeric', 'float8');
  const isZero = second?.kind === 'literal' && second.text !== null && Number(second.text) === 0;
  if (keepsValue || (expr.kind === 'form' && expr.form === 'nullif' && isZero)) return scaledAggregate(first, scope);
  const factorAt = expr.args.findIndex(isConstant);
  if (!isOperator(expr, '*') || factorAt < 0) return undefined;
  const inner = scaledAggregate(nth(expr.args, 1 - factorAt), scope);
  return inner && { ...inner, factors: [...inner.factors, nth(expr.args, factorAt)] };
}
