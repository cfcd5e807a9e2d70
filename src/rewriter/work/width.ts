/** Postgres fails on a row that is too wide only when it forms one, so one unit could decide whether it does. */
import { Refusal, SqlState } from '../../sql/refusal.js';
import { isMeasuredInBytes } from '../guard/sizes.js';
import { nth, ref } from '../plan/build.js';
import type { Column, Expr, Plan } from '../plan/nodes.js';
import { columnsRead, isConstant, operatorsOf, ownExprs } from '../plan/traverse.js';

/** A row has 1,664 columns at most, and a sort may carry each value twice. */
const MAX_COLUMNS = 750;
/** It has a gigabyte at most, and each computed text, array or document can have a few megabytes. */
const MAX_COMPUTED_TEXTS = 200;

const isComputed = (expr: Expr): boolean => expr.kind !== 'column' && !isConstant(expr);

/** Counts over the whole stage, since Postgres merges subqueries and reorders joins. */
export function checkWidth(measured: Plan): void {
  const operators = operatorsOf(measured, 'closed').filter(({ kind }) => kind !== 'measure');
  const arms = operators.flatMap((plan) => (plan.kind === 'setOperation' ? plan.arms : []));
  const read = new Set([...operators.flatMap(ownExprs).flatMap(columnsRead), ...arms.flatMap((arm) => arm.columns)]);
  const keys = operators.flatMap((plan) => {
    if (plan.kind === 'aggregate') return plan.keys.map(({ expr }) => expr);
    return plan.kind === 'window' || plan.kind === 'sort' ? ownExprs(plan) : [];
  });
  if (read.size + keys.filter(isComputed).length > MAX_COLUMNS) throw tooWide(`use at most ${MAX_COLUMNS} columns`);

  const stored = storedColumns(operators);
  const exprs = operators.flatMap((plan) => (plan.kind === 'extend' || plan.kind === 'values' ? [] : ownExprs(plan)));
  const texts = [...[...read].map((column) => ref(column)), ...exprs].filter(
    (expr) => isMeasuredInBytes(expr.type) && (expr.kind === 'column' ? !stored(expr.column) : isComputed(expr)),
  );
  if (texts.length > MAX_COMPUTED_TEXTS) throw tooWide(`compute at most ${MAX_COMPUTED_TEXTS} columns of text`);
}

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
