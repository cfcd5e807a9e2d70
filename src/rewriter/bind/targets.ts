import type { Node, ResTarget, SelectStmt } from '@pgsql/types';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { ref } from '../plan/build.js';
import type { Expr, Plan, Sort } from '../plan/nodes.js';
import { identityOf } from '../plan/traverse.js';
import { coerceArgument } from './coerce.js';
import { outputName } from './output-name.js';
import { findSource, inClause, locationOf, namesOf, required, type Scope, visibleFields } from './scope.js';

export interface Target {
  readonly name: string;
  readonly expr: Expr;
}

export function bindTargets(nodes: readonly Node[] | undefined, scope: Scope): Target[] {
  return (nodes ?? []).flatMap((node) => {
    const target = (node as { ResTarget: ResTarget }).ResTarget;
    const value = required(target.val);
    const path = 'ColumnRef' in value ? (value.ColumnRef.fields ?? []) : [];
    if (!path.some((step) => 'A_Star' in step))
      return [{ name: outputName(target), expr: scope.binder.expr(value, scope) }];
    const location = locationOf(target, scope);
    const qualifier = namesOf(path.slice(0, -1));
    const fields = qualifier.length > 0 ? findSource(qualifier, scope, location).fields : visibleFields(scope.sources);
    return fields.map(({ name, column }) => ({ name, expr: ref(column, location) }));
  });
}

export function bareName(node: Node): string | undefined {
  const [name, more] = 'ColumnRef' in node ? namesOf(node.ColumnRef.fields) : [];
  return more === undefined ? name : undefined;
}

/** ORDER BY, GROUP BY and DISTINCT ON may name an output or give its position; anything else is an expression. */
export function targetOrExpression(node: Node, targets: readonly Target[], scope: Scope): Expr {
  if ('A_Const' in node) {
    const position = node.A_Const.ival && (node.A_Const.ival.ival ?? 0);
    const target = position === undefined ? undefined : targets[position - 1];
    if (target) return target.expr;
    const location = locationOf(node.A_Const, scope);
    throw position === undefined
      ? new Refusal(`non-integer constant in ${scope.clause}`, { sqlstate: SqlState.syntaxError, location })
      : new Refusal(`${scope.clause} position ${position} is not in select list`, {
          sqlstate: SqlState.invalidColumnReference,
          location,
        });
  }
  const named = targets.filter(({ name }) => name === bareName(node)).map(({ expr }) => expr);
  if (new Set(named.map(identityOf)).size > 1) {
    throw new Refusal(`${scope.clause} "${bareName(node)}" is ambiguous`, { sqlstate: SqlState.ambiguousColumn });
  }
  return named[0] ?? scope.binder.expr(node, scope);
}

export function bindLimits(select: SelectStmt, scope: Scope): Pick<Sort, 'limit' | 'offset' | 'withTies'> {
  const { binder } = scope;
  const count = (node: Node | undefined, clause: string): Expr | undefined => {
    if (!node || ('A_Const' in node && node.A_Const.isnull)) return undefined;
    const expr = binder.expr(node, inClause({ ...scope, sources: [] }, clause));
    return coerceArgument(expr, binder.types.named('int8'), clause, binder);
  };
  const offset = count(select.limitOffset, 'OFFSET');
  return {
    offset: offset?.kind === 'literal' && offset.text === '0' ? undefined : offset,
    limit: count(select.limitCount, 'LIMIT'),
    withTies: select.limitOption === 'LIMIT_OPTION_WITH_TIES',
  };
}

export function sorted(sort: Omit<Sort, 'kind'>): Plan {
  const changesNothing = sort.order.length + sort.distinctOn.length === 0 && !sort.limit && !sort.offset;
  return changesNothing ? sort.input : { kind: 'sort', ...sort };
}
