import { Refusal, SqlState } from '../../sql/refusal.js';
import { filter, nth, plain, ref } from '../plan/build.js';
import type { Expr, ExprOf, Plan } from '../plan/nodes.js';
import { isNeverNull } from '../plan/nullability.js';
import { mapOwnExprs, rewrite } from '../plan/traverse.js';
import { overReleasedValues } from './key-sets.js';
import { equalitiesIn, type Equality, type Knowledge, unite } from './ownership.js';
import type { Pass } from './pass.js';
import { acrossUnits } from './refusals.js';
import { matchUnits } from './same-unit.js';

/** Checks the subqueries in one operator's expressions: each may read private rows only of the unit whose row asks. */
export function visitExprs<P extends Plan>(operator: P, row: Knowledge, pass: Pass): P {
  const rows: Plan = operator.kind !== 'filter' && 'input' in operator ? operator.input : operator;
  const visit = (expr: Expr, onlyTruthMatters: boolean): Expr =>
    rewrite(expr, (part) => {
      if (part.kind === 'ifNoised') {
        const [exact, own, inherited = exact] = part.args;
        return visit({ exact, own, inherited }[pass.noise.get(part.witness) ?? 'exact'] as Expr, false);
      }
      const isTop = onlyTruthMatters && part === expr;
      if (isTop && part.kind === 'form' && (part.form === 'and' || part.form === 'or')) {
        return { ...part, args: part.args.map((arg) => visit(arg, true)) };
      }
      if (part.kind === 'form' && part.form === 'case') {
        return {
          ...part,
          args: part.args.map((arg, index) => visit(arg, index % 2 === 0 && index < part.args.length - 1)),
        };
      }
      if (part.kind !== 'subquery') return undefined;
      return visitSubquery({ ...part, args: part.args.map((arg) => visit(arg, false)) }, isTop);
    });

  const visitSubquery = (subquery: ExprOf<'subquery'>, onlyTruthMatters: boolean): Expr => {
    const equalities = membershipEqualities(subquery);
    const matched = matchUnits([pass.visit(subquery.plan, row)], equalities, row, pass);
    const { own, plan: rowsTested } = nth(matched.inputs, 0);
    const plan = filter(rowsTested, matched.conjuncts);
    const [strand] = unite(own, [...equalities, ...equalitiesIn(matched.conjuncts)], row).strands;
    if (strand) {
      const released = overReleasedValues(subquery, row, pass);
      if (released) return released;
      const hint = 'Match its rows to the outer row on %, or have it return an aggregate or DISTINCT values.';
      throw acrossUnits('this subquery', strand, hint, subquery.location);
    }
    // One NULL among anyone's rows would turn every other unit's FALSE into NULL.
    const mayMeetNull =
      !subquery.args.every((arg) => isNeverNull(arg, rows)) ||
      !subquery.outputs.every((column) => isNeverNull(ref(column), plan));
    if (own.strands.length > 0 && mayMeetNull && !(onlyTruthMatters && subquery.test === 'ANY')) {
      throw new Refusal("a NULL in one individual's rows would decide this IN or NOT IN for everyone", {
        sqlstate: SqlState.insufficientPrivilege,
        hint: 'Use EXISTS or NOT EXISTS, or require both sides to be IS NOT NULL.',
        location: subquery.location,
      });
    }
    return { ...subquery, plan };
  };

  const filters =
    'keys' in operator ? operator.outputs.flatMap(({ call, denominator }) => [call.filter, denominator?.filter]) : [];
  return mapOwnExprs(operator, (expr) =>
    visit(expr, operator.kind === 'filter' || operator.kind === 'join' || filters.includes(expr)),
  );
}

/** IN and NOT IN look only at the rows that equal their arguments. */
function membershipEqualities({ test, comparison, args, outputs, type }: ExprOf<'subquery'>): Equality[] {
  if (comparison?.operator?.name !== (test === 'ANY' ? '=' : '<>')) return [];
  const equals = { ...comparison, operator: { ...comparison.operator, name: '=' }, ...plain(type) };
  return equalitiesIn(args.map((arg, index) => ({ ...equals, args: [arg, ref(nth(outputs, index))] })));
}
