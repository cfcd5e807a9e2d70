import { define, extend, form, nth } from '../plan/build.js';
import type { Expr, Join } from '../plan/nodes.js';
import { locate, sharedAnchor, sharedForm } from './locate.js';
import { asInnerJoin, withUnmatchedOnly } from './outer-join.js';
import {
  type Anchor,
  blanked,
  both,
  equalitiesIn,
  type Knowledge,
  NOBODY,
  type Ownership,
  sharedLinkOf,
  type Strand,
  unite,
} from './ownership.js';
import { type Owned, type Pass, soleStrand, within } from './pass.js';
import { acrossUnits, PublicRowsKept, Separable, SharedRowsKept, unrelatedUnits } from './refusals.js';
import { impliedLinks, matchUnits } from './same-unit.js';
import { visitExprs } from './subqueries.js';

export function visitJoin(original: Join, outer: Knowledge, pass: Pass): Owned {
  const first = pass.visit(original.left, outer);
  // A full join keeps right rows that have no left row, so what holds of a left row proves nothing of them.
  const second =
    original.type === 'full'
      ? pass.visit(original.right, outer)
      : within(first.plan, pass, () => pass.visit(original.right, both(outer, first.own)));
  const { inputs, conjuncts } = matchUnits([first, second], equalitiesIn(original.on), outer, pass);
  const links = impliedLinks([first, second], equalitiesIn(original.on), pass);
  const [left, right] = inputs as [Owned, Owned];
  const beside = both(outer, left.own);
  const join = visitExprs(
    { ...original, left: left.plan, right: right.plan, on: [...links, ...original.on, ...conjuncts] },
    both(beside, right.own),
    pass,
  );
  const equalities = equalitiesIn(join.on);
  const pair = { ...both(left.own, right.own), strands: [...left.own.strands, ...right.own.strands] };
  const groupedBy = left.own.groupedBy ?? right.own.groupedBy;
  if (join.type === 'inner') return { plan: join, own: unite({ ...pair, groupedBy }, equalities, outer) };
  if (join.type === 'full') return visitFullJoin(original, join, left, right, pass);

  // Whether a left row finds a match may depend only on the rows of its own unit.
  const matched = unite(right.own, equalities, beside);
  const [loose] = matched.strands;
  const [kept] = left.own.strands;
  if (loose && !kept)
    throw new PublicRowsKept(original, loose, [
      asInnerJoin(original, original),
      withUnmatchedOnly(original, original, pass.binder.types),
    ]);
  if (loose && kept)
    throw sharedLinkOf(kept) ? new SharedRowsKept(unrelatedUnits(kept, loose), original) : unrelatedUnits(kept, loose);
  return { plan: join, own: { ...left.own, ...both(left.own, blanked(matched)) } };
}

function visitFullJoin(original: Join, join: Join, left: Owned, right: Owned, pass: Pass): Owned {
  const [first, second] = [soleStrand(left.own), soleStrand(right.own)];
  if (!first || !second) {
    const strand = first ?? second;
    if (!strand) return { plan: join, own: { ...NOBODY, ...blanked(both(left.own, right.own)) } };
    const turned = { ...original, left: original.right, right: original.left };
    const [privateFirst, publicFirst] = first ? [original, turned] : [turned, original];
    throw new Separable(
      acrossUnits('a full join to a public table', strand, 'Aggregate the private side first.', join.location),
      original,
      [{ ...privateFirst, type: 'left' }, withUnmatchedOnly(publicFirst, publicFirst, pass.binder.types)],
    );
  }
  // A side may also hold rows of an enclosing row's unit, and a match with those ties the two sides to nothing.
  const alone = ({ own }: Owned, strand: Strand): Ownership => ({
    ...own,
    anchors: own.anchors.filter((anchor) => anchor.strand === strand),
  });
  const matched = unite(alone(right, second), equalitiesIn(join.on), alone(left, first));
  if (matched.strands.length > 0) throw unrelatedUnits(first, second);

  // Either side may be blank, so each finds its unit first.
  const { binder } = pass;
  const sides = [left, right].map(({ plan, own }) => locate(plan, own, binder));
  if (sides.some(({ isUnlabelled }) => isUnlabelled)) pass.poolings++;
  const [fromLeft, fromRight] = sides.map(({ unit }) => sharedForm(unit, sides, binder)) as [Expr[], Expr[]];
  const unit = fromLeft.map((value, index) =>
    define('unit', form('coalesce', value.type, [value, nth(fromRight, index)])),
  );
  const onSide = (knowledge: Knowledge, side: Owned): Knowledge => {
    const { anchors, equalities } = blanked(knowledge);
    const marked = (anchor: Anchor, index: number): Anchor =>
      nth(knowledge.anchors, index).total ? { ...anchor, fullJoin: { join, side: side.plan } } : anchor;
    return { anchors: anchors.map(marked), equalities };
  };
  const { anchors, equalities } = both(onSide(left.own, left), onSide(matched, right));
  const columns = unit.map(({ column }) => column);
  return {
    plan: extend({ ...join, left: nth(sides, 0).plan, right: nth(sides, 1).plan }, unit),
    own: { strands: [first], anchors: [sharedAnchor(first, columns), ...anchors], equalities },
  };
}
