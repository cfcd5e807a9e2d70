import type { Type } from '../../catalog/model.js';
import { convert } from '../bind/coerce.js';
import { resolveFunction, resolveOperator } from '../bind/resolve.js';
import type { Binder } from '../bind/scope.js';
import { define, extend, form, literal, newColumn, nth, plain, ref, shownBy } from '../plan/build.js';
import type { AggregateOutput, Expr, Plan, PlanOf, SortKey } from '../plan/nodes.js';
import { isNeverNull } from '../plan/nullability.js';
import { columnsRead, outerColumns, ownExprs } from '../plan/traverse.js';
import { isBuiltIn, isType } from '../plan/types.js';
import { sameGroups } from './groups.js';
import { NOBODY } from './ownership.js';
import type { Pass } from './pass.js';
import { cutsOf } from './rank-cuts.js';

type Window = PlanOf<'window'>;

const ENDS: readonly (readonly [types: RegExp, lowest: string, highest: string])[] = [
  [/^int2$/, '-32768', '32767'],
  [/^int4$/, '-2147483648', '2147483647'],
  [/^(int8|numeric|money|float[48])$/, '-1000000000000000', '1000000000000000'],
  [/^(date|timestamp|timestamptz)$/, '0001-01-02', '9999-12-30'],
  [/^interval$/, '-900 years', '900 years'],
];

/**
 * A window across units, restated so that other units reach a row only through released values. Undefined if it has
 * no such form.
 */
export function overReleased(window: Window, pass: Pass): Plan | undefined {
  const { call, partition, order, frame, column } = window.output;
  if (outerColumns(window).length > 0 || partition.some(shownBy)) return undefined;
  if (call.routine.kind !== 'a') return rankAmongUnits(window, pass);
  const coversPartition = frame
    ? [frame.start, frame.end].every(({ edge }) => edge.startsWith('UNBOUNDED')) && !frame.exclusion
    : order.length === 0;
  return coversPartition ? withCells(window, [{ column, call, part: 'value', origin: 'window' }], pass) : undefined;
}

/** The window's rows, each beside these aggregates of its partition. */
function withCells(window: Window, outputs: readonly AggregateOutput[], pass: Pass): Plan {
  const [keys = [], own = []] = [0, 1].map(() => window.output.partition.map((expr) => define('key', expr)));
  const named = outputs.map((output) => ({ ...output, origin: `${output.origin} ${output.column.id}` }));
  const right = pass.visit(
    { kind: 'aggregate', input: withoutOtherWindows(window), keys, outputs: named },
    NOBODY,
  ).plan;
  return { kind: 'join', type: 'left', left: extend(window.input, own), right, on: sameGroups(own, keys, pass.binder) };
}

/** A row's rank, from the released quantiles that it lies above. */
function rankAmongUnits(window: Window, pass: Pass): Plan | undefined {
  const { binder } = pass;
  const { types } = binder;
  const { call, order, column } = window.output;
  const key = order[0] && withNullsPlaced(order[0], window.input);
  const cuts = cutsOf(window.output, pass.query);
  if (!key || !cuts) return undefined;
  const { fractions, ranking, inclusive, ranks } = cuts;
  if (fractions.length === 0) return extend(window.input, [{ column, expr: literal(column.type, `${ranks[0]}`) }]);

  const quantiles = fractions.map((at): AggregateOutput => {
    const args = [literal(types.named('float8'), `${at}`)];
    const { routine, type } = resolveFunction(['pg_catalog', 'percentile_disc'], [...args, key.expr], binder);
    return {
      column: newColumn(call.routine.name, plain(type)),
      call: { routine, type, args, order: [key], distinct: false, withinGroup: true, ranking, location: call.location },
      part: 'value',
      origin: 'cut',
    };
  });
  pass.notices.add(
    `${call.routine.name} across individuals is read off released quantiles, and gives equal values one rank`,
  );

  const apply = (symbol: string, ...args: Expr[]): Expr => resolveOperator(['pg_catalog', symbol], args, binder);
  const int4 = types.named('int4');
  const value = define('value', asReleased(key.expr, binder));
  const passes = `${key.descending ? '<' : '>'}${inclusive ? '=' : ''}`;
  const passed = quantiles.map((cut) => convert(apply(passes, ref(value.column), ref(cut.column)), int4, binder));
  const list = literal(types.of(column.type.array), `{${ranks.join()}}`);
  const expr = form('subscript', column.type, [list, sum([literal(int4, '1'), ...passed], apply)]);
  return extend(extend(withCells(window, quantiles, pass), [value]), [{ column, expr }]);
}

function sum(terms: readonly Expr[], apply: (symbol: string, ...args: Expr[]) => Expr): Expr {
  const half = terms.length >> 1;
  return half === 0 ? nth(terms, 0) : apply('+', sum(terms.slice(0, half), apply), sum(terms.slice(half), apply));
}

/** A cut passes through a float, so a value with more digits than that would not equal its own cut. */
function asReleased(value: Expr, binder: Binder): Expr {
  if (!isType(value.type, 'numeric') || value.typmod !== -1) return value;
  return convert(convert(value, binder.types.named('float8'), binder), value.type, binder);
}

/** A quantile skips NULLs, but a rank counts them at one end. */
function withNullsPlaced(key: SortKey, rows: Plan): SortKey | undefined {
  const { expr, descending, nullsFirst } = key;
  const end = endOf(expr.type, descending === nullsFirst);
  if (end === undefined) return undefined;
  return isNeverNull(expr, rows) ? key : { ...key, expr: form('coalesce', expr.type, [expr, literal(expr.type, end)]) };
}

function endOf(type: Type, highest: boolean): string | undefined {
  return ENDS.find(([names]) => isBuiltIn(type) && names.test(type.name))?.[highest ? 2 : 1];
}

/** Earlier windows of the same SELECT change no row, and each would be released all over again. */
function withoutOtherWindows(window: Window): Plan {
  const read = ownExprs(window).flatMap(columnsRead);
  let rows = window.input;
  while (rows.kind === 'window' && !read.includes(rows.output.column)) rows = rows.input;
  return rows;
}
