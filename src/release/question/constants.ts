/** Prints the values that a question compares columns with, so that Postgres can work them out. */
import type { A_Const, Node, TypeName } from '@pgsql/types';
import { quoteLiteral, quoteName } from '../../sql/quote.js';
import { forEachNode, nameParts, tag } from '../../sql/walk.js';
import { unsupported } from '../refusals.js';

export function readsColumns(node: Node): boolean {
  let found = false;
  forEachNode(node, ({ kind }) => !(found ||= kind === 'ColumnRef'));
  return found;
}

export function locationOf(node: Node): number | undefined {
  return (tag(node).node as { location?: number }).location;
}

export function integerOf(node: Node | undefined): number | undefined {
  return node && 'A_Const' in node && node.A_Const.ival ? (node.A_Const.ival.ival ?? 0) : undefined;
}

const dotted = (names: readonly Node[] | undefined): string => nameParts(names).map(quoteName).join('.');
const list = (nodes: readonly Node[] = []): string => nodes.map(printConstant).join(', ');

function printLiteral({ sval, fval, ival, boolval }: A_Const): string {
  if (sval) return quoteLiteral(sval.sval ?? '');
  if (boolval) return String(boolval.boolval ?? false);
  return fval || ival ? `(${fval?.fval ?? ival?.ival ?? 0})` : 'NULL';
}

function printType({ names, typmods, arrayBounds }: TypeName = {}): string {
  return `${dotted(names)}${typmods ? `(${list(typmods)})` : ''}${arrayBounds ? '[]' : ''}`;
}

export function printConstant(constant: Node): string {
  const { kind, node } = tag(constant);
  if (kind === 'A_Const' && !node.bsval) return printLiteral(node);
  if (kind === 'ParamRef') return `$${node.number}`;
  if (kind === 'TypeCast') return `CAST(${printConstant(node.arg!)} AS ${printType(node.typeName)})`;
  if (kind === 'A_ArrayExpr') return `ARRAY[${list(node.elements)}]`;
  if (kind === 'CoalesceExpr') return `COALESCE(${list(node.args)})`;
  if (kind === 'SQLValueFunction')
    return node.op!.replace(/^SVFOP_|_N$/g, '') + (node.op!.endsWith('_N') ? `(${node.typmod ?? 0})` : '');
  if (kind === 'NullTest')
    return `(${printConstant(node.arg!)} IS ${node.nulltesttype === 'IS_NULL' ? '' : 'NOT '}NULL)`;
  if (kind === 'NamedArgExpr') return `${quoteName(node.name!)} => ${printConstant(node.arg!)}`;
  if (
    kind === 'FuncCall' &&
    !node.over &&
    !node.agg_star &&
    !node.agg_filter &&
    !node.agg_order &&
    !node.agg_distinct &&
    !node.func_variadic
  ) {
    return `${dotted(node.funcname)}(${list(node.args)})`;
  }
  if (kind === 'A_Expr' && node.kind === 'AEXPR_OP') {
    const names = nameParts(node.name);
    const operator = [...names.slice(0, -1).map(quoteName), names.at(-1)].join('.');
    return `(${node.lexpr ? printConstant(node.lexpr) : ''} OPERATOR(${operator}) ${printConstant(node.rexpr!)})`;
  }
  throw unsupported(
    'a private release cannot work out this value',
    'Compare a column with literals, parameters, and casts, operators or functions of those.',
    locationOf(constant),
  );
}
