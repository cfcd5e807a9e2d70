import type { UnitIdentity } from '../../measure/model.js';
import { ref } from '../plan/build.js';
import { flatten, follow } from '../plan/join-block.js';
import type { Column, Expr, Plan, UnitColumns } from '../plan/nodes.js';
import { isNeverNull } from '../plan/nullability.js';
import { columnsRead } from '../plan/traverse.js';

export const unitColumnsOf = ({ key, stray }: UnitColumns): Column[] => (stray ? [...key, stray] : [...key]);

/** Unit columns are named u1, u2 and so on. */
export function unitIdentityOf(rows: Plan, unit: UnitColumns, groupKeys: readonly Expr[]): UnitIdentity {
  const isSet = (column: Column): boolean => isNeverNull(ref(column), rows);
  const block = flatten(rows);
  // A unique index says nothing of NULLs, though GROUP BY leaves one row for them.
  const coversNulls = !unit.stray && block.leaves.length === 1 && block.leaves[0]?.kind === 'aggregate';
  const isProvable = unit.key.length > 0 && (coversNulls || unit.key.every(isSet));
  const { isIdentical, open } = follow(block, unit.key);
  return {
    columns: unitColumnsOf(unit).map((column, index) => ({
      column: `u${index + 1}`,
      type: column.type.oid,
      nullable: !isSet(column),
    })),
    oneRowEach: isProvable && open.length === 0,
    oneGroupEach: groupKeys.flatMap(columnsRead).every((column) => isProvable && isIdentical(column)),
  };
}
