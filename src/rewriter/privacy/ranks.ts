import type { Type } from '../../catalog/model.js';
import { convert } from '../bind/coerce.js';
import { resolveFunction, resolveOperator } from '../bind/resolve.js';
import { define, extend, form, literal, newColumn, nth, plain, ref } from '../plan/build.js';
import type { AggregateOutput, Expr, Plan, PlanOf, SortKey } from '../plan/nodes.js';
import { isNeverNull } from '../plan/nullability.js';
import { columnsRead, outerColumns, ownExprs } from '../plan/traverse.js';
import { isBuiltIn } from '../plan/types.js';
import { sameGroups } from './groups.js';
import { NOBODY } from './ownership.js';
import type { Pass } from './pass.js';

/** How many steps `percent_rank` and `cume_dist` take from 0 to 1. */
const STEPS = 20;
const MAX_TILES = 100;

const ENDS: readonly (readonly [types: RegExp, lowest: string, highest: string])[] = [
  [/^int2$/, '-32768', '32767'],
  [/^int[48]$/, '-2147483648', '2147483647'],
  [/^(numeric|float[48])$/, '-1000000000000000', '1000000000000000'],
  [/^(date|timestamp|timestamptz)$/, '0001-01-02', '9999-12-30'],
  [/^interval$/, '-900 years', '900 years'],
];

function endsOf(type: Type): readonly string[] | undefined {
  return isBuiltIn(type)
    ? ENDS.find(([types]) => types.test(type.name))
        ?.slice(1)
        .map(String)
    : undefined;
}

/**
 * A row's rank among all units, from the released quantiles that it lies above. Other units then reach it only through
 * noised values. Undefined for any other window.
 */
export function rankAmongUnits(window: PlanOf<'window'>, pass: Pass): Plan | undefined {
  const { binder } = pass;
  const { call, partition, order, column } = window.output;
  const [tiles] = call.args;
  const steps = /^(percent_rank|cume_dist)$/.test(call.routine.name)
    ? STEPS
    : call.routine.name === 'ntile' && tiles?.kind === 'literal'
      ? Number(tiles.text)
      : 0;
  const [first] = order;
  const key = first && withNullsPlaced(first, window.input);
  if (!key || !(steps >= 2 && steps <= MAX_TILES) || outerColumns(window).length > 0) return undefined;

  const float8 = binder.types.named('float8');
  const cuts = Array.from({ length: steps - 1 }, (_, index): AggregateOutput => {
    const fraction = literal(float8, `${(index + 1) / steps}`);
    const { routine, type } = resolveFunction(['pg_catalog', 'percentile_disc'], [fraction, key.expr], binder);
    const quantile = {
      routine,
      type,
      args: [fraction],
      order: [key],
      distinct: false,
      withinGroup: true,
      location: call.location,
    };
    const cut = newColumn(call.routine.name, plain(type));
    return { column: cut, call: quantile, part: 'value', origin: `cut ${cut.id}` };
  });
  const keys = partition.map((expr) => define('key', expr));
  const released = pass.visit(
    { kind: 'aggregate', input: withoutOtherWindows(window), keys, outputs: cuts },
    NOBODY,
  ).plan;
  pass.notices.add(
    `${call.routine.name} across individuals is read off ${steps - 1} released quantiles, and gives equal values one rank`,
  );

  const apply = (symbol: string, ...args: Expr[]): Expr => resolveOperator(['pg_catalog', symbol], args, binder);
  const passed = cuts.map((cut) =>
    convert(apply(key.descending ? '<' : '>', key.expr, ref(cut.column)), binder.types.named('int4'), binder),
  );
  const rank = tiles
    ? apply('+', sum(passed, apply), literal(column.type, '1'))
    : apply('/', apply('+', sum(passed, apply), literal(float8, '0.5')), literal(float8, `${steps}`));
  const own = partition.map((expr) => define('key', expr));
  const on = sameGroups(own, keys, binder);
  return extend({ kind: 'join', type: 'left', left: extend(window.input, own), right: released, on }, [
    { column, expr: rank },
  ]);
}

function sum(terms: readonly Expr[], apply: (symbol: string, ...args: Expr[]) => Expr): Expr {
  const half = terms.length >> 1;
  return half === 0 ? nth(terms, 0) : apply('+', sum(terms.slice(0, half), apply), sum(terms.slice(half), apply));
}

/** A quantile skips NULLs, but a rank counts them at one end. */
function withNullsPlaced(key: SortKey, rows: Plan): SortKey | undefined {
  const { expr, descending, nullsFirst } = key;
  const end = endsOf(expr.type)?.[Number(descending === nullsFirst)];
  if (end === undefined) return undefined;
  return isNeverNull(expr, rows) ? key : { ...key, expr: form('coalesce', expr.type, [expr, literal(expr.type, end)]) };
}

/** Earlier windows of the same SELECT change no row, and each would be ranked all over again. */
function withoutOtherWindows(window: PlanOf<'window'>): Plan {
  const read = ownExprs(window).flatMap(columnsRead);
  let rows = window.input;
  while (rows.kind === 'window' && !read.includes(rows.output.column)) rows = rows.input;
  return rows;
}
