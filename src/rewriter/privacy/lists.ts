import type { Expr, Plan } from '../plan/nodes.js';
import { firstArgument } from '../plan/build.js';
import { isConstant, outerColumns } from '../plan/traverse.js';
import { isNumber } from '../plan/types.js';

const TAKES_PART = new Set(['->', '->>', '#>', '#>>', 'string_to_array', 'regexp_split_to_array', 'lower']);

/** Whether a list is no longer than something stored in a row. One that the query builds could have any length. */
export function isStored(expr: Expr, operators: readonly Plan[]): boolean {
  const stored = (part: Expr): boolean => isStored(part, operators);
  switch (expr.kind) {
    case 'column':
      return operators.some((operator) => {
        if (operator.kind === 'scan') return operator.columns.includes(expr.column);
        if (operator.kind === 'extend')
          return operator.definitions.some((each) => each.column === expr.column && stored(each.expr));
        if (operator.kind !== 'functions' || !operator.columns.includes(expr.column)) return false;
        const expands = (call: Expr): boolean =>
          call.kind === 'call' && call.routine.returnsSet && stored(firstArgument(call));
        return outerColumns(operator).length > 0 && operator.calls.every(expands);
      });
    case 'cast':
      return expr.typmod === -1 && !isNumber(firstArgument(expr).type) && stored(firstArgument(expr));
    case 'form':
      return (
        expr.form === 'coalesce' &&
        expr.args.every((arg) => stored(arg) || (arg.kind === 'literal' && (arg.text ?? '').length <= 2))
      );
    case 'call':
      return (
        TAKES_PART.has(expr.operator?.name ?? expr.routine.name) &&
        stored(firstArgument(expr)) &&
        expr.args.slice(1).every(isConstant)
      );
    default:
      return false;
  }
}
