import { firstArgument } from './build.js';
import { isSeries } from './join-block.js';
import type { Column, Expr, Plan } from './nodes.js';
import { memoized } from './traverse.js';
import { withoutLosslessCasts } from './types.js';

/** Columns that hold no NULL. Computed values are left out, since a guard may turn any of them into one. */
export const nonNullColumns: (plan: Plan) => ReadonlySet<Column> = memoized((plan: Plan) => new Set(derive(plan)));

export function isNeverNull(expr: Expr, plan: Plan): boolean {
  const bare = withoutLosslessCasts(expr);
  return bare.kind === 'column' ? nonNullColumns(plan).has(bare.column) : bare.kind === 'literal' && bare.text !== null;
}

function derive(plan: Plan): Iterable<Column> {
  switch (plan.kind) {
    case 'scan':
      // Postgres does not enforce a foreign table's constraints, but its planner trusts them, and so do we.
      return plan.columns.filter((_, index) => plan.relation.columns[index]?.notNull ?? true);
    case 'functions':
      return isSeries(plan) ? plan.columns : [];
    case 'values':
    case 'release':
      return [];
    case 'filter':
      return [...nonNullColumns(plan.input), ...plan.conjuncts.flatMap(requiredBy)];
    case 'extend':
      return [
        ...nonNullColumns(plan.input),
        ...plan.definitions.filter(({ expr }) => isNeverNull(expr, plan.input)).map(({ column }) => column),
      ];
    case 'aggregate':
      return plan.keys.filter(({ expr }) => isNeverNull(expr, plan.input)).map(({ column }) => column);
    case 'join':
      if (plan.type === 'full') return [];
      if (plan.type === 'left') return nonNullColumns(plan.left);
      return [...nonNullColumns(plan.left), ...nonNullColumns(plan.right), ...plan.on.flatMap(requiredBy)];
    case 'setOperation':
      return plan.columns.filter((_, index) =>
        plan.arms.every((arm) => nonNullColumns(arm.plan).has(arm.columns[index] as Column)),
      );
    case 'window':
    case 'sort':
      return nonNullColumns(plan.input);
  }
}

/** Columns that must not be NULL for a condition to be true. */
export function requiredBy(condition: Expr): Column[] {
  return strictIn(condition.kind === 'form' && condition.form === 'is not null' ? firstArgument(condition) : condition);
}

/** Columns whose being NULL makes the expression NULL. */
export function strictIn(expr: Expr): Column[] {
  if (expr.kind === 'column') return [expr.column];
  const strict = expr.kind === 'cast' || (expr.kind === 'call' && expr.routine.strict && !expr.operator?.quantifier);
  return strict ? expr.args.flatMap(strictIn) : [];
}
