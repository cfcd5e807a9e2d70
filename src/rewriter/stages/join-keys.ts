/** Which of a stage's equalities the planner may join on. */
import { sidesOfEquality } from '../plan/join-block.js';
import type { Column, Expr, Plan, Scan } from '../plan/nodes.js';
import { isNeverNull } from '../plan/nullability.js';
import {
  columnsOf,
  columnsRead,
  identityOf,
  isConstant,
  operatorsOf,
  outerColumns,
  ownExprs,
  partsOf,
  readsPrivateRows,
} from '../plan/traverse.js';
import { withoutLosslessCasts } from '../plan/types.js';
import type { Extent } from './model.js';

export interface JoinKeys {
  /** Equalities on which a join would pair one unit's row with other units' rows. */
  readonly acrossUnits: ReadonlySet<Expr>;
  /** What the others leave for the padding to look out for. */
  readonly risks: Pick<Extent, 'madeUpKeys' | 'mayCrossUnits' | 'hasChosenKeys'>;
}

/** Where the values of one side of an equality come from. */
interface Source {
  readonly name: string;
  readonly isPrivate: boolean;
  /** An anchor is part of a key, a link or a unique key of a private table. A lookup finds one shared row. */
  readonly kind: 'anchor' | 'lookup' | 'stored' | 'computed';
  /** An anchor that names a unit only with other columns. */
  readonly isPartial?: boolean;
}

/**
 * Any two private tables are tied by anchors, but perhaps only through a third. The planner may join the two first, on
 * some other equality, or on one that it infers from two others.
 */
export function joinKeysOf(measured: Plan): JoinKeys {
  const operators = operatorsOf(measured, 'closed');
  const sourceOf = tracer(operators);
  const hasDetours = operators.filter((plan) => plan.kind === 'scan' && readsPrivateRows(plan)).length > 2;
  const classes = new Map<string, Source[]>();
  const acrossUnits = new Set<Expr>();
  const optional = new Set(operators.flatMap((plan) => nullableConditions(plan, sourceOf)).flatMap(partsOf));
  const meetPublicRows = new Set<string>();
  let [hasLooseKeys, hasChosenKeys] = [false, false];
  let madeUpKeys = operators.flatMap(hashedColumns).some((column) => isMadeUp(sourceOf(column)));
  // A measure's expressions run in its own stage.
  const exprs = operators.filter(({ kind }) => kind !== 'measure').flatMap(ownExprs);
  for (const expr of exprs.flatMap(partsOf)) {
    const isMembership = expr.kind === 'subquery' && expr.comparison !== undefined;
    if (isMembership) madeUpKeys ||= expr.outputs.some((column) => isMadeUp(sourceOf(column)));
    // An IN becomes a join whose equalities cannot be hidden one by one.
    if (isMembership)
      hasLooseKeys ||= [...expr.args, ...expr.outputs].map(sourceOf).some(isLoose) && readsPrivateRows(expr.plan);
    if (expr.kind !== 'call' || expr.operator?.name !== '=' || expr.operator.quantifier) continue;
    if (expr.args.some(isConstant)) continue;
    const sides = expr.args.map(sourceOf);
    const members = sides.flatMap((side) => classes.get(side.name) ?? side);
    const equal = [...new Map(members.map((member) => [member.name, member])).values()];
    const kinds = equal.flatMap(({ isPrivate, kind }) => (isPrivate && kind !== 'lookup' ? kind : []));
    if (kinds.length > 1 && (kinds.includes('computed') || (hasDetours && kinds.includes('stored')))) {
      acrossUnits.add(expr);
      continue;
    }
    for (const { name } of equal) classes.set(name, equal);
    madeUpKeys ||= sides.some(isMadeUp);
    hasLooseKeys ||= kinds.length > 1 && sides.some(({ isPartial }) => isPartial);
    hasChosenKeys ||= optional.has(expr) && sides.some(({ kind }) => kind !== 'anchor');
    const [own, other] = sides.filter(({ isPrivate }) => isPrivate);
    if (own && !other) meetPublicRows.add(own.name);
  }
  const mayCrossUnits = hasDetours && (hasLooseKeys || meetPublicRows.size > 1);
  return { acrossUnits, risks: { madeUpKeys, mayCrossUnits, hasChosenKeys } };
}

/** Those of what may become an outer join or an anti-join of two private sides, unless every kept row has its anchor. */
function nullableConditions(plan: Plan, sourceOf: (value: Expr) => Source): readonly Expr[] {
  if (plan.kind !== 'join' || plan.type === 'inner')
    return readsPrivateRows(plan) && outerColumns(plan).length > 0 ? ownExprs(plan) : [];
  const isAnchor = ({ kind, isPartial }: Source): boolean => kind === 'anchor' && !isPartial;
  const isKept = (side: Expr): boolean => columnsRead(side).every((column) => columnsOf(plan.left).has(column));
  const isSure = (sides: readonly Expr[] = []): boolean =>
    sides.map(sourceOf).every(isAnchor) &&
    !sides.every(isKept) &&
    sides.some((side) => isKept(side) && isNeverNull(side, plan.left));
  if (plan.type === 'left' && plan.on.map(sidesOfEquality).some(isSure)) return [];
  return [plan.left, plan.right].every(readsPrivateRows) ? plan.on : [];
}

function hashedColumns(plan: Plan): readonly Column[] {
  if (readsPrivateRows(plan)) return [];
  if (plan.kind === 'aggregate') return plan.keys.map(({ column }) => column);
  return plan.kind === 'setOperation' && plan.operator !== 'UNION ALL' ? plan.columns : [];
}

const isLoose = ({ kind, isPartial = false }: Source): boolean => kind !== 'anchor' || isPartial;
const isMadeUp = ({ isPrivate, kind }: Source): boolean => !isPrivate && kind === 'computed';

function tracer(operators: readonly Plan[]): (value: Expr | Column) => Source {
  // Operators come before their inputs, so the last to have a column is the one that makes it.
  const origins = new Map(operators.flatMap((plan) => [...columnsOf(plan)].map((column) => [column, plan] as const)));
  const known = new Map<Column, Source>();
  const merged = (name: string, sources: readonly Source[]): Source => ({
    name,
    isPrivate: sources.some(({ isPrivate }) => isPrivate),
    kind: sources.every(({ kind }) => kind === 'anchor') ? 'anchor' : 'computed',
    isPartial: sources.some(({ isPartial }) => isPartial),
  });

  const ofExpr = (written: Expr): Source => {
    const expr = withoutLosslessCasts(written);
    if (expr.kind === 'column') return ofColumn(expr.column);
    if (expr.kind === 'form' && expr.form === 'coalesce') return merged(identityOf(expr), expr.args.map(ofExpr));
    return { ...merged(identityOf(expr), columnsRead(expr).map(ofColumn)), kind: 'computed' };
  };

  const trace = (column: Column, origin: Plan): Source => {
    const name = String(column.id);
    const definitions = origin.kind === 'extend' ? origin.definitions : origin.kind === 'aggregate' ? origin.keys : [];
    const definition = definitions.find((each) => each.column === column);
    if (definition) return ofExpr(definition.expr);
    if (origin.kind === 'setOperation') {
      const position = origin.columns.indexOf(column);
      return merged(
        name,
        origin.arms.map((arm) => ofColumn(arm.columns[position] as Column)),
      );
    }
    const isPrivate = readsPrivateRows(origin) || outerColumns(origin).some((outer) => ofColumn(outer).isPrivate);
    if (origin.kind === 'scan' && isLookup(column, origin)) return { name, isPrivate, kind: 'lookup' };
    if (origin.kind === 'scan') {
      const keys = keysWith(column, origin);
      if (keys.length === 0) return { name, isPrivate, kind: 'stored' };
      return { name, isPrivate, kind: 'anchor', isPartial: keys.every((key) => key.length > 1) };
    }
    // The plan's shape shows a public list for what it is.
    const isList = !isPrivate && ['values', 'functions', 'measure'].includes(origin.kind);
    return { name, isPrivate, kind: isList ? 'stored' : 'computed' };
  };

  const ofColumn = (column: Column): Source => {
    const source = known.get(column) ?? trace(column, origins.get(column) as Plan);
    known.set(column, source);
    return source;
  };
  return (value) => ('kind' in value ? ofExpr(value) : ofColumn(value));
}

function isLookup({ name }: Column, { relation: { exposure, uniqueKeys } }: Scan): boolean {
  const owner = exposure.kind === 'private' ? exposure.policy.owner : undefined;
  return owner?.kind === 'link' && owner.shared && uniqueKeys.some((key) => key.length === 1 && key[0] === name);
}

function keysWith({ name }: Column, { relation: { exposure, uniqueKeys } }: Scan): (readonly string[])[] {
  const keys = exposure.kind === 'private' ? [exposure.policy.owner.columns, ...uniqueKeys] : [];
  return keys.filter((key) => key.includes(name));
}
