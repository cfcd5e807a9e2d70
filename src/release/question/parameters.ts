import type { Node, SelectStmt } from '@pgsql/types';
import type { Catalog } from '../../catalog/model.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { TypeOid, type Oid } from '../../sql/values.js';
import { forEachNode, nameParts } from '../../sql/walk.js';
import { isPacsqlCall } from './conditions.js';
import type { Question } from './read.js';

/** Leaves room for the answer's own parameters under the protocol's 65,535. */
const MAX_PARAMETERS = 10_000;

/** A parameter that the client left open takes the type of its cast or of what it is compared with, or else text. */
export function parameterTypesOf(
  select: SelectStmt,
  declared: readonly Oid[],
  questions: readonly Question[],
  catalog: Catalog,
): Oid[] {
  const types = declared.map((type): Oid | undefined => (type === 0 || type === TypeOid.unknown ? undefined : type));
  const arrayOf = (type: Oid | undefined): Oid | undefined => catalog.types.get(type ?? 0)?.array;
  const suggest = (node: Node | undefined, type: Oid | undefined): void => {
    if (node && 'List' in node) node.List.items?.forEach((item) => suggest(item, type));
    if (node && 'A_ArrayExpr' in node)
      node.A_ArrayExpr.elements?.forEach((item) => suggest(item, catalog.types.get(type ?? 0)?.element));
    if (!node || !('ParamRef' in node)) return;
    const { number = 0, location } = node.ParamRef;
    if (number < 1 || number > MAX_PARAMETERS)
      throw new Refusal(`there is no parameter $${number}`, { sqlstate: SqlState.undefinedParameter, location });
    types[number - 1] ??= type;
  };
  const typeOf = (node: Node | undefined): Oid | undefined => {
    if (node && 'A_Const' in node) return node.A_Const.ival ? TypeOid.int4 : node.A_Const.fval && TypeOid.numeric;
    const measure =
      node && 'FuncCall' in node
        ? questions.map(({ aggregates }) => aggregates.get(node.FuncCall)).find(Boolean)
        : undefined;
    if (measure?.quantile) return measure.quantile.continuous ? TypeOid.float8 : measure.quantile.column.type.oid;
    return measure ? TypeOid.int8 : questions.map(({ columnOf }) => columnOf(node)).find(Boolean)?.type.oid;
  };

  forEachNode({ SelectStmt: select }, ({ kind, node }) => {
    if (kind === 'ParamRef') suggest({ ParamRef: node }, undefined);
    if (kind === 'SelectStmt') for (const count of [node.limitCount, node.limitOffset]) suggest(count, TypeOid.int8);
    if (kind === 'FuncCall' && isPacsqlCall(node, 'under')) suggest(node.args?.[1], typeOf(node.args?.[0]));
    if (kind === 'TypeCast') {
      const named = catalog.typesByName.get(nameParts(node.typeName?.names).at(-1)!)?.[0]?.oid;
      suggest(node.arg, node.typeName?.arrayBounds ? arrayOf(named) : named);
    }
    if (kind === 'A_Expr') {
      const left = typeOf(node.lexpr);
      suggest(node.rexpr, node.kind === 'AEXPR_OP_ANY' || node.kind === 'AEXPR_OP_ALL' ? arrayOf(left) : left);
      suggest(node.lexpr, typeOf(node.rexpr));
    }
  });
  return Array.from(types, (type) => type ?? TypeOid.text);
}
