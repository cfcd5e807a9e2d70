import type { A_Const, A_Indirection, CaseExpr, CaseWhen, Node, SQLValueFunction } from '@pgsql/types';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { form, literal, newColumn, nth, plain, ref, template } from '../plan/build.js';
import { withEqualitiesAlike } from '../plan/join-block.js';
import type { Expr, ExprOf, Form } from '../plan/nodes.js';
import { isType } from '../plan/types.js';
import { bindCall } from './calls.js';
import { bindCast } from './casts.js';
import { asCondition, coerceArgument, textIfUnknown, unify } from './coerce.js';
import { bindOperator, bindRow } from './operators.js';
import { inSearchPath, resolveOperator } from './resolve.js';
import { type Binder, findColumn, locationOf, namesOf, required, type Scope, unsupported } from './scope.js';
import { bindSubquery } from './subqueries.js';

const MAX_PARAMETERS = 65535;

export function bindExpression(node: Node, scope: Scope): Expr {
  const { binder } = scope;
  const { types } = binder;
  const [[nodeKind, body]] = Object.entries(node) as [[string, { location?: number }]];
  const location = locationOf(body, scope);
  const bind = (each: Node | undefined): Expr => binder.expr(required(each), scope);

  if ('ColumnRef' in node) return ref(findColumn(node.ColumnRef, scope), location);
  if ('A_Const' in node) return bindConstant(node.A_Const, scope);
  if ('A_Expr' in node) return bindOperator(node.A_Expr, scope);
  if ('FuncCall' in node) return bindCall(node.FuncCall, scope);
  if ('TypeCast' in node) return bindCast(node.TypeCast, scope);
  if ('SubLink' in node) return bindSubquery(node.SubLink, scope);
  if ('CaseExpr' in node) return bindCase(node.CaseExpr, scope);
  if ('A_Indirection' in node) return bindSubscripts(node.A_Indirection, scope);
  if ('SQLValueFunction' in node) return bindKeyword(node.SQLValueFunction, scope);
  if ('ParamRef' in node) {
    const number = node.ParamRef.number ?? 0;
    if (number < 1 || number > MAX_PARAMETERS) {
      throw new Refusal(`there is no parameter $${number}`, { sqlstate: SqlState.undefinedParameter, location });
    }
    binder.parameterTypes.length = Math.max(binder.parameterTypes.length, number);
    const type = binder.parameterTypes[number - 1] ?? types.named('unknown');
    return { kind: 'parameter', number, ...plain(type), args: [], location };
  }
  if ('BoolExpr' in node) {
    const connective = required(node.BoolExpr.boolop).replace('_EXPR', '');
    const args = required(node.BoolExpr.args).map((arg) => asCondition(bind(arg), connective, binder));
    return form(
      connective.toLowerCase() as Form,
      types.bool,
      connective === 'OR' ? withEqualitiesAlike(args) : args,
      location,
    );
  }
  if ('NullTest' in node) {
    const test = node.NullTest.nulltesttype === 'IS_NULL' ? 'is null' : 'is not null';
    const fields = bindRow(required(node.NullTest.arg), scope);
    const tests = fields.map((field) => form(test, types.bool, [textIfUnknown(field, binder)], location));
    return tests.length === 1 ? nth(tests, 0) : form('and', types.bool, tests, location);
  }
  if ('BooleanTest' in node) {
    const words = required(node.BooleanTest.booltesttype).replaceAll('_', ' ');
    const test = words.toLowerCase().replace('unknown', 'null') as Form;
    return form(test, types.bool, [asCondition(bind(node.BooleanTest.arg), words, binder)], location);
  }
  if ('CoalesceExpr' in node) {
    return {
      kind: 'form',
      form: 'coalesce',
      ...unify(required(node.CoalesceExpr.args).map(bind), 'COALESCE', binder),
      location,
    };
  }
  if ('MinMaxExpr' in node) {
    const name = node.MinMaxExpr.op === 'IS_GREATEST' ? 'greatest' : 'least';
    return {
      kind: 'form',
      form: name,
      ...unify(required(node.MinMaxExpr.args).map(bind), name.toUpperCase(), binder),
      location,
    };
  }
  if ('A_ArrayExpr' in node) {
    if (!node.A_ArrayExpr.elements) {
      throw new Refusal('cannot determine type of empty array', { sqlstate: SqlState.indeterminateDatatype, location });
    }
    const elements = unify(node.A_ArrayExpr.elements.map(bind), 'ARRAY', binder);
    return { kind: 'form', form: 'array', ...elements, type: types.arrayOf(elements.type) ?? elements.type, location };
  }
  if ('CollateClause' in node) {
    const arg = textIfUnknown(bind(node.CollateClause.arg), binder);
    const collation = findCollation(namesOf(node.CollateClause.collname), binder, location);
    return { kind: 'collate', collation, type: arg.type, typmod: arg.typmod, args: [arg], location };
  }
  if ('GroupingFunc' in node) {
    if (!scope.allows.includes('aggregate')) {
      throw new Refusal(`GROUPING is not allowed in ${scope.clause}`, { sqlstate: SqlState.groupingError, location });
    }
    const column = newColumn('grouping', plain(types.named('int4')));
    scope.collected.groupings.push({ column, args: required(node.GroupingFunc.args).map(bind) });
    return ref(column, location);
  }
  const what = nodeKind === 'RowExpr' ? 'a row value' : `the construct ${nodeKind}`;
  throw unsupported(what, 'Rewrite it with ordinary columns, functions and operators.', location);
}

function findCollation(names: readonly string[], binder: Binder, location?: number): ExprOf<'collate'>['collation'] {
  const name = required(names.at(-1));
  const named = [...binder.catalog.collations]
    .filter(([, each]) => each.name === name)
    .map(([oid, each]) => ({ oid, ...each }));
  const [collation] = inSearchPath(new Map([[name, named]]), names, binder);
  if (collation) return collation;
  throw new Refusal(`collation "${names.join('.')}" does not exist`, { sqlstate: SqlState.undefinedObject, location });
}

function bindConstant(constant: A_Const, scope: Scope): Expr {
  const typed = (type: string, text: string | null): Expr =>
    literal(scope.binder.types.named(type), text, locationOf(constant, scope));
  if (constant.ival) return typed('int4', `${constant.ival.ival ?? 0}`);
  if (constant.boolval) return typed('bool', `${constant.boolval.boolval ?? false}`);
  if (constant.sval) return typed('unknown', constant.sval.sval ?? '');
  if (constant.bsval) return typed('bit', constant.bsval.bsval ?? '');
  if (!constant.fval) return typed('unknown', null);
  // The scanner also calls an integer a float if it does not fit in 32 bits.
  const text = required(constant.fval.fval).replaceAll('_', '');
  const [, sign, digits] = /^(-?)(\d{1,19}|0[xob][\da-f]{1,64})$/i.exec(text) ?? [];
  if (!digits) return typed('numeric', text);
  const value = sign ? -BigInt(digits) : BigInt(digits);
  const bits = [32, 64].find((width) => BigInt.asIntN(width, value) === value);
  return typed(bits ? `int${bits / 8}` : 'numeric', `${value}`);
}

function bindCase(node: CaseExpr, scope: Scope): Expr {
  const { binder } = scope;
  const subject = node.arg && textIfUnknown(binder.expr(node.arg, scope), binder);
  const branches = required(node.args).map((branch) => {
    const { expr, result } = (branch as { CaseWhen: CaseWhen }).CaseWhen;
    const written = binder.expr(required(expr), scope);
    const condition = subject ? resolveOperator(['='], [subject, written], binder, written.location) : written;
    return { condition: asCondition(condition, 'CASE/WHEN', binder), result: binder.expr(required(result), scope) };
  });
  const otherwise = node.defresult ? binder.expr(node.defresult, scope) : literal(binder.types.named('unknown'), null);
  // Postgres weighs the ELSE first when it picks the type.
  const results = unify([otherwise, ...branches.map(({ result }) => result)], 'CASE', binder);
  const args = branches.flatMap(({ condition }, index) => [condition, nth(results.args, index + 1)]);
  return {
    kind: 'form',
    form: 'case',
    ...results,
    args: [...args, nth(results.args, 0)],
    location: locationOf(node, scope),
  };
}

function bindSubscripts(node: A_Indirection, scope: Scope): Expr {
  const { binder } = scope;
  const { types } = binder;
  const container = binder.expr(required(node.arg), scope);
  const { location } = container;
  const subscripts = required(node.indirection).map((step) => {
    if ('A_Indices' in step) return step.A_Indices;
    throw unsupported('selecting a field of a row value', 'Select the column itself.', location);
  });
  const int4 = types.named('int4');
  const position = (index: Node): Expr => coerceArgument(binder.expr(index, scope), int4, 'a subscript', binder);
  const element = types.elementOf(container.type);
  const slice = subscripts.find((subscript) => subscript.is_slice);
  if (isType(container.type, 'jsonb') && !slice) {
    const text = types.named('text');
    const path = subscripts.map(({ uidx }) =>
      coerceArgument(binder.expr(required(uidx), scope), text, 'a subscript', binder),
    );
    return resolveOperator(
      ['pg_catalog', '#>'],
      [container, form('array', types.named('_text'), path)],
      binder,
      location,
    );
  }
  if (!element || (slice && subscripts.length > 1)) {
    throw unsupported(`this subscript of ${container.type.display}`, 'Subscript a one-dimensional array.', location);
  }
  if (!slice) {
    const args = [container, ...subscripts.map(({ uidx }) => position(required(uidx)))];
    return { kind: 'form', form: 'subscript', ...types.throughDomains(element.oid, container.typmod), args, location };
  }
  const low = slice.lidx ? position(slice.lidx) : literal(int4, '-2147483648');
  const high = slice.uidx ? position(slice.uidx) : literal(int4, '2147483647');
  return { ...form('slice', container.type, [container, low, high], location), typmod: container.typmod };
}

const KEYWORD_TYPES: Readonly<Record<string, string>> = {
  CURRENT_DATE: 'date',
  CURRENT_TIME: 'timetz',
  CURRENT_TIMESTAMP: 'timestamptz',
  LOCALTIME: 'time',
  LOCALTIMESTAMP: 'timestamp',
};

export function keywordOf(node: SQLValueFunction): string {
  return required(node.op).replace(/^SVFOP_|_N$/g, '');
}

function bindKeyword(node: SQLValueFunction, scope: Scope): Expr {
  const keyword = keywordOf(node);
  const precision = node.op?.endsWith('_N') ? (node.typmod ?? 0) : -1;
  const type = scope.binder.types.named(KEYWORD_TYPES[keyword] ?? 'name');
  return { ...template(type, precision < 0 ? keyword : `${keyword}(${precision})`, []), typmod: precision };
}
