import { convert } from '../bind/coerce.js';
import { resolveFunction, resolveOperator } from '../bind/resolve.js';
import type { Binder } from '../bind/scope.js';
import { define, extend, form, literal, newColumn, nth, plain, project, ref } from '../plan/build.js';
import { flatten } from '../plan/join-block.js';
import type { AggregateCall, AggregateOutput, Column, Definition, Expr, Plan, PlanOf } from '../plan/nodes.js';
import { requiredBy, strictIn } from '../plan/nullability.js';
import { columnsOf, outerColumns, readsPrivateRows } from '../plan/traverse.js';
import { isBuiltIn, isNumber, isType } from '../plan/types.js';
import { RARE_VALUES } from './key-sets.js';
import { skipsUnmatched } from './outer-join.js';
import { NOBODY } from './ownership.js';
import type { Pass } from './pass.js';

/**
 * Rows that cannot be measured together, such as private and public ones, can be aggregated a part at a time and the
 * results put together.
 */

type Aggregate = PlanOf<'aggregate'>;

/**
 * The plan once for each part of one operator's rows. Undefined unless everything above that operator treats its
 * rows one at a time.
 */
export function distributed(plan: Plan, whole: Plan, parts: readonly Plan[]): Plan[] | undefined {
  if (plan === whole) return [...parts];
  if (plan.kind === 'filter' || plan.kind === 'extend')
    return distributed(plan.input, whole, parts)?.map((input) => ({ ...plan, input }));
  if (plan.kind !== 'join' || plan.type === 'full') return undefined;
  return (
    distributed(plan.left, whole, parts)?.map((left) => ({ ...plan, left })) ??
    (plan.type === 'inner' ? distributed(plan.right, whole, parts)?.map((right) => ({ ...plan, right })) : undefined)
  );
}

/** One of the calls that an aggregate is put together from, with its column in each part that adds to it. */
interface Piece {
  readonly call: AggregateCall;
  readonly cells: readonly (Column | undefined)[];
  readonly column: Column;
}

/** `inputs` hold the aggregate's rows between them. Undefined if one of its calls cannot be put together. */
export function byParts(original: Aggregate, inputs: readonly Plan[], pass: Pass): Plan | undefined {
  const { binder } = pass;
  if (outerColumns(original).length > 0) return undefined;
  const wanted = original.outputs.filter(({ denominator, part }) => part === 'value' && !denominator);
  const isPrivate = inputs.map((input) => flatten(input).leaves.some(readsPrivateRows));
  const blanks = inputs.map(blanksOf);
  const pieces = wanted.map(({ call }) =>
    piecesOf(call, binder).map((piece): Piece => {
      const cell = (): Column => newColumn(piece.routine.name, plain(piece.type));
      const cells = blanks.map((blank) => (skipsUnmatched(piece, { blank }) ? undefined : cell()));
      return { call: piece, cells, column: cell() };
    }),
  );
  const all = pieces.flat();
  if (!all.every(({ call, cells }) => combinerOf(call, cells))) return undefined;

  const arms = inputs.map((input, index) => {
    const keys = original.keys.map(({ column, expr }) => define(column.name, expr));
    const outputs = all.flatMap(({ call, cells }) => (cells[index] ? [outputOf(cells[index], call)] : []));
    const { plan, own } = pass.visit({ kind: 'aggregate', input, keys, outputs }, NOBODY);
    const values = all.map(({ call, cells }) => (cells[index] ? ref(cells[index]) : literal(call.type, null)));
    const flag = literal(binder.types.bool, `${isPrivate[index]}`);
    return own.strands.length === 0 && project(plan, [...keys.map(({ column }) => ref(column)), ...values, flag]);
  });
  if (!arms.every((arm) => arm !== false)) return undefined;
  const keys = original.keys.map(({ column }) => newColumn(column.name, column, column));
  const measured = newColumn('measured', plain(binder.types.bool));
  const columns = [...keys, ...all.map(({ column }) => column), measured];

  const outputs: AggregateOutput[] = [];
  const apply = (symbol: string, ...args: Expr[]): Expr => resolveOperator(['pg_catalog', symbol], args, binder);
  const isSet = (expr: Expr): Expr => form('is not null', binder.types.bool, [expr]);
  const over = (name: string, arg: Expr, filter?: Expr): Expr => {
    const call = { ...callOf(name, arg, binder), filter };
    const result = newColumn(name, plain(call.type));
    outputs.push(outputOf(result, call));
    return ref(result);
  };
  const total = ({ call, cells, column }: Piece, term = ref(column)): Expr => {
    const name = combinerOf(call, cells) as string;
    const value = over(name, term);
    if (name !== 'sum') return value;
    const zero = literal(value.type, '0');
    if (pass.exact || !cells.some((cell, index) => cell && isPrivate[index]))
      return call.routine.name === 'count' ? form('coalesce', value.type, [value, zero]) : value;
    // Where the private part was withheld, a total of 0 would pass for a count of nobody.
    const isShown = isSet(over('max', term, ref(measured)));
    return form('case', value.type, [isShown, value, form('nullif', value.type, [value, zero])]);
  };
  // A mean of the parts' means stays among them, where a noised sum over a noised count could be anything.
  const mean = (means: Piece, counts: Piece): Expr => {
    const [value, weight] = [ref(means.column), ref(counts.column)];
    const weights = over('sum', weight, isSet(value));
    const divisor = form('nullif', weights.type, [weights, literal(weights.type, '0')]);
    return apply('/', total(means, apply('*', value, weight)), divisor);
  };
  const results = wanted.map(({ column }, index): Definition => {
    const [first, counts] = nth(pieces, index) as [Piece, Piece?];
    return { column, expr: convert(counts ? mean(first, counts) : total(first), column.type, binder) };
  });
  for (const { column } of original.outputs) pass.noise.set(column, 'inherited');
  if (!pass.exact) pass.notices.add(RARE_VALUES);
  const grouped: Plan = {
    kind: 'aggregate',
    input: { kind: 'setOperation', operator: 'UNION ALL', arms, columns },
    keys: original.keys.map(({ column }, index) => ({ column, expr: ref(nth(keys, index)) })),
    outputs,
    isCell: true,
  };
  return extend(grouped, results);
}

function outputOf(column: Column, call: AggregateCall): AggregateOutput {
  return { column, call, part: 'value', origin: `part ${column.id}` };
}

function callOf(name: string, arg: Expr, binder: Binder): AggregateCall {
  const { routine, type, args } = resolveFunction(['pg_catalog', name], [arg], binder);
  return { routine, type, args, distinct: false, order: [], withinGroup: false };
}

function piecesOf(call: AggregateCall, binder: Binder): AggregateCall[] {
  const isMean = call.routine.name === 'avg' && !call.distinct;
  return isMean ? [call, { ...callOf('count', nth(call.args, 0), binder), filter: call.filter }] : [call];
}

/** The aggregate that puts the parts' values together. Any will do for a value that only one part has. */
function combinerOf({ routine, distinct, type }: AggregateCall, cells: Piece['cells']): string | undefined {
  const isAlone = cells.filter(Boolean).length <= 1;
  if (!isBuiltIn(routine)) return undefined;
  if (/^(min|max|bool_and|bool_or|every)$/.test(routine.name)) return routine.name;
  if (/^(count|sum|avg)$/.test(routine.name) && (!distinct || isAlone)) return 'sum';
  return isAlone && (isNumber(type) || isType(type, 'text', 'interval')) ? 'max' : undefined;
}

/** The columns that are NULL in all of a plan's rows. */
function blanksOf(input: Plan): Set<Column> {
  const blank = new Set<Column>();
  const isNull = (expr: Expr): boolean =>
    expr.kind === 'literal' ? expr.text === null : strictIn(expr).some((column) => blank.has(column));
  for (const operator of flatten(input).operators) {
    const definitions = operator.kind === 'extend' ? operator.definitions : [];
    for (const { column, expr } of definitions) if (isNull(expr)) blank.add(column);
    const neverMatches = operator.kind === 'join' && operator.on.flatMap(requiredBy).some((each) => blank.has(each));
    if (neverMatches) for (const column of columnsOf(operator.right)) blank.add(column);
  }
  return blank;
}
