import { firstArgument, nth } from './build.js';
import { isSeries } from './join-block.js';
import type { Column, Expr, Plan } from './nodes.js';
import { identityOf, memoized } from './traverse.js';
import { isLostInGroups, withoutLosslessCasts } from './types.js';

/** Columns that hold no NULL. Computed values are left out, since a guard may turn any of them into one. */
const nonNullColumns: (plan: Plan) => ReadonlySet<Column> = memoized((plan: Plan) => new Set(derive(plan)));

export function isNeverNull(expr: Expr, plan: Plan): boolean {
  const bare = withoutLosslessCasts(expr);
  return bare.kind === 'column' ? nonNullColumns(plan).has(bare.column) : bare.kind === 'literal' && bare.text !== null;
}

function derive(plan: Plan): Iterable<Column> {
  switch (plan.kind) {
    case 'scan':
      // Postgres does not enforce a foreign table's constraints, but its planner trusts them, and so do we.
      return plan.columns.filter((_, index) => {
        const declared = plan.relation.columns[index];
        return !declared || (declared.notNull && !declared.generated?.virtual);
      });
    case 'functions':
      return isSeries(plan) ? plan.columns : [];
    case 'values':
    case 'measure':
      return [];
    case 'filter':
      return [...nonNullColumns(plan.input), ...plan.conjuncts.flatMap(requiredBy)];
    case 'extend':
      return [
        ...nonNullColumns(plan.input),
        ...plan.definitions.filter(({ expr }) => isNeverNull(expr, plan.input)).map(({ column }) => column),
      ];
    case 'aggregate':
      return plan.keys
        .filter(({ expr }) => !isLostInGroups(expr) && isNeverNull(expr, plan.input))
        .map(({ column }) => column);
    case 'join':
      if (plan.type === 'full') return [];
      if (plan.type === 'left') return nonNullColumns(plan.left);
      return [...nonNullColumns(plan.left), ...nonNullColumns(plan.right), ...plan.on.flatMap(requiredBy)];
    case 'setOperation':
      return plan.columns.filter(
        (column, index) =>
          !isLostInGroups(column) &&
          plan.arms.every((arm) => nonNullColumns(arm.plan).has(arm.columns[index] as Column)),
      );
    case 'window':
    case 'sort':
      return nonNullColumns(plan.input);
  }
}

const inAll = ([first = [], ...others]: readonly (readonly Column[])[]): Column[] =>
  first.filter((column) => others.every((columns) => columns.includes(column)));

/** Columns that must not be NULL for a condition to be true. */
export function requiredBy(condition: Expr): Column[] {
  if (condition.kind === 'call' && condition.operator?.quantifier === 'ANY') return strictIn(firstArgument(condition));
  if (condition.kind !== 'form') return strictIn(condition);
  if (condition.form === 'and' || condition.form === 'is true') return condition.args.flatMap(requiredBy);
  if (condition.form === 'or') return inAll(condition.args.map(requiredBy));
  return strictIn(
    condition.form === 'is not null' || condition.form === 'is false' ? firstArgument(condition) : condition,
  );
}

/** The conditions and results of a CASE, and its default. */
export function branchesOf({ args }: Expr): { readonly branches: (readonly [Expr, Expr])[]; readonly otherwise: Expr } {
  const branches = args.flatMap((arg, index) => (index % 2 === 1 ? [[nth(args, index - 1), arg] as const] : []));
  return { branches, otherwise: nth(args, args.length - 1) };
}

/** The one value that a CASE or NULLIF has wherever it is not NULL; otherwise the expression itself. */
export function unlessNull(expr: Expr): Expr {
  if (expr.kind !== 'form') return expr;
  if (expr.form === 'nullif') return unlessNull(nth(expr.args, 0));
  if (expr.form !== 'case') return expr;
  const { branches, otherwise } = branchesOf(expr);
  const [first, ...others] = [...branches.map(([, result]) => result), otherwise]
    .filter((result) => result.kind !== 'literal' || result.text !== null)
    .map(unlessNull);
  return first && others.every((other) => identityOf(other) === identityOf(first)) ? first : expr;
}

/** Columns whose being NULL makes the expression NULL. */
export function strictIn(expr: Expr): Column[] {
  if (expr.kind === 'column') return [expr.column];
  if (expr.kind === 'form' && expr.form === 'case') {
    const { branches, otherwise } = branchesOf(expr);
    const byDefault = otherwise.kind === 'literal' && otherwise.text === null ? [] : [strictIn(otherwise)];
    return inAll([
      ...branches.map(([condition, result]) => [...requiredBy(condition), ...strictIn(result)]),
      ...byDefault,
    ]);
  }
  const strict =
    expr.kind === 'cast' ||
    (expr.kind === 'form' && expr.form === 'not') ||
    (expr.kind === 'call' && expr.routine.strict && !expr.operator?.quantifier);
  return strict ? expr.args.flatMap(strictIn) : [];
}
