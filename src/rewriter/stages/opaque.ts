import { isShortList } from '../guard/constants.js';
import type { Expr, Plan } from '../plan/nodes.js';
import { isConstant, operatorsOf, ownExprs } from '../plan/traverse.js';
import { isType } from '../plan/types.js';
import type { Dialect } from '../print/dialect.js';
import type { Value } from '../print/value.js';
import type { JoinKeys } from './join-keys.js';

/**
 * The planner compares a literal with a table's statistics and an index's live extremes, so one unit's value could tip
 * the plan. This dialect passes every literal as a parameter, whose value a generic plan never sees.
 */
export function forBlindPlanner(dialect: Dialect, measured: Plan, { acrossUnits }: JoinKeys): Dialect {
  // Of a VALUES list with several rows, the planner knows only the length.
  const listed = new Set(
    operatorsOf(measured, 'closed').flatMap((plan) =>
      plan.kind === 'values' && plan.rows.length > 1 ? ownExprs(plan) : [],
    ),
  );
  const conditions = new Set(
    operatorsOf(measured, 'closed').flatMap((plan) => (plan.kind === 'filter' ? plan.conjuncts : [])),
  );
  const conjuncts = new Set([
    ...conditions,
    ...operatorsOf(measured, 'closed').flatMap((plan) => (plan.kind === 'join' ? plan.on : [])),
  ]);
  // The planner would make an equality of `NOT (a <> b)`, however far apart the two are written.
  const mayBecomeEquality = (expr: Expr): boolean =>
    expr.kind === 'call' && expr.operator?.name === '<>' && !expr.args.some(isConstant) && !conjuncts.has(expr);
  const operation: Dialect['operation'] = (expr, args) => {
    const value = dialect.operation(expr, hashableTimes(expr, args));
    // The casts keep the planner from seeing a comparison.
    if (acrossUnits.has(expr) || mayBecomeEquality(expr) || searchesVaryingList(expr))
      return { ...value, sql: `(${value.sql})::pg_catalog.int4::pg_catalog.bool` };
    const membership = longMembership(expr);
    const list = args[1]?.sql;
    if (!membership || !list) return value;
    // Postgres hashes an array only if it can see it, but it hashes any subquery.
    const hashed = value.sql.replaceAll(
      `${membership.written} (${list})`,
      () => `${membership.hashed} (SELECT pg_catalog.unnest(${list}))`,
    );
    // As a bare condition, where NULL is as good as false, it becomes a join, whose table no row can skip building.
    if (conditions.has(expr) && membership.hashed === 'IN') return { ...value, sql: hashed };
    return { ...value, sql: `CASE WHEN ${list} IS NOT NULL THEN ${hashed} END` };
  };
  return {
    ...dialect,

    whole(expr) {
      const value = dialect.whole(expr);
      if (!value || expr.kind !== 'literal' || listed.has(expr) || expr.type.kind === 'p') return value;
      const passed = dialect.whole({ kind: 'cast', args: [expr], type: expr.type, typmod: expr.typmod });
      return passed && { ...value, sql: passed.sql };
    },

    operation: (expr, args) => dialect.copies.args.counting(expr, args, (standIns) => operation(expr, standIns)),
  };
}

const TIMES = ['date', 'timestamp', 'timestamptz'];

/** Times of two types can be merged but not hashed, and there are no merge joins. So one is cast to the other's type. */
function hashableTimes(expr: Expr, args: readonly Value[]): readonly Value[] {
  if (expr.kind !== 'call' || expr.operator?.name !== '=' || expr.args.some(isConstant)) return args;
  const ranks = expr.args.map(({ type }) => TIMES.findIndex((name) => isType(type, name)));
  if (ranks.includes(-1)) return args;
  const widest = Math.max(...ranks);
  return args.map((arg, index) => {
    const fits = `${arg.sql} BETWEEN '4700-01-01 BC' AND '294000-01-01' OR NOT pg_catalog.isfinite(${arg.sql})`;
    const sql = `(CASE WHEN ${fits} THEN ${arg.sql} END)::pg_catalog.${TIMES[widest]}`;
    return ranks[index] === widest ? arg : { ...arg, sql };
  });
}

/** An index scan would try every combination of several such lists, whose lengths no plan shows. */
function searchesVaryingList(expr: Expr): boolean {
  return expr.kind === 'call' && expr.operator?.quantifier !== undefined && !expr.args.slice(1).every(isConstant);
}

function longMembership(expr: Expr): { readonly written: string; readonly hashed: string } | undefined {
  const list = expr.args[1];
  if (expr.kind !== 'call' || !expr.operator?.quantifier || !list || !isConstant(list)) return undefined;
  if (isShortList(list)) return undefined;
  const written = `${expr.operator.name} ${expr.operator.quantifier}`;
  const hashed = { '= ANY': 'IN', '<> ALL': 'NOT IN' }[written];
  return hashed === undefined ? undefined : { written, hashed };
}
