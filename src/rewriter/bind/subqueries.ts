import type { SelectStmt, SubLink } from '@pgsql/types';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { nth, plain, project, ref } from '../plan/build.js';
import type { Expr, Plan } from '../plan/nodes.js';
import { bindRow } from './operators.js';
import { resolveOperator } from './resolve.js';
import { locationOf, namesOf, required, type Scope, unsupported } from './scope.js';

/** An order, or a limit above zero, does not change whether there is a row. */
function withoutLimit(plan: Plan): Plan {
  if (plan.kind !== 'sort' || plan.offset) return plan;
  return !plan.limit || (plan.limit.kind === 'literal' && Number(plan.limit.text) > 0) ? plan.input : plan;
}

export function bindSubquery(link: SubLink, scope: Scope): Expr {
  const { binder } = scope;
  const { types } = binder;
  const location = locationOf(link, scope);
  const { plan, fields } = binder.query((link.subselect as { SelectStmt: SelectStmt }).SelectStmt, scope);
  const outputs = fields.map(({ column }) => column);
  const subquery = { kind: 'subquery', plan, outputs, args: [], location } as const;
  const expectColumns = (count: number): void => {
    if (outputs.length === count) return;
    const problem = outputs.length > count ? 'too many' : 'too few';
    throw new Refusal(`subquery has ${problem} columns`, { sqlstate: SqlState.syntaxError, location });
  };
  switch (link.subLinkType) {
    case 'EXISTS_SUBLINK':
      return { ...subquery, test: 'exists', plan: withoutLimit(plan), outputs: [], ...plain(types.bool) };
    case 'EXPR_SUBLINK':
      expectColumns(1);
      return { ...subquery, test: 'scalar', type: nth(outputs, 0).type, typmod: nth(outputs, 0).typmod };
    case 'ARRAY_SUBLINK': {
      expectColumns(1);
      const { type, typmod } = nth(outputs, 0);
      return { ...subquery, test: 'array', type: types.arrayOf(type) ?? type, typmod };
    }
    case 'ANY_SUBLINK':
    case 'ALL_SUBLINK': {
      const left = bindRow(required(link.testexpr), scope);
      expectColumns(left.length);
      const name = link.operName ? namesOf(link.operName) : ['='];
      const tests = left.map((value, index) =>
        resolveOperator(name, [value, ref(nth(outputs, index))], binder, location),
      );
      // The first field's operator stands for all.
      if (new Set(tests.map(({ operator, routine }) => `${operator?.schema} ${routine.extension}`)).size > 1) {
        throw unsupported('this row comparison', 'Cast the fields to built-in types.', location);
      }
      const compared = project(
        plan,
        tests.map((test) => nth(test.args, 1)),
      );
      return {
        ...subquery,
        ...plain(types.bool),
        test: link.subLinkType === 'ANY_SUBLINK' ? 'ANY' : 'ALL',
        plan: compared.plan,
        outputs: compared.columns,
        args: tests.map((test) => nth(test.args, 0)),
        comparison: nth(tests, 0),
      };
    }
    default:
      throw unsupported('this kind of subquery', 'Use EXISTS, IN or a subquery of one value.', location);
  }
}
