import { Refusal, SqlState } from '../../sql/refusal.js';
import { filter, form, literal, nth, plain, ref, SINGLE_ROW } from '../plan/build.js';
import type { Expr, ExprOf, Plan } from '../plan/nodes.js';
import { isNeverNull } from '../plan/nullability.js';
import { mapOwnExprs, outerColumns, partsOf, rewrite } from '../plan/traverse.js';
import { overReleasedValues } from './key-sets.js';
import { equalitiesIn, type Knowledge, unite } from './ownership.js';
import { type Owned, type Pass, within } from './pass.js';
import { acrossUnits, Separable } from './refusals.js';
import { matchUnits } from './same-unit.js';

/** In a `condition` Postgres knows that NULL is as good as false. Where only `truth` matters, just we do. */
type Use = 'condition' | 'truth' | 'value';

/** Checks the subqueries in one operator's expressions: each may read private rows only of the unit whose row asks. */
export function visitExprs<P extends Plan>(operator: P, row: Knowledge, pass: Pass): P {
  const rows: Plan = operator.kind !== 'filter' && 'input' in operator ? operator.input : operator;
  const visit = (expr: Expr, use: Use): Expr =>
    rewrite(expr, (part) => {
      if (part.kind === 'ifNoised') {
        const [exact, own, inherited = exact] = part.args;
        return visit({ exact, own, inherited }[pass.noise.get(part.witness) ?? 'exact'] as Expr, 'value');
      }
      const here = part === expr ? use : 'value';
      if (here !== 'value' && part.kind === 'form' && (part.form === 'and' || part.form === 'or')) {
        return { ...part, args: part.args.map((arg) => visit(arg, here)) };
      }
      if (part.kind === 'form' && part.form === 'case') {
        return {
          ...part,
          args: part.args.map((arg, index) =>
            visit(arg, index % 2 === 0 && index < part.args.length - 1 ? 'truth' : 'value'),
          ),
        };
      }
      if (part.kind !== 'subquery') return undefined;
      const subquery = { ...part, args: part.args.map((arg) => visit(arg, 'value')) };
      return within(rowsAsking(operator), pass, () => visitSubquery(subquery, here));
    });

  const visitSubquery = (subquery: ExprOf<'subquery'>, use: Use): Expr => {
    const tests = membershipTests(subquery);
    const equalities = equalitiesIn(tests);
    let given: Owned;
    try {
      given = pass.visit(subquery.plan, row);
    } catch (error) {
      const released = error instanceof Separable && overReleasedValues(subquery, row, pass);
      if (!released) throw error;
      return withoutNullRows(released, use, true);
    }
    const matched = matchUnits([given], equalities, row, pass);
    const { own, plan: rowsTested } = nth(matched.inputs, 0);
    const plan = filter(rowsTested, matched.conjuncts);
    const [strand] = unite(own, [...equalities, ...equalitiesIn(matched.conjuncts)], row).strands;
    if (strand) {
      const released = overReleasedValues(subquery, row, pass);
      if (released) return withoutNullRows(released, use, true);
      const hint = 'Match its rows to the outer row on %, or have it return an aggregate or DISTINCT values.';
      throw acrossUnits('this subquery', strand, hint, subquery.location);
    }
    // One NULL among anyone's rows would turn every other unit's FALSE into NULL.
    const mayMeetNull =
      !subquery.args.every((arg) => isNeverNull(arg, rows)) ||
      !subquery.outputs.every((column) => isNeverNull(ref(column), plan));
    if (own.strands.length > 0 && mayMeetNull && !(use !== 'value' && subquery.test === 'ANY')) {
      throw new Refusal("a NULL in one individual's rows would decide this IN or NOT IN for everyone", {
        sqlstate: SqlState.insufficientPrivilege,
        hint: 'Use EXISTS or NOT EXISTS, or require both sides to be IS NOT NULL.',
        location: subquery.location,
      });
    }
    const isRerun = own.strands.length > 0 && outerColumns(plan).length > 0;
    const isOnColumns = tests.length > 0 && tests.every((test) => equalitiesIn([test]).length > 0);
    // Postgres would go through everybody's rows for each outer one. Of an EXISTS it makes a join or a lookup.
    if (isRerun && isOnColumns && use !== 'value' && subquery.test === 'ANY')
      return { ...subquery, test: 'exists', plan: filter(plan, tests), args: [], outputs: [], comparison: undefined };
    return withoutNullRows({ ...subquery, plan }, use, mayMeetNull);
  };

  const filters =
    'keys' in operator ? operator.outputs.flatMap(({ call, denominator }) => [call.filter, denominator?.filter]) : [];
  return mapOwnExprs(operator, (expr) =>
    visit(
      expr,
      operator.kind === 'filter' || operator.kind === 'join' ? 'condition' : filters.includes(expr) ? 'truth' : 'value',
    ),
  );
}

/** The rows for which an operator's subqueries are run, or more. */
function rowsAsking(operator: Plan): Plan {
  if (operator.kind === 'join') return operator.left;
  if (operator.kind !== 'filter') return 'input' in operator ? operator.input : SINGLE_ROW;
  const isPlain = (conjunct: Expr): boolean =>
    partsOf(conjunct).every(({ kind }) => kind !== 'subquery' && kind !== 'ifNoised');
  return filter(operator.input, operator.conjuncts.filter(isPlain));
}

/**
 * Postgres cannot look up a row that holds a NULL by its hash, and compares it with every row of the other side. Such
 * rows are kept from the comparison where that changes nothing. A proof that there are none is not enough, since the
 * condition that removes them may be tested later.
 */
function withoutNullRows(subquery: ExprOf<'subquery'>, use: Use, mayMeetNull: boolean): Expr {
  const { args, outputs, test, type } = subquery;
  const isMembership = subquery.comparison?.operator?.name === (test === 'ANY' ? '=' : '<>');
  if (args.length < 2 || !isMembership || (test === 'ANY' && use === 'condition')) return subquery;
  if (mayMeetNull && (test !== 'ANY' || use === 'value')) return { ...subquery, meetsNull: true };
  const present = (exprs: readonly Expr[]): Expr[] => exprs.map((expr) => form('is not null', type, [expr]));
  const plan = filter(subquery.plan, present(outputs.map((column) => ref(column))));
  return form('case', type, [form('and', type, present(args)), { ...subquery, plan }, literal(type, null)]);
}

/** IN and NOT IN look only at the rows that equal their arguments. */
function membershipTests({ test, comparison, args, outputs, type }: ExprOf<'subquery'>): Expr[] {
  if (comparison?.operator?.name !== (test === 'ANY' ? '=' : '<>')) return [];
  const equals = { ...comparison, operator: { ...comparison.operator, name: '=' }, ...plain(type) };
  return args.map((arg, index) => ({ ...equals, args: [arg, ref(nth(outputs, index))] }));
}
