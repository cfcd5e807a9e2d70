/** Postgres fails on a row that is too wide only when it forms one, so one unit could decide whether it does. */
import { sum } from '../../mechanisms/sums.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { isMeasuredInBytes } from '../guard/sizes.js';
import { picksAmongTies, withoutTies } from '../guard/windows.js';
import { isRow, nth, ref } from '../plan/build.js';
import type { Column, Expr, Plan } from '../plan/nodes.js';
import { columnsOf, columnsRead, isConstant, operatorsOf, ownExprs, partsOf } from '../plan/traverse.js';
import { hasOneSpelling, isCitext, isText, isType } from '../plan/types.js';
import { hasFixedSize } from './sizes.js';

/** A row has 1,664 columns at most, and a sort may carry each value twice. */
const MAX_COLUMNS = 750;
/** It has a gigabyte at most, and each computed text can have four megabytes. */
const MAX_COMPUTED_TEXTS = 200;
/** An array or a document can be this many times as large as the text that it was read from. */
const TEXTS_IN_A_DOCUMENT = 4;

/** Counts over the whole stage, since Postgres merges subqueries and reorders joins. */
export function checkWidth(measured: Plan): void {
  const operators = operatorsOf(measured, 'closed').filter(({ kind }) => kind !== 'measure');
  const read = columnsUsed(operators);
  if (read.size + operators.flatMap(keysOf).length > MAX_COLUMNS) throw tooWide(`use at most ${MAX_COLUMNS} columns`);

  const stored = storedColumns(operators);
  const exprs = operators.flatMap((plan) => (plan.kind === 'extend' || plan.kind === 'values' ? [] : ownExprs(plan)));
  const unpacked = operators.flatMap((plan) => unpackedBy(plan, read));
  const made = [...[...read].map((column) => ref(column)), ...exprs].filter(
    (expr) => (isMeasuredInBytes(expr.type) || isRow(expr)) && !(expr.kind === 'column' && stored(expr.column)),
  );
  if (sum([...made, ...unpacked].map(textsIn)) > MAX_COMPUTED_TEXTS)
    throw tooWide(`compute at most ${MAX_COMPUTED_TEXTS} columns of text, or a quarter as many arrays and documents,`);
}

export function columnsUsed(operators: readonly Plan[]): ReadonlySet<Column> {
  const exprs = operators.flatMap((plan) => (plan.kind === 'measure' ? [] : ownExprs(plan)));
  const arms = operators.flatMap((plan) => (plan.kind === 'setOperation' ? plan.arms : []));
  const outputs = exprs.flatMap(partsOf).flatMap((part) => (part.kind === 'subquery' ? part.outputs : []));
  return new Set([...exprs.flatMap(columnsRead), ...arms.flatMap((arm) => arm.columns), ...outputs]);
}

/** What may take a column of its own: all that is sorted or aggregated, and each comparison that could be a join's key. */
function keysOf(plan: Plan): Expr[] {
  const exprs = ownExprs(plan);
  const couldJoin = (expr: Expr): boolean =>
    expr.kind === 'call' &&
    isType(expr.type, 'bool') &&
    expr.args.every((arg) => !isConstant(arg)) &&
    expr.args.some(({ kind }) => kind !== 'column');
  const sorted = /^(aggregate|window|sort)$/.test(plan.kind) ? exprs.filter(({ kind }) => kind !== 'column') : [];
  return [...sorted, ...exprs.flatMap(partsOf).filter(couldJoin)];
}

/** The values that an operator writes out in full, even stored ones, to give equal ones one spelling or one order. */
function unpackedBy(plan: Plan, read: ReadonlySet<Column>): Expr[] {
  const breaksTies =
    (plan.kind === 'sort' && picksAmongTies(plan)) || (plan.kind === 'window' && withoutTies(plan.output));
  const isGrouped = plan.kind === 'setOperation' && plan.operator !== 'UNION ALL';
  const columns = breaksTies || isGrouped ? [...columnsOf(plan)].filter((column) => read.has(column)) : [];
  const values = plan.kind === 'aggregate' ? ownExprs(plan) : columns.map((column) => ref(column));
  return values.filter((expr) => !hasOneSpelling(expr) && !hasFixedSize(expr) && !isType(expr.type, 'numeric'));
}

const textsIn = ({ type }: Expr): number => (isText(type) || isCitext(type) ? 1 : TEXTS_IN_A_DOCUMENT);

/** A long stored value, and any copy of it, is only a pointer. */
function storedColumns(operators: readonly Plan[]): (column: Column) => boolean {
  const sources = new Map<Column, readonly Column[]>();
  for (const plan of operators) {
    if (plan.kind === 'scan') for (const column of plan.columns) sources.set(column, []);
    const definitions = plan.kind === 'extend' ? plan.definitions : plan.kind === 'aggregate' ? plan.keys : [];
    for (const { column, expr } of definitions) if (expr.kind === 'column') sources.set(column, [expr.column]);
    if (plan.kind !== 'setOperation') continue;
    for (const [index, column] of plan.columns.entries()) {
      const copied = plan.arms.map((arm) => nth(arm.columns, index));
      sources.set(column, copied);
    }
  }
  const known = new Map<Column, boolean>();
  const isStored = (column: Column): boolean => {
    if (!known.has(column)) known.set(column, true).set(column, sources.get(column)?.every(isStored) ?? false);
    return known.get(column) as boolean;
  };
  return isStored;
}

const tooWide = (limit: string): Refusal =>
  new Refusal(`a query may ${limit} from private rows`, {
    sqlstate: SqlState.statementTooComplex,
    hint: 'Select only the columns that you need, or split the query.',
  });
