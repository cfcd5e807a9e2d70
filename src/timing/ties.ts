/** Two private tables may be tied only through a third, so a plan can join them on values that many units share. */
import { tableOf } from './matches.js';
import {
  columnsEquated,
  hashedColumns,
  hashKeysOf,
  inputsOf,
  type PlanColumn,
  type PlanNode,
  withInputs,
} from './plan-node.js';
import type { Sources } from './sources.js';

const nameOf = ({ alias, column }: PlanColumn): string => JSON.stringify([tableOf(alias), column]);

/** Whether a hash join matches each side on a whole key or link, so that a row meets the rows of one unit only. */
export function isTied(join: PlanNode, sources: Sources): boolean {
  return inputsOf(join).every((side, index) => {
    const nodes = withInputs(side);
    const matched = new Set(hashedColumns(join, index).map(nameOf));
    const equalities = nodes.flatMap(columnsEquated).map((pair) => pair.map(nameOf));
    for (const name of matched) {
      for (const equal of equalities.filter((pair) => pair.includes(name)).flat()) matched.add(equal);
    }
    return nodes.some((node) => {
      const { table, indexes = [] } = sources.scanned(node) ?? {};
      const keys = table?.owner ? [table.owner, ...indexes.filter(({ unique }) => unique)] : [];
      return keys.some(({ columns }) =>
        columns.every((column) => column !== null && matched.has(nameOf({ alias: node.Alias ?? '', column }))),
      );
    });
  });
}

/**
 * Whether a query could send all the rows of one side to one bucket, by choosing a key for each. Among public rows that
 * takes a list. Among private ones it takes a second key, beside the one that ties them to the other side.
 */
export function isSteerable(side: PlanNode, join: PlanNode, sources: Sources): boolean {
  const isPrivate = sources.readsPrivateRows(side);
  const keys = hashKeysOf(join).length;
  if (isPrivate ? keys < 2 : sources.listsIn(side).length === 0) return false;
  const tables = withInputs(side).filter((node) => {
    const table = sources.scanned(node)?.table;
    return table && (!isPrivate || table.owner);
  });
  const isStored = ({ alias }: PlanColumn): boolean =>
    tables.some(({ Alias = '' }) => tableOf(Alias) === tableOf(alias));
  return hashedColumns(join, inputsOf(join).indexOf(side)).filter(isStored).length < keys;
}

const hasOuterJoin = (node: PlanNode): boolean =>
  withInputs(node).some((each) => /^(Left|Right|Full)$/.test(each['Join Type'] ?? ''));

/**
 * A join that keeps one side's unmatched rows hashes those whose key is NULL too, all alike. A row of the other side
 * can be given that hash by a second key that the query chooses, or in a full join by having its own key blanked.
 */
export function hasNullKeysInReach(side: PlanNode, join: PlanNode, hasChosenKeys: boolean): boolean {
  const type = join['Join Type'] ?? '';
  const isKept = (side === inputsOf(join)[0] ? /^(Left|Anti|Full)$/ : /^(Right|Right Anti|Full)$/).test(type);
  const isSteered = hasChosenKeys && hashKeysOf(join).length > 1;
  return isKept && (isSteered || (type === 'Full' && inputsOf(join).some(hasOuterJoin)));
}
