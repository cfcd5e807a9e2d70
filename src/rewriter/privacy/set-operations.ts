import type { Refusal } from '../../sql/refusal.js';
import { extend, mergeCollations, newColumn, nth, plain, project, ref } from '../plan/build.js';
import type { Definition, Plan, SetOperation } from '../plan/nodes.js';
import { isNeverNull } from '../plan/nullability.js';
import { outerColumns } from '../plan/traverse.js';
import { distinctOf, tryMeasure } from './key-sets.js';
import { locate, sharedAnchor, sharedForm } from './locate.js';
import { type Anchor, anchorsAmong, type Knowledge, namesSameRows, NOBODY } from './ownership.js';
import { type Owned, type Pass, soleStrand } from './pass.js';
import { acrossUnits, Separable, unrelatedUnits } from './refusals.js';

export function visitSetOperation(original: SetOperation, outer: Knowledge, pass: Pass): Owned {
  const arms = original.arms.map((arm) => ({ ...arm, ...pass.visit(arm.plan, outer) }));
  const operation: SetOperation = { ...original, arms: arms.map(({ plan, columns }) => ({ plan, columns })) };
  const strands = arms.map(({ own }) => soleStrand(own));
  const strand = strands.find((each) => each !== undefined);
  if (!strand) return { plan: operation, own: NOBODY };
  const name = operation.operator.replace(' ALL', '');
  /** Where duplicates do not matter, each private arm can be released by itself. */
  const releasedOr = (refusal: Refusal): Owned => {
    if (operation.operator === 'UNION ALL' && !original.isUnion)
      throw new Separable(refusal, original, armsOf(original));
    if (operation.operator.endsWith('ALL') && !original.isUnion) throw refusal;
    const released = original.arms.map(({ plan, columns }, index) => {
      if (!strands[index]) return nth(operation.arms, index);
      const distinct = distinctOf(
        plan,
        columns.map((column) => ref(column)),
      );
      const values = outerColumns(distinct).length === 0 && tryMeasure(distinct, pass);
      if (!values) throw refusal;
      return { plan: values, columns: distinct.keys.map(({ column }) => column) };
    });
    return { plan: { ...operation, arms: released }, own: NOBODY };
  };
  for (const other of strands) {
    if (!other) return releasedOr(acrossUnits(`${name} with public rows`, strand, 'Aggregate the private side first.'));
    if (other.unitTable !== strand.unitTable) return releasedOr(unrelatedUnits(strand, other));
  }

  // An anchor survives if every arm has it in the same positions.
  const [first = [], ...others] = arms.map(({ plan, own, columns }) => {
    const values = operation.columns.map((column, index): Definition => ({ column, expr: ref(nth(columns, index)) }));
    const isSet = (anchor: Anchor): boolean =>
      values.every(({ column, expr }) => !anchor.columns.includes(column) || isNeverNull(expr, plan));
    return anchorsAmong(own, values)
      .filter((anchor) => anchor.strand === own.strands[0])
      .map((anchor) => ({ ...anchor, total: anchor.total || isSet(anchor) }));
  });
  const anchors = first.flatMap((anchor): Anchor[] => {
    const isSame = (other: Anchor): boolean =>
      namesSameRows(anchor, other) && other.columns.every((column, index) => column === anchor.columns[index]);
    const alike = [anchor, ...others.map((options) => options.find(isSame))];
    if (alike.includes(undefined)) return [];
    const [total, enforced] = [alike.every((each) => each?.total), alike.every((each) => each?.enforced)];
    return [{ ...anchor, total, enforced, fullJoin: undefined }];
  });

  if (operation.operator !== 'UNION ALL') {
    const shared = anchors.find(({ total }) => total);
    if (!shared) return releasedOr(acrossUnits(name, strand, 'Select % in the same position on both sides.'));
    if (!shared.columns.every((column) => isNeverNull(ref(column), operation))) pass.poolings++;
    return { plan: operation, own: { strands: [strand], anchors, equalities: [] } };
  }

  const sides = arms.map(({ plan, own, columns }) => ({ ...locate(plan, own, pass.binder), columns }));
  const located = sides.map(({ plan, unit, isUnlabelled, columns }) => {
    if (isUnlabelled) pass.poolings++;
    return project(plan, [...columns.map((column) => ref(column)), ...sharedForm(unit, sides, pass.binder)]);
  });
  const units = located.map(({ columns }) => columns.slice(operation.columns.length));
  const unit = nth(units, 0).map(({ type }, index) =>
    newColumn('unit', plain(type), { collation: mergeCollations(units.map((each) => nth(each, index).collation)) }),
  );
  return {
    plan: { ...operation, arms: located, columns: [...operation.columns, ...unit] },
    own: { strands: [strand], anchors: [sharedAnchor(strand, unit, operation.columns), ...anchors], equalities: [] },
  };
}

/** Each arm's rows, in the operation's own columns. */
function armsOf({ arms, columns }: SetOperation): Plan[] {
  return arms.map((arm) => {
    const copies = columns.map((column, index) => ({ column, expr: ref(nth(arm.columns, index)) }));
    return extend(
      arm.plan,
      copies.filter(({ column }, index) => column !== arm.columns[index]),
    );
  });
}
