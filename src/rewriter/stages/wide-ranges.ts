/**
 * A planner that sees neither end of a range takes it to keep one row in 200, and loops over what it finds there. A
 * year or more keeps far more of nearly any table. So one end of such a range is spelled as a list of one, which an
 * index serves as well, and the planner then guesses one row in 9.
 */
import { isMomentType } from '../guard/times.js';
import { nth } from '../plan/build.js';
import type { Column, Expr, Plan } from '../plan/nodes.js';
import { operatorsOf, ownExprs, partsOf } from '../plan/traverse.js';
import { isBuiltIn } from '../plan/types.js';
import type { Dialect } from '../print/dialect.js';

const WIDE_MS = 360 * 86_400_000;

interface End {
  readonly expr: Expr;
  readonly column: Column;
  readonly operator: string;
  /** NaN unless it is written with the year first. */
  readonly day: number;
}

function endIn(expr: Expr): End[] {
  const [subject, limit] = expr.args;
  if (expr.kind !== 'call' || !expr.operator || expr.operator.quantifier || !isBuiltIn(expr.operator)) return [];
  if (subject?.kind !== 'column' || limit?.kind !== 'literal' || !isMomentType(subject.type)) return [];
  const day = Date.parse(/^\d{4}-\d\d-\d\d/.exec(limit.text ?? '')?.[0] ?? '');
  return [{ expr, column: subject.column, operator: expr.operator.name, day }];
}

export function withWideRanges(dialect: Dialect, measured: Plan): Dialect {
  const ends = operatorsOf(measured, 'closed').flatMap(ownExprs).flatMap(partsOf).flatMap(endIn);
  const starts = new Map(ends.filter(({ operator }) => /^>=?$/.test(operator)).map(({ column, day }) => [column, day]));
  const wide = new Map(
    ends
      .filter(({ operator, column, day }) => /^<=?$/.test(operator) && day - (starts.get(column) ?? NaN) >= WIDE_MS)
      .map(({ expr, operator }) => [expr, operator]),
  );
  return {
    ...dialect,
    operation(expr, args) {
      const value = dialect.operation(expr, args);
      const operator = wide.get(expr);
      return operator ? { ...value, sql: `(${nth(args, 0).sql} ${operator} ANY (ARRAY[${nth(args, 1).sql}]))` } : value;
    },
  };
}
