import { filter } from './build.js';
import { flatten, follow, type JoinBlock } from './join-block.js';
import type { Column, Expr, Plan, Scan } from './nodes.js';
import { columnsOf, columnsRead, operatorsOf, partsOf } from './traverse.js';

const isPublicScan = (plan: Plan): plan is Scan => plan.kind === 'scan' && plan.relation.exposure.kind === 'public';

/** The block's conditions that can be tested on these leaves alone, from public data. */
export function conjunctsOn(block: JoinBlock, leaves: readonly Plan[]): Expr[] {
  const isOwn = (column: Column): boolean => leaves.some((leaf) => columnsOf(leaf).has(column));
  const readsOnlyPublic = (part: Expr): boolean =>
    part.kind !== 'subquery' ||
    operatorsOf(part.plan).every((each) => each.kind !== 'measure' && (each.kind !== 'scan' || isPublicScan(each)));
  return block.conjuncts.filter(
    (conjunct) => columnsRead(conjunct).every(isOwn) && partsOf(conjunct).every(readsOnlyPublic),
  );
}

/**
 * Public rows among which the block's values of `columns` must be: one table's, narrowed by its own conditions and
 * by those of the tables it looks up.
 */
export function publicRowsFor(block: JoinBlock, columns: readonly Column[]): Plan | undefined {
  const isOptional = (scan: Scan): boolean =>
    block.blanks.some((blank) => scan.columns.some((column) => blank.columns.has(column)));
  const scans = block.leaves.filter(isPublicScan).filter((scan) => !isOptional(scan));
  const first = scans.find((scan) => columns.every((column) => scan.columns.includes(column)));
  if (!first) return undefined;
  const joined = (leaves: readonly Plan[]): Plan =>
    filter(
      leaves.reduce((left, right): Plan => ({ kind: 'join', type: 'inner', left, right, on: [] })),
      conjunctsOn(block, leaves),
    );
  const included: Plan[] = [first];
  for (;;) {
    const next = scans.find(
      (scan) =>
        !included.includes(scan) && follow(flatten(joined([...included, scan])), [], included).open.length === 0,
    );
    if (!next) return joined(included);
    included.push(next);
  }
}
