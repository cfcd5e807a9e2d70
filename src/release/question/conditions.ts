/** Reads a WHERE or FILTER clause. What its comparisons mean is left until the release is open. */
import type { A_Expr, FuncCall, Node } from '@pgsql/types';
import { TypeOid } from '../../sql/values.js';
import { nameParts, tag } from '../../sql/walk.js';
import type { TypedColumn } from '../column-types.js';
import type { Operator } from '../domains/model.js';
import { locationOf, printConstant, readsColumns } from './constants.js';

export interface Comparison {
  readonly kind: 'compare';
  readonly column: TypedColumn;
  readonly operator: Operator;
  /** SQL for each value, or for one array of them. */
  readonly values: readonly string[];
  readonly inArray?: boolean;
  readonly delimiter?: string;
  readonly location?: number;
}

export interface Constant {
  readonly kind: 'constant';
  readonly values: readonly [string];
}

export type Condition =
  | Comparison
  | Constant
  | { readonly kind: 'isNull'; readonly column: TypedColumn }
  | { readonly kind: 'and' | 'or'; readonly parts: readonly Condition[] }
  | { readonly kind: 'not'; readonly part: Condition }
  /** Never NULL: whether the part is true, false or NULL. */
  | { readonly kind: 'is'; readonly part: Condition; readonly truth: boolean | null }
  | { readonly kind: 'unanswerable'; readonly location?: number };

export const ALWAYS: Condition = { kind: 'and', parts: [] };
export const NEVER: Condition = { kind: 'or', parts: [] };

/** The release's column that a node names, if it is a column reference. */
export type ColumnFinder = (node: Node | undefined) => TypedColumn | undefined;

/** By the symbol as read with the column on its left. */
const OPERATORS = new Map<string, Operator>([
  ...(['=', '<', '<=', '>', '>='] as const).map((symbol) => [symbol, symbol] as const),
  ['<<=', 'under'],
  ['<@', 'under'],
  ['<<', 'strictly under'],
]);
const MIRRORED: Readonly<Record<string, string>> = {
  '=': '=',
  '<>': '<>',
  '<': '>',
  '<=': '>=',
  '>': '<',
  '>=': '<=',
  '>>=': '<<=',
  '>>': '<<',
  '@>': '<@',
};

const negated = (part: Condition, negate = true): Condition => (negate ? { kind: 'not', part } : part);

export function isPacsqlCall({ funcname }: FuncCall, name: string): boolean {
  return nameParts(funcname).join('.') === `pacsql.${name}`;
}

/** Postgres reads a string in the column's type, so against a date it drops the time of day. */
function printOperand(operand: Node, { type }: TypedColumn, isArray: boolean): string {
  const sql = printConstant(operand);
  const isDate = type.oid === TypeOid.date && 'A_Const' in operand && operand.A_Const.sval;
  return isDate ? `CAST(${sql} AS pg_catalog.date${isArray ? '[]' : ''})` : sql;
}

function readOperator({ kind, name, lexpr, rexpr, location }: A_Expr, columnOf: ColumnFinder): Condition | undefined {
  const written = nameParts(name).at(-1)!;
  const mirrored = !columnOf(lexpr) && ['AEXPR_OP', 'AEXPR_DISTINCT', 'AEXPR_NOT_DISTINCT'].includes(kind!);
  const [subject, object, symbol] = mirrored ? [rexpr, lexpr, MIRRORED[written]] : [lexpr, rexpr, written];
  const column = columnOf(subject);
  if (!column || !object || readsColumns(object)) return undefined;

  const values = ('List' in object ? object.List.items! : [object]).map((operand) =>
    printOperand(operand, column, kind === 'AEXPR_OP_ANY' || kind === 'AEXPR_OP_ALL'),
  );
  const compare = (operator: Operator, own = values, inArray = false): Condition => ({
    kind: 'compare',
    column,
    operator,
    values: own,
    inArray,
    location,
  });
  const between = (low: string, high: string): Condition => ({
    kind: 'and',
    parts: [compare('>=', [low]), compare('<=', [high])],
  });
  const operator = OPERATORS.get(symbol ?? '');
  const [first = '', second = ''] = values;
  switch (kind) {
    case 'AEXPR_OP':
    case 'AEXPR_IN':
      return symbol === '<>' ? negated(compare('=')) : operator && compare(operator);
    case 'AEXPR_OP_ANY':
      return operator && compare(operator, values, true);
    case 'AEXPR_OP_ALL':
      return symbol === '<>' ? negated(compare('=', values, true)) : undefined;
    case 'AEXPR_BETWEEN':
    case 'AEXPR_NOT_BETWEEN':
      return negated(between(first, second), kind === 'AEXPR_NOT_BETWEEN');
    case 'AEXPR_BETWEEN_SYM':
    case 'AEXPR_NOT_BETWEEN_SYM':
      return negated(
        { kind: 'or', parts: [between(first, second), between(second, first)] },
        kind === 'AEXPR_NOT_BETWEEN_SYM',
      );
    case 'AEXPR_DISTINCT':
    case 'AEXPR_NOT_DISTINCT': {
      const bothNull: Condition = {
        kind: 'and',
        parts: [
          { kind: 'isNull', column },
          { kind: 'constant', values: [`(${first} IS NULL)`] },
        ],
      };
      return negated(
        { kind: 'or', parts: [{ kind: 'is', part: compare('='), truth: true }, bothNull] },
        kind === 'AEXPR_DISTINCT',
      );
    }
    default:
      return undefined;
  }
}

const fieldsOf = (node: Node | undefined): readonly Node[] =>
  node && 'RowExpr' in node ? (node.RowExpr.args ?? []) : [];

/** `(a, b) = (x, y)`, and the same with IN, name nodes of a hierarchy. */
function readRows({ kind, name, lexpr, rexpr, location }: A_Expr, columnOf: ColumnFinder): Condition | undefined {
  const symbol = nameParts(name).at(-1);
  const columns = fieldsOf(lexpr);
  const rows = (rexpr && 'List' in rexpr ? rexpr.List.items! : [rexpr]).map(fieldsOf);
  const fits = (kind === 'AEXPR_OP' || kind === 'AEXPR_IN') && (symbol === '=' || symbol === '<>');
  if (!fits || rows.some(({ length }) => length !== columns.length)) return undefined;
  const equals = (column: Node, value: Node | undefined): Condition =>
    readCondition(
      { A_Expr: { kind: 'AEXPR_OP', name: [{ String: { sval: '=' } }], lexpr: column, rexpr: value, location } },
      columnOf,
    );
  const parts = rows.map((row): Condition => ({
    kind: 'and',
    parts: columns.map((column, index) => equals(column, row[index])),
  }));
  return negated({ kind: 'or', parts }, symbol === '<>');
}

function readUnder({ args = [], location }: FuncCall, columnOf: ColumnFinder): Condition | undefined {
  const [subject, ancestor, third, ...more] = args;
  const column = columnOf(subject);
  const delimiter = third && 'A_Const' in third ? third.A_Const.sval?.sval : undefined;
  if (!column || !ancestor || readsColumns(ancestor) || (third && delimiter === undefined) || more.length > 0)
    return undefined;
  return { kind: 'compare', column, operator: 'under', values: [printConstant(ancestor)], delimiter, location };
}

function readKnownForm(condition: Node, columnOf: ColumnFinder): Condition | undefined {
  const { kind, node } = tag(condition);
  if (kind === 'BoolExpr') {
    const parts = node.args!.map((part) => readCondition(part, columnOf));
    return node.boolop === 'NOT_EXPR' ? negated(parts[0]!) : { kind: node.boolop === 'AND_EXPR' ? 'and' : 'or', parts };
  }
  if (kind === 'BooleanTest') {
    const test = node.booltesttype!;
    const truth = test.endsWith('UNKNOWN') ? null : test.endsWith('TRUE');
    return negated({ kind: 'is', part: readCondition(node.arg!, columnOf), truth }, test.startsWith('IS_NOT'));
  }
  if (!readsColumns(condition)) return { kind: 'constant', values: [printConstant(condition)] };
  if (kind === 'A_Expr') return (fieldsOf(node.lexpr).length > 0 ? readRows : readOperator)(node, columnOf);
  if (kind === 'FuncCall') return isPacsqlCall(node, 'under') ? readUnder(node, columnOf) : undefined;
  const column = columnOf(kind === 'NullTest' ? node.arg : condition);
  if (column && kind === 'NullTest') return negated({ kind: 'isNull', column }, node.nulltesttype === 'IS_NOT_NULL');
  return column?.type.name === 'bool'
    ? { kind: 'compare', column, operator: '=', values: ['true'], location: locationOf(condition) }
    : undefined;
}

export function readCondition(condition: Node, columnOf: ColumnFinder): Condition {
  return readKnownForm(condition, columnOf) ?? { kind: 'unanswerable', location: locationOf(condition) };
}

/** The parts whose values Postgres must work out. */
export function operandsOf(condition: Condition): (Comparison | Constant)[] {
  if ('values' in condition) return [condition];
  if ('parts' in condition) return condition.parts.flatMap(operandsOf);
  return 'part' in condition ? operandsOf(condition.part) : [];
}
