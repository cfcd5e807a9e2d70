import type { FuncCall } from '@pgsql/types';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { form, literal, newColumn, nth, plain, ref } from '../plan/build.js';
import type { CellPart, Expr } from '../plan/nodes.js';
import { columnsRead, rewrite } from '../plan/traverse.js';
import { isNumber } from '../plan/types.js';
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
  const { binder } = scope;
  const float8 = binder.types.named('float8');
  const location = locationOf(call, scope);
  const [exact, extra] = (call.args ?? []).map((arg) => binder.expr(arg, scope));
  const noised = exact && withNoisedCells(exact);
  const read = noised ? columnsRead(noised) : [];
  const [output, second] = scope.collected.aggregates.filter(({ column }) => read.includes(column));
  if (!exact || !noised || extra || !output || second || output.part !== 'value' || call.over || call.agg_filter) {
    throw new Refusal(`pacsql.${part} takes one aggregate, or an expression over one`, {
      sqlstate: SqlState.groupingError,
      hint: `Write pacsql.${part}(sum(x)) beside sum(x), in the SELECT that aggregates.`,
      location,
    });
  }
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
  const ends = (): Expr[] => [at(cell('low')), at(cell('high'))];
  if (part !== 'stderr') return either(exact, form(part === 'low' ? 'least' : 'greatest', noised.type, ends()));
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

function withNoisedCells(expr: Expr): Expr {
  return rewrite(expr, (part) => (part.kind === 'ifNoised' ? withNoisedCells(nth(part.args, 1)) : undefined));
}
