/**
 * A sort of rows that are in order already is far quicker than one in which a single row is out of place, so one unit
 * could decide its time. Where private rows must be sorted, a secret hash of their keys therefore leads the sort.
 * The padding holds a reply whose plan has any other such sort.
 */
import { hashOfAll } from '../../measure/probes/hash.js';
import { TypeOid } from '../../sql/values.js';
import { makesList } from '../guard/lists.js';
import { citextAsText } from '../guard/spelling.js';
import { isPlainScalar } from '../guard/tools.js';
import { define, nth, plain } from '../plan/build.js';
import type { AggregateCall, Expr, Plan } from '../plan/nodes.js';
import { isConstant, mapInputs, partsOf, readsPrivateRows } from '../plan/traverse.js';
import { isCitext, isFloat, isType, type Types } from '../plan/types.js';

/** No SQL holds a NUL. */
const MARK = '\0';
const slot = (index: number): string => `${MARK}${index}${MARK}`;

/** Postgres cannot hash the groups of such a call. A list, and a call on two floats, is sorted by its guard. */
function isSorted(call: AggregateCall): boolean {
  const { distinct, order, args } = call;
  return (
    distinct || order.length > 0 || makesList(call) || (args.length > 1 && args.every(({ type }) => isFloat(type)))
  );
}

/** Extreme intervals are grouped together though they differ. */
const isHashed = (key: Expr): boolean =>
  isPlainScalar(key.type) && !isType(key.type, 'interval') && partsOf(key).every(({ kind }) => kind !== 'subquery');

/** `secret` gives the SQL for an int8 that no analyst sees. */
export function withShuffles(rows: Plan, secret: () => string, types: Types): Plan {
  let shuffles = 0;
  const hashOf = (keys: readonly Expr[]): Expr[] => {
    // The keys tell units apart only all together.
    if (keys.every(isConstant) || !keys.every(isHashed)) return [];
    const pieces = hashOfAll(
      keys.map(({ type }, index) => (isCitext(type) ? citextAsText(slot(index)) : slot(index))),
      keys.map(({ type }) => ({ type: isCitext(type) ? TypeOid.text : type.oid, nullable: true })),
      // Each has a seed of its own, or the next would find its rows in order.
      `(${secret()} # ${++shuffles})`,
    ).split(MARK);
    const args = pieces.filter((_, index) => index % 2 === 1).map((position) => nth(keys, Number(position)));
    return [
      { kind: 'template', parts: pieces.filter((_, index) => index % 2 === 0), args, ...plain(types.named('int8')) },
    ];
  };

  const visit = (given: Plan): Plan => {
    if (!readsPrivateRows(given)) return given;
    const plan = mapInputs(given, visit);
    if (plan.kind === 'window') {
      const { partition } = plan.output;
      return { ...plan, output: { ...plan.output, partition: [...hashOf(partition), ...partition] } };
    }
    if (plan.kind === 'sort' && !plan.limit && !plan.offset) {
      const hash = hashOf(plan.distinctOn);
      const leading = hash.map((expr) => ({ expr, descending: false, nullsFirst: false }));
      return { ...plan, distinctOn: [...hash, ...plan.distinctOn], order: [...leading, ...plan.order] };
    }
    if (plan.kind !== 'aggregate') return plan;
    const hash = plan.outputs.some(({ call }) => isSorted(call)) ? hashOf(plan.keys.map(({ expr }) => expr)) : [];
    return { ...plan, keys: [...hash.map((expr) => define('shuffle', expr)), ...plan.keys] };
  };
  return visit(rows);
}
