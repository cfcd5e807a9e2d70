import type { Relation } from '../../catalog/model.js';
import { literal, ref, template } from '../plan/build.js';
import type { Column, Expr } from '../plan/nodes.js';
import { isCitext, isType, type Types } from '../plan/types.js';

/**
 * Names the unit of a row of `table` that reaches no key. Such rows may all have been one person's, who was erased, so
 * they are one unit unless the link says ON NULL OWN UNIT. Each is then told apart by `identity`.
 */
export function strayLabel(table: Relation, identity: readonly Column[], types: Types): Expr {
  const { oid, exposure } = table;
  const owner = exposure.kind === 'private' ? exposure.policy.owner : undefined;
  if (owner?.kind !== 'link' || !owner.nullsOwnUnit) return literal(types.named('text'), `${oid}`);
  const fields = identity.map((column) => ref(column));
  return template(types.named('text'), `('${oid}' || ROW(${identity.map(spelling).join(', ')})::text)`, fields);
}

/** The same for equal values, whatever the session's settings. */
function spelling({ type }: Column): string {
  if (isType(type, 'numeric')) return 'trim_scale(?)';
  if (isCitext(type)) return 'lower(?::text)';
  if (isType(type, 'bpchar')) return '?::text';
  const followsSettings = 'DT'.includes(type.category) || isType(type, 'float4', 'float8', 'money', 'bytea');
  return followsSettings ? `encode(record_send(ROW(?)), 'hex')` : '?';
}
