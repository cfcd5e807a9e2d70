import { nth, ref } from '../plan/build.js';
import type { Column, Expr } from '../plan/nodes.js';
import { equalKeys, locate } from './locate.js';
import {
  type Anchor,
  equalitiesIn,
  type Equality,
  equalityTest,
  isUnitKey,
  type Knowledge,
  namesSameRows,
  policyOf,
  unite,
} from './ownership.js';
import type { Owned, Pass } from './pass.js';

export interface Matched {
  /** The inputs, with any joins that lead them to their unit. */
  readonly inputs: readonly Owned[];
  /** Conditions to add. */
  readonly conjuncts: readonly Expr[];
}

/**
 * Rows that are joined on the key of one of them, as a return is to its sale, nearly always belong to one unit, but
 * nothing proves it. Matching their units as well makes it so. `equalities` are what the operator already requires.
 */
export function matchUnits(
  given: readonly Owned[],
  equalities: readonly Equality[],
  outer: Knowledge,
  pass: Pass,
): Matched {
  const inputs = [...given];
  const conjuncts: Expr[] = [];
  for (let tries = given.flatMap(({ own }) => own.strands).length; tries > 0; tries--) {
    const all = {
      strands: inputs.flatMap(({ own }) => own.strands),
      anchors: inputs.flatMap(({ own }) => own.anchors),
      equalities: inputs.flatMap(({ own }) => own.equalities),
    };
    const own = unite(all, [...equalities, ...equalitiesIn(conjuncts)], outer);
    const anchors = [...own.anchors, ...outer.anchors];
    const areEqual = equalityTest([...outer.equalities, ...own.equalities]);
    const [pair] = anchors.flatMap((named) =>
      anchors
        .filter(({ strand }) => strand !== named.strand && strand.unitTable === named.strand.unitTable)
        .filter(({ strand }) => own.strands.includes(strand) || own.strands.includes(named.strand))
        .filter((other) => refersTo(other, named, anchors, areEqual))
        .map((other) => [named, other]),
    );
    if (!pair) break;

    const [first = [], second = []] = pair.map(({ beside }) =>
      anchors.filter((each) => each.beside === beside && each.total),
    );
    const [alike] = first.flatMap((a) => second.filter((b) => namesSameRows(a, b)).map((b) => [a, b]));
    const [left, right] = alike ?? pair.map((anchor) => unitKeyBeside(anchor, anchors, inputs, pass));
    if (!left || !right) break;
    conjuncts.push(
      ...left.columns.map((column, index) => equalKeys(ref(column), ref(nth(right.columns, index)), pass.binder)),
    );
    const [a, b] = pair.map(({ beside }) => `"${beside.table.name}"`);
    pass.notices.add(
      `rows of ${a} and ${b} were matched only where both belong to one individual; other pairs are left out`,
    );
  }
  return { inputs, conjuncts };
}

/**
 * Anchors that are equal only by way of another column, such as the key that two children of a sale share, are
 * equated directly. The planner may join private rows on nothing else.
 */
export function impliedLinks(inputs: readonly Owned[], equalities: readonly Equality[], pass: Pass): Expr[] {
  const anchors = inputs.flatMap(({ own }) => own.anchors);
  const before = inputs.flatMap(({ own }) => own.equalities);
  const isAnchor = (column: Column): boolean => anchors.some(({ columns }) => columns.includes(column));
  const areEqual = equalityTest([...before, ...equalities]);
  const direct = [...before, ...equalities.filter(({ columns }) => columns.every(isAnchor))];
  const links: Expr[] = [];
  for (const [index, anchor] of direct.length < before.length + equalities.length ? anchors.entries() : []) {
    for (const other of anchors.slice(index + 1).filter((each) => namesSameRows(each, anchor))) {
      const pairs = anchor.columns.map((column, position) => [column, nth(other.columns, position)] as const);
      if (!pairs.every((pair) => areEqual(...pair))) continue;
      for (const columns of pairs.filter((pair) => !equalityTest(direct)(...pair))) {
        direct.push({ columns, copy: false });
        links.push(equalKeys(ref(columns[0]), ref(columns[1]), pass.binder));
      }
    }
  }
  return links;
}

/** Whether columns beside one anchor equal the key of the row that another names, and look like a reference to it. */
function refersTo(
  { beside }: Anchor,
  named: Anchor,
  anchors: readonly Anchor[],
  areEqual: (a: Column, b: Column) => boolean,
): boolean {
  // A column that names a unit, but is no link, is there to name somebody else.
  if (policyOf(named.table).owner.kind === 'key') return false;
  const columns = named.columns.map((key) => beside.columns.find((column) => areEqual(column, key)));
  const [only, more] = columns;
  if (!only || columns.includes(undefined)) return false;
  const namesOtherRows = anchors.some((anchor) => anchor.columns.length === 1 && anchor.columns[0] === only);
  const isDeclared = beside.table.foreignKeys.some(
    (key) => key.parent === named.table.oid && key.columns.join() === only.name,
  );
  return more !== undefined || !namesOtherRows || isDeclared;
}

/** The unit's key for the rows of an anchor. Where joins must find it, they are added to its input. */
function unitKeyBeside(
  { beside }: Anchor,
  anchors: readonly Anchor[],
  inputs: Owned[],
  pass: Pass,
): Anchor | undefined {
  const atHand = anchors.find((anchor) => anchor.beside === beside && isUnitKey(anchor));
  const position = inputs.findIndex(({ own }) =>
    own.anchors.some((anchor) => anchor.beside === beside && anchor.total),
  );
  if (atHand || position < 0) return atHand;
  const { plan, own } = nth(inputs, position);
  const from = own.anchors.filter((anchor) => anchor.beside === beside);
  const { strand } = nth(from, 0);
  const located = locate(plan, { ...own, strands: [strand], anchors: from }, pass.binder);
  const { table, key: columns } = located.unit;
  const found = {
    strand,
    table,
    references: policyOf(table).owner.columns,
    columns,
    beside,
    total: false,
    enforced: false,
  };
  inputs[position] = { plan: located.plan, own: { ...own, anchors: [...own.anchors, found] } };
  return found;
}
