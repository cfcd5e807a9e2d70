import type { Node, SortBy } from '@pgsql/types';
import type { Expr, SortKey } from '../plan/nodes.js';
import { textIfUnknown } from './coerce.js';
import { required, type Scope, unsupported } from './scope.js';

export function bindOrder(
  nodes: readonly Node[] | undefined,
  scope: Scope,
  bind: (node: Node) => Expr = (node) => scope.binder.expr(node, scope),
): SortKey[] {
  return (nodes ?? []).map((node) => {
    const { node: key, sortby_dir: direction, sortby_nulls: nulls } = (node as { SortBy: SortBy }).SortBy;
    if (direction === 'SORTBY_USING') throw unsupported('ORDER BY ... USING', 'Write ASC or DESC.');
    const descending = direction === 'SORTBY_DESC';
    const nullsByDefault = nulls === 'SORTBY_NULLS_DEFAULT';
    const nullsFirst = nullsByDefault ? descending : nulls === 'SORTBY_NULLS_FIRST';
    return { expr: textIfUnknown(bind(required(key)), scope.binder), descending, nullsFirst, nullsByDefault };
  });
}
