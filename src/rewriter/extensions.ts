import type { Routine } from '../catalog/model.js';
import { convert } from './bind/coerce.js';
import { resolveFunction, resolveOperator } from './bind/resolve.js';
import type { Binder } from './bind/scope.js';
import { collationOf, DEFAULT_COLLATION, firstArgument, form, literal, nth, project, ref } from './plan/build.js';
import type { Call, Expr, ExprOf, Plan } from './plan/nodes.js';
import { mapOwnExprs, rewrite, transform } from './plan/traverse.js';
import { isCitext, isCitextJoin, isText } from './plan/types.js';

/** The guards know built-in operators, so those stand in for an extension's that mean the same. */

const COMPARES = /^(=|<>|[<>]=?)$/;
const MATCHES = /^!?~~?\*?$/;

export function withBuiltInOperators(plan: Plan, binder: Binder): Plan {
  const restate = (expr: Expr): Expr =>
    rewrite(expr, (part) => {
      const builtIn = restated(part, binder);
      return builtIn && { ...builtIn, args: builtIn.args.map(restate), location: part.location };
    });
  return transform(plan, (operator) => mapOwnExprs(operator, restate));
}

const isOf = (extension: string, { routine }: { readonly routine: Routine }): boolean =>
  routine.extension === extension;

function restated(expr: Expr, binder: Binder): Expr | undefined {
  const { types } = binder;
  const lower = (arg: Expr): Expr => lowered(arg, binder);
  if (expr.kind === 'form' && expr.args.some(({ type }) => isCitext(type))) {
    if (expr.form === 'is distinct from') return { ...expr, args: expr.args.map(lower) };
    if (expr.form !== 'nullif') return undefined;
    const isEqual = resolveOperator(['pg_catalog', '='], expr.args.map(lower), binder);
    return form('case', expr.type, [isEqual, literal(expr.type, null), firstArgument(expr)]);
  }
  if (expr.kind === 'subquery' && expr.comparison && isOf('citext', expr.comparison)) {
    const { plan, columns } = project(
      expr.plan,
      expr.outputs.map((column) => lower(ref(column))),
    );
    return { ...expr, plan, outputs: columns, args: expr.args.map(lower), comparison: onText(expr.comparison, binder) };
  }
  if (expr.kind !== 'call' || !expr.operator || isCitextJoin(expr)) return undefined;
  const { name, quantifier } = expr.operator;
  if (isOf('intarray', expr) && /^(@>|<@|&&)$/.test(name))
    return resolveOperator(['pg_catalog', name], expr.args, binder);
  if (!isOf('citext', expr) || !(COMPARES.test(name) || MATCHES.test(name))) return undefined;
  const [text, list] = [types.named('text'), types.named('_text')];
  const [left, right] = [firstArgument(expr), nth(expr.args, 1)];
  const args = MATCHES.test(name)
    ? [convert(left, text, binder), convert(right, quantifier ? list : text, binder)]
    : [lower(left), quantifier ? convert(lower(right), list, binder) : lower(right)];
  return { ...onText(expr, binder), args };
}

function onText({ operator }: Call, binder: Binder): ExprOf<'call'> {
  const { name = '', quantifier } = operator ?? {};
  const text = literal(binder.types.named('text'), null);
  const call = resolveOperator(
    ['pg_catalog', MATCHES.test(name) ? name.replace(/\*?$/, '*') : name],
    [text, text],
    binder,
  );
  return { ...call, operator: call.operator && { ...call.operator, quantifier } };
}

/** As citext does it, by the database's own collation. */
function lowered(expr: Expr, binder: Binder): Expr {
  const text = isText(expr.type) ? expr : convert(expr, binder.types.named('text'), binder);
  const collation = { oid: DEFAULT_COLLATION, schema: 'pg_catalog', name: 'default' };
  const collated: Expr =
    collationOf(text) === 0 || collationOf(text) === DEFAULT_COLLATION
      ? text
      : { kind: 'collate', collation, type: text.type, typmod: -1, args: [text] };
  return resolveFunction(['pg_catalog', 'lower'], [collated], binder);
}
