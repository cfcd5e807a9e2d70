import type { Node, ResTarget, SelectStmt } from '@pgsql/types';
import { keywordOf } from './expression.js';
import { namesOf } from './scope.js';

/** The name Postgres gives a result column. */
export function outputName(target: ResTarget): string {
  return target.name ?? figure(target.val)?.name ?? '?column?';
}

/** A weak name, such as a type's, gives way to any strong one inside. */
function figure(node: Node | undefined): { readonly name?: string; readonly weak?: boolean } | undefined {
  if (!node) return undefined;
  if ('ColumnRef' in node) return { name: namesOf(node.ColumnRef.fields).at(-1) };
  if ('FuncCall' in node) return { name: namesOf(node.FuncCall.funcname).at(-1) };
  if ('A_Indirection' in node) return figure(node.A_Indirection.arg);
  if ('CollateClause' in node) return figure(node.CollateClause.arg);
  if ('A_Expr' in node) return node.A_Expr.kind === 'AEXPR_NULLIF' ? { name: 'nullif' } : undefined;
  if ('CoalesceExpr' in node) return { name: 'coalesce' };
  if ('GroupingFunc' in node) return { name: 'grouping' };
  if ('A_ArrayExpr' in node) return { name: 'array' };
  if ('MinMaxExpr' in node) return { name: node.MinMaxExpr.op === 'IS_GREATEST' ? 'greatest' : 'least' };
  if ('SQLValueFunction' in node) return { name: keywordOf(node.SQLValueFunction).toLowerCase() };
  if ('TypeCast' in node) return strongOr(node.TypeCast.arg, namesOf(node.TypeCast.typeName?.names).at(-1));
  if ('CaseExpr' in node) return strongOr(node.CaseExpr.defresult, 'case');
  if (!('SubLink' in node)) return undefined;
  const { subLinkType, subselect } = node.SubLink;
  if (subLinkType === 'EXISTS_SUBLINK') return { name: 'exists' };
  if (subLinkType === 'ARRAY_SUBLINK') return { name: 'array' };
  if (subLinkType !== 'EXPR_SUBLINK') return undefined;
  let select = (subselect as { SelectStmt: SelectStmt }).SelectStmt;
  while (select.larg) select = select.larg;
  const [first] = select.targetList ?? [];
  return { name: first && 'ResTarget' in first ? outputName(first.ResTarget) : 'column1' };
}

function strongOr(inner: Node | undefined, name: string | undefined): ReturnType<typeof figure> {
  const found = figure(inner);
  return found && !found.weak ? found : { name, weak: true };
}
