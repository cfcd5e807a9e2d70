import type { FuncCall } from '@pgsql/types';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { form, literal, newColumn, nth, plain, ref } from '../plan/build.js';
import type { CellPart, Column, Expr } from '../plan/nodes.js';
import { columnsRead, rewrite } from '../plan/traverse.js';
import { isBuiltIn, isNumber } from '../plan/types.js';
import { convert } from './coerce.js';
import { derivedOutput } from './ratio.js';
import { resolveFunction, resolveOperator } from './resolve.js';
import { locationOf, namesOf, type Scope } from './scope.js';

/** The width of a 95% interval, in standard errors. */
const INTERVAL_WIDTH = 3.92;

export function errorBarPart(call: FuncCall): CellPart | undefined {
  const [schema, name, more] = namesOf(call.funcname);
  return schema === 'pacsql' && !more && (name === 'stderr' || name === 'low' || name === 'high') ? name : undefined;
}

/** `pacsql.stderr`, `low` and `high` of an aggregate, or of an expression that rises or falls with one. */
export function bindErrorBar(call: FuncCall, part: CellPart, scope: Scope): Expr {
  const location = locationOf(call, scope);
  const [exact, extra] = (call.args ?? []).map((arg) => scope.binder.expr(arg, scope));
  const bar = exact && !extra && !call.over && !call.agg_filter && errorBarOf(exact, part, scope, location);
  if (bar) return bar;
  throw new Refusal(`pacsql.${part} takes one aggregate, or an expression over one`, {
    sqlstate: SqlState.groupingError,
    hint: `Write pacsql.${part}(sum(x)) beside sum(x), in the SELECT that aggregates.`,
    location,
  });
}

/** Undefined unless `exact` reads just one of the scope's aggregates. */
export function errorBarOf(exact: Expr, part: CellPart, scope: Scope, location?: number): Expr | undefined {
  const { binder } = scope;
  const float8 = binder.types.named('float8');
  const { bool } = binder.types;
  const noised = withNoisedCells(exact);
  const read = columnsRead(noised);
  const [output, second] = scope.collected.aggregates.filter(({ column }) => read.includes(column));
  if (!output || second || output.part !== 'value') return undefined;
  const cell = (which: CellPart): Expr => {
    const column = newColumn(which, which === 'stderr' ? plain(float8) : output.column);
    return ref(derivedOutput({ ...output, column, part: which, origin: `${output.origin}.${which}` }, scope));
  };
  const either = (whenExact: Expr, whenNoised: Expr): Expr => ({
    kind: 'ifNoised',
    witness: output.column,
    args: [whenExact, whenNoised, literal(whenNoised.type, null)],
    ...plain(whenNoised.type),
    location,
  });
  const zero = literal(float8, '0');
  if (part === 'stderr' && noised.kind === 'column') return either(zero, cell(part));
  const at = (value: Expr): Expr =>
    rewrite(noised, (each) => (each.kind === 'column' && each.column === output.column ? value : undefined));
  // An open end is NULL, and must stay so through an expression such as COALESCE.
  const endAt = (end: CellPart): Expr =>
    form('case', noised.type, [form('is not null', bool, [cell(end)]), at(cell(end)), literal(noised.type, null)]);
  const ends = (): Expr[] => [endAt('low'), endAt('high')];
  if (part !== 'stderr') {
    const slope = slopeOf(noised, output.column);
    if (slope) return either(exact, at(cell(slope > 0 === (part === 'low') ? 'low' : 'high')));
    // Without a known slope, a lone closed end belongs to the side of the value on which it lies.
    const closed = form('coalesce', noised.type, ends());
    const hasBoth = form(
      'and',
      bool,
      ends().map((end) => form('is not null', bool, [end])),
    );
    const outer = form(part === 'low' ? 'least' : 'greatest', noised.type, ends());
    const isOnSide = resolveOperator(['pg_catalog', part === 'low' ? '<' : '>'], [closed, noised], binder);
    return either(exact, form('case', noised.type, [hasBoth, outer, isOnSide, closed, literal(noised.type, null)]));
  }
  if (!isNumber(noised.type)) {
    throw new Refusal(`pacsql.stderr needs a number, not ${noised.type.display}`, {
      sqlstate: SqlState.datatypeMismatch,
      hint: 'Use pacsql.low and pacsql.high, or pass the aggregate alone.',
      location,
    });
  }
  const apply = (symbol: string, ...args: Expr[]): Expr =>
    resolveOperator(
      ['pg_catalog', symbol],
      args.map((arg) => convert(arg, float8, binder)),
      binder,
    );
  const distance = (pair: Expr[]): Expr => resolveFunction(['pg_catalog', 'abs'], [apply('-', ...pair)], binder);
  if (!binder.readsReleases || !isNumber(output.column.type))
    return either(zero, apply('/', distance(ends()), literal(float8, `${INTERVAL_WIDTH}`)));
  // A release's bounds hold for all questions at once, and say little of one. A whole step keeps a count from rounding.
  const step = form('greatest', float8, [
    resolveFunction(['pg_catalog', 'ceil'], [cell('stderr')], binder),
    literal(float8, '1'),
  ]);
  const value = ref(output.column);
  const moved = distance([at(convert(apply('+', value, step), value.type, binder)), at(value)]);
  return either(zero, apply('*', apply('/', moved, step), cell('stderr')));
}

const RISING = ['round', 'floor', 'ceil', 'ceiling', 'trunc', 'sqrt', 'exp', 'ln', 'log10', 'date_trunc'];

function signOf(expr: Expr): number {
  if (expr.kind === 'cast') return isNumber(expr.type) ? signOf(nth(expr.args, 0)) : 0;
  return (expr.kind === 'literal' && Math.sign(Number(expr.text))) || 0;
}

/** 1 if an expression never falls as the column rises, −1 if it never rises, and 0 if that is not plain. */
export function slopeOf(expr: Expr, column: Column): number {
  if (expr.kind === 'column') return Number(expr.column === column);
  const [inner, again] = expr.args.filter((arg) => columnsRead(arg).includes(column));
  if (!inner || again) return 0;
  const slope = slopeOf(inner, column);
  if (expr.kind === 'cast') return isNumber(inner.type) && isNumber(expr.type) ? slope : 0;
  if (expr.kind !== 'call' || !isBuiltIn(expr.operator ?? expr.routine)) return 0;
  const isFirst = inner === expr.args[0];
  const other = expr.args[Number(isFirst)];
  switch (expr.operator?.name) {
    case undefined:
      return RISING.includes(expr.routine.name) && isFirst !== (expr.routine.name === 'date_trunc') ? slope : 0;
    case '+':
      return slope;
    case '-':
      return isFirst && other ? slope : -slope;
    case '*':
      return slope * signOf(other!);
    case '/':
      return isFirst ? slope * signOf(other!) : 0;
    default:
      return 0;
  }
}

export function withNoisedCells(expr: Expr): Expr {
  return rewrite(expr, (part) => (part.kind === 'ifNoised' ? withNoisedCells(nth(part.args, 1)) : undefined));
}
