/** `pacsql.under` and `pacsql.ancestor`, which take a column of any tree's type, and so are not in the catalog. */
import type { Node } from '@pgsql/types';
import { castTo } from '../../rewriter/bind/casts.js';
import { textIfUnknown } from '../../rewriter/bind/coerce.js';
import { locationOf, namesOf, type Scope } from '../../rewriter/bind/scope.js';
import { plain, template } from '../../rewriter/plan/build.js';
import type { Expr, Plan } from '../../rewriter/plan/nodes.js';
import { ownExprs, partsOf } from '../../rewriter/plan/traverse.js';
import { isInteger, isNumber, isText } from '../../rewriter/plan/types.js';
import { unsupported } from '../refusals.js';

export function bindTreeCall(node: Node, scope: Scope): Expr | undefined {
  if (!('FuncCall' in node)) return undefined;
  const name = namesOf(node.FuncCall.funcname).join('.');
  if (name !== 'pacsql.under' && name !== 'pacsql.ancestor') return undefined;
  const { binder } = scope;
  const location = locationOf(node.FuncCall, scope);
  const [subject, second, ...more] = (node.FuncCall.args ?? []).map((arg) => binder.expr(arg, scope));
  if (name === 'pacsql.under' && subject && second && more.length <= 1) {
    const column = textIfUnknown(subject, binder);
    const ancestor = isNumber(second.type) ? second : castTo(second, plain(column.type), binder);
    const args = [column, ancestor, ...more.map((arg) => textIfUnknown(arg, binder))];
    return { ...template(binder.types.bool, `${name}(${args.map(() => '?').join(', ')})`, args), location };
  }
  const isDepth = second?.kind === 'literal' && isInteger(second.type) && Number(second.text) >= 0;
  if (name === 'pacsql.ancestor' && subject && isDepth && more.length === 0)
    return { ...template(subject.type, `${name}(?, ?)`, [subject, second]), location };
  throw unsupported(
    `${name} cannot take these arguments`,
    "Write pacsql.under(url, '/a') or pacsql.ancestor(url, 1).",
    location,
  );
}

export function isTreeCall(expr: Expr, name: 'under' | 'ancestor'): boolean {
  return expr.kind === 'template' && expr.parts[0] === `pacsql.${name}(`;
}

/** For calls that no release has taken over. Postgres itself has only `pacsql.under` of texts. */
export function refuseTreeCalls(operators: readonly Plan[]): void {
  const isLeft = (part: Expr): boolean =>
    isTreeCall(part, 'ancestor') || (isTreeCall(part, 'under') && !part.args.every(({ type }) => isText(type)));
  const call = operators.flatMap(ownExprs).flatMap(partsOf).find(isLeft);
  if (!call) return;
  const hint = 'Use pacsql.under in WHERE or FILTER, and pacsql.ancestor in GROUP BY or a join.';
  throw unsupported('this call needs a column of a private release, before it is grouped', hint, call.location);
}
