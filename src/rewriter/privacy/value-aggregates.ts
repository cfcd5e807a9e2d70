import { countOfRows } from '../bind/resolve.js';
import { define, extend, filter, form, literal, newColumn, nth, plain, ref, SINGLE_ROW } from '../plan/build.js';
import type { AggregateCall, AggregateOutput, Definition, Expr, Plan, PlanOf } from '../plan/nodes.js';
import { identityOf, isConstant, mapCall, rewrite } from '../plan/traverse.js';
import { isNumber, isType, withoutLosslessCasts } from '../plan/types.js';
import { sameGroups } from './groups.js';
import { tryMeasure } from './key-sets.js';
import { NOBODY } from './ownership.js';
import type { Pass } from './pass.js';

type Aggregate = PlanOf<'aggregate'>;

const valuesOf = ({ args, order }: AggregateCall): Expr[] => [...args, ...order.map(({ expr }) => expr)];

/** No noise can be added to its result, but it needs only the distinct values, or how often each occurs. */
function needsValues(call: AggregateCall): boolean {
  const { name } = call.routine;
  if (name !== 'min' && name !== 'max')
    return /^(mode|every|bool_and|bool_or|bit_and|bit_or)$/.test(name) || (call.distinct && name !== 'count');
  return !isNumber(call.type) && !isType(call.type, 'money', 'date', 'time', 'timestamp', 'timestamptz', 'interval');
}

/** Releases the values that such aggregates take, applies them to those, and joins the results to the other cells. */
export function withValueAggregates(original: Aggregate, pass: Pass): Plan | undefined {
  const wanted = original.outputs.filter(({ call, part }) => needsValues(call) && part === 'value');
  if (wanted.length === 0) return undefined;
  const parts = wanted.map((output) => overValues(original, output, pass));
  if (parts.includes(undefined)) return undefined;
  const rest = { ...original, outputs: original.outputs.filter(({ call }) => !needsValues(call)) };
  const groups = rest.keys.length + rest.outputs.length === 0 ? SINGLE_ROW : pass.visit(rest, NOBODY).plan;
  for (const { column } of wanted) pass.noise.set(column, 'inherited');
  return parts.reduce((left: Plan, part): Plan => {
    const { plan, keys } = part as Part;
    return { kind: 'join', type: 'left', left, right: plan, on: sameGroups(original.keys, keys, pass.binder) };
  }, groups);
}

interface Part {
  readonly plan: Plan;
  readonly keys: readonly Definition[];
}

function overValues({ input, keys: groupKeys }: Aggregate, output: AggregateOutput, pass: Pass): Part | undefined {
  const { call } = output;
  const { types } = pass.binder;
  const keys = groupKeys.map(({ column, expr }) => define(column.name, expr));
  const varying = new Map(
    valuesOf(call)
      .map(withoutLosslessCasts)
      .filter((expr, index) => index === 0 || !isConstant(expr))
      .map((expr) => [identityOf(expr), define('value', expr)]),
  );
  const count = {
    ...output,
    column: newColumn('count', plain(types.named('int8'))),
    call: countOfRows(pass.binder),
    origin: `${output.origin}.count`,
  };
  const isMode = call.routine.name === 'mode';
  const rows = filter(input, call.filter ? [call.filter] : []);
  const released = tryMeasure(
    { kind: 'aggregate', input: rows, keys: [...keys, ...varying.values()], outputs: isMode ? [count] : [] },
    pass,
  );
  if (!released) return undefined;
  const onValues = mapCall({ ...call, filter: undefined }, (expr) =>
    rewrite(expr, (part) => {
      const value = varying.get(identityOf(part));
      return value && ref(value.column);
    }),
  );
  if (!isMode) {
    const again = keys.map(({ column }) => define(column.name, ref(column)));
    return {
      plan: { kind: 'aggregate', input: released, isCell: true, keys: again, outputs: [{ ...output, call: onValues }] },
      keys: again,
    };
  }
  const value = nth(onValues.order, 0);
  const distinctOn = keys.map(({ column }) => ref(column));
  const commonest: Plan = {
    kind: 'sort',
    input: filter(released, [form('is not null', types.bool, [value.expr])]),
    order: [...distinctOn, ref(count.column)]
      .map((expr) => ({ expr, descending: true, nullsFirst: false }))
      .concat(value),
    distinctOn,
    limit: keys.length === 0 ? literal(types.named('int8'), '1') : undefined,
    withTies: false,
  };
  return { plan: extend(commonest, [{ column: output.column, expr: value.expr }]), keys };
}
