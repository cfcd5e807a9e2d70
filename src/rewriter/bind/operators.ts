import type { A_Expr, Node } from '@pgsql/types';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { form, literal, nth } from '../plan/build.js';
import type { Expr } from '../plan/nodes.js';
import { isConstant } from '../plan/traverse.js';
import { isUnknown } from '../plan/types.js';
import { asCondition, commonType, convert } from './coerce.js';
import { asRatio } from './ratio.js';
import { resolveOperator } from './resolve.js';
import { itemsOf, locationOf, namesOf, required, type Scope, unsupported } from './scope.js';

/** The fields of a row constructor, or else the one value. */
export function bindRow(node: Node, scope: Scope): Expr[] {
  const fields = 'RowExpr' in node ? (node.RowExpr.args ?? []) : [node];
  return fields.map((field) => scope.binder.expr(field, scope));
}

export function bindOperator(node: A_Expr, scope: Scope): Expr {
  const { binder } = scope;
  const site: Site = { scope, location: locationOf(node, scope) };
  const name = namesOf(node.name);
  const right = required(node.rexpr);
  if (!node.lexpr) return resolveOperator(name, [binder.expr(right, scope)], binder, site.location);
  const left = bindRow(node.lexpr, scope);
  switch (required(node.kind)) {
    case 'AEXPR_OP':
    case 'AEXPR_LIKE':
    case 'AEXPR_ILIKE':
    case 'AEXPR_SIMILAR':
      return asRatio(compare(name, left, bindRow(right, scope), site), scope);
    case 'AEXPR_OP_ANY':
      return quantified(name, 'ANY', single(left, site), binder.expr(right, scope), site);
    case 'AEXPR_OP_ALL':
      return quantified(name, 'ALL', single(left, site), binder.expr(right, scope), site);
    case 'AEXPR_DISTINCT':
      return distinct(left, bindRow(right, scope), site);
    case 'AEXPR_NOT_DISTINCT':
      return connect('not', [distinct(left, bindRow(right, scope), site)], site);
    case 'AEXPR_NULLIF': {
      const { args } = resolveOperator(name, [single(left, site), binder.expr(right, scope)], binder, site.location);
      return { ...form('nullif', nth(args, 0).type, args, site.location), typmod: nth(args, 0).typmod };
    }
    case 'AEXPR_IN':
      return inList(name, left, itemsOf(right), site);
    case 'AEXPR_BETWEEN':
    case 'AEXPR_NOT_BETWEEN':
    case 'AEXPR_BETWEEN_SYM':
    case 'AEXPR_NOT_BETWEEN_SYM': {
      const ends = itemsOf(right).map((end) => bindRow(end, scope));
      const within = ([low, high]: Expr[][]): Expr =>
        connect('and', [compare(['>='], left, required(low), site), compare(['<='], left, required(high), site)], site);
      const test = node.kind?.endsWith('SYM')
        ? connect('or', [ends, ends.toReversed()].map(within), site)
        : within(ends);
      return node.kind?.includes('NOT') ? connect('not', [test], site) : test;
    }
  }
}

interface Site {
  readonly scope: Scope;
  readonly location?: number;
}

function connect(connective: 'and' | 'or' | 'not', args: readonly Expr[], { scope, location }: Site): Expr {
  const conditions = args.map((arg) => asCondition(arg, connective.toUpperCase(), scope.binder));
  if (connective !== 'not' && conditions.length === 1) return nth(conditions, 0);
  return form(connective, scope.binder.types.bool, conditions, location);
}

function single(row: readonly Expr[], { location }: Site): Expr {
  if (row.length === 1) return nth(row, 0);
  throw unsupported('a row value here', 'Compare the fields one by one.', location);
}

function pairs(left: readonly Expr[], right: readonly Expr[], { location }: Site): [Expr, Expr][] {
  if (left.length === right.length && left.length > 0) return left.map((field, index) => [field, nth(right, index)]);
  throw new Refusal('unequal number of entries in row expressions', { sqlstate: SqlState.syntaxError, location });
}

function compare(name: readonly string[], left: readonly Expr[], right: readonly Expr[], site: Site): Expr {
  const apply = (operator: readonly string[], pair: [Expr, Expr]): Expr =>
    resolveOperator(operator, pair, site.scope.binder, site.location);
  const fields = pairs(left, right, site);
  const symbol = required(name.at(-1));
  if (fields.length === 1) return apply(name, nth(fields, 0));
  if (symbol === '=' || symbol === '<>') {
    const each = fields.map((pair) => apply(name, pair));
    return connect(symbol === '=' ? 'and' : 'or', each, site);
  }
  // Rows are ordered by their first unequal fields.
  const cases = fields
    .slice(0, -1)
    .flatMap((pair) => [form('is not true', site.scope.binder.types.bool, [apply(['='], pair)]), apply(name, pair)]);
  return form('case', site.scope.binder.types.bool, [...cases, apply(name, required(fields.at(-1)))], site.location);
}

function distinct(left: readonly Expr[], right: readonly Expr[], site: Site): Expr {
  const { binder } = site.scope;
  const tests = pairs(left, right, site).map((pair) =>
    form(
      'is distinct from',
      binder.types.bool,
      resolveOperator(['='], pair, binder, site.location).args,
      site.location,
    ),
  );
  return connect('or', tests, site);
}

function quantified(name: readonly string[], quantifier: 'ANY' | 'ALL', left: Expr, array: Expr, site: Site): Expr {
  const { binder } = site.scope;
  const { location } = site;
  const element = isUnknown(array.type) ? array.type : binder.types.elementOf(array.type);
  const call =
    element &&
    resolveOperator(name, [left, literal(binder.types.throughDomains(element.oid).type, null)], binder, location);
  const arrayType = call && binder.types.arrayOf(nth(call.args, 1).type);
  if (!call?.operator || !arrayType || call.type !== binder.types.bool) {
    throw new Refusal('op ANY/ALL (array) requires an array on the right and an operator that yields boolean', {
      sqlstate: SqlState.wrongObjectType,
      location,
    });
  }
  const args = [nth(call.args, 0), convert(array, arrayType, binder)];
  return { ...call, args, operator: { ...call.operator, quantifier } };
}

function inList(name: readonly string[], left: readonly Expr[], nodes: readonly Node[], site: Site): Expr {
  const { binder } = site.scope;
  const negated = name.at(-1) === '<>';
  const rows = nodes.map((node) => bindRow(node, site.scope));
  const values = rows.flat();
  if (left.length === 1 && rows.length > 1 && values.length === rows.length && values.every(isConstant)) {
    const common = commonType(
      [...left, ...values].map((value) => value.type),
      binder.types,
    );
    const arrayType = common && binder.types.arrayOf(common);
    if (common && arrayType) {
      const elements = values.map((value) => convert(value, common, binder));
      return quantified(name, negated ? 'ALL' : 'ANY', nth(left, 0), form('array', arrayType, elements), site);
    }
  }
  const tests = rows.map((row) => compare(name, left, row, site));
  return connect(negated ? 'and' : 'or', tests, site);
}
