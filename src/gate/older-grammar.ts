import type { Node } from '@pgsql/types';
import type { Catalog } from '../catalog/model.js';
import { nameParts } from '../sql/walk.js';

/**
 * The parser is that of the latest release, in which SYSTEM_USER is a call. Before 16 it is a column, so the tree is
 * corrected in place. In FROM it would be a table: there it stays a call, and is refused.
 */
export function readAsServerDoes(tree: Node, text: string, { serverVersion }: Catalog): void {
  if (serverVersion < 160000 && /system_user/i.test(text)) correct(tree, false);
}

function correct(value: unknown, inFrom: boolean): void {
  if (typeof value !== 'object' || value === null) return;
  const node = value as Node;
  if (!inFrom && 'FuncCall' in node && node.FuncCall.funcformat === 'COERCE_SQL_SYNTAX') {
    const { funcname = [], location } = node.FuncCall;
    if (nameParts(funcname).at(-1) === 'system_user') {
      Reflect.deleteProperty(node, 'FuncCall');
      return void Object.assign(node, { ColumnRef: { fields: funcname.slice(-1), location } });
    }
  }
  for (const child of Object.values(value)) correct(child, inFrom || 'RangeFunction' in node);
}
