import type { Catalog, Relation, Type } from '../../catalog/model.js';
import type { Binder } from '../bind/scope.js';
import { convert } from '../bind/coerce.js';
import { resolveOperator } from '../bind/resolve.js';
import { columnNamed, form, literal, nth, project, ref, scanOf } from '../plan/build.js';
import type { Column, Expr, Plan, UnitColumns } from '../plan/nodes.js';
import { isNeverNull } from '../plan/nullability.js';
import { isCitext, isInteger, isType, type Types } from '../plan/types.js';
import {
  type Anchor,
  isUnitKey,
  type Ownership,
  ownerAnchor,
  policyOf,
  relationOf,
  sharedLinkOf,
  type Strand,
} from './ownership.js';
import { sharedRows } from './refusals.js';
import { strayLabel } from './strays.js';

export interface Located {
  readonly plan: Plan;
  readonly unit: UnitColumns;
  /** The rows that reach no key are all one unit, so a NULL key is enough to tell it. */
  readonly hasOneStray: boolean;
  /** Rows that reach no key may have lost the label that the same rows have elsewhere in the query. */
  readonly isUnlabelled: boolean;
}

export function equalKeys(left: Expr, right: Expr, binder: Binder): Expr {
  const schema = isCitext(left.type) && isCitext(right.type) ? left.type.schema : 'pg_catalog';
  return resolveOperator([schema, '='], [left, right], binder);
}

function joinsNeeded(anchor: Pick<Anchor, 'table' | 'references'>, catalog: Catalog): number {
  if (isUnitKey(anchor)) return 0;
  const { owner } = policyOf(anchor.table);
  return owner.kind === 'key'
    ? 1
    : 1 + joinsNeeded({ table: relationOf(catalog, owner.parent), references: owner.references }, catalog);
}

function keyTypes(strand: Strand, types: Types): Type[] {
  const { unitTable } = strand;
  return policyOf(unitTable).owner.columns.map(
    (name) =>
      types.throughDomains(
        nth(
          unitTable.columns.filter((column) => column.name === name),
          0,
        ).type,
      ).type,
  );
}

/**
 * Adds the joins that lead each row to its unit's key. They keep every row: one whose chain ends early is labelled
 * by the last table that the chain named. A missing row of that table counts as one whose own link is NULL.
 */
export function locate(input: Plan, own: Ownership, binder: Binder): Located {
  const { types, catalog } = binder;
  const strand = nth(own.strands, 0);
  const shared = sharedLinkOf(strand);
  if (shared) throw sharedRows(strand, relationOf(catalog, shared.parent), shared);
  const isSet = (columns: readonly Column[], plan: Plan): boolean =>
    columns.every((column) => isNeverNull(ref(column), plan));
  const rank = (anchor: Anchor): number =>
    4 * joinsNeeded(anchor, catalog) + (isSet(anchor.columns, input) ? 0 : anchor.stray ? 1 : 2);
  const usable = own.anchors.filter(
    (anchor) => anchor.strand === strand && (anchor.total || isSet(anchor.columns, input)),
  );
  let anchor = nth(
    usable.toSorted((a, b) => rank(a) - rank(b)),
    0,
  );

  const text = types.named('text');
  const present = (columns: readonly Column[]): Expr =>
    form(
      'and',
      types.bool,
      columns.map((column) => form('is not null', types.bool, [ref(column)])),
    );
  let plan = input;
  let label = anchor.stray ?? literal(text, null);
  const isUnlabelled = !anchor.stray && !isSet(anchor.columns, input);
  while (joinsNeeded(anchor, catalog) > 0) {
    const { table, references, columns, enforced } = anchor;
    const parent = scanOf(table, types);
    const on = references.map((name, index) =>
      equalKeys(ref(nth(columns, index)), ref(columnNamed(parent, name)), binder),
    );
    anchor = ownerAnchor(parent, strand, types);
    // A row that exists has one label, by whichever of its keys it was reached.
    const [named, missing] = [anchor.stray as Expr, strayLabel(table, columns, types)];
    const found = present(references.map((name) => columnNamed(parent, name)));
    const reached = missing.kind === 'literal' ? missing : form('case', text, [found, named, missing]);
    label = isSet(columns, plan) ? reached : form('case', text, [present(columns), reached, label]);
    plan = { kind: 'join', type: enforced && isSet(columns, plan) ? 'inner' : 'left', left: plan, right: parent, on };
  }

  // An integer hashes differently from the equal numeric.
  const key = keyTypes(strand, types).map((type, index) => {
    const value = ref(nth(anchor.columns, index));
    return isType(type, 'numeric') ? convert(value, type, binder) : value;
  });
  const isWhole = isSet(anchor.columns, plan);
  const orNull = (value: Expr): Expr =>
    form('case', value.type, [present(anchor.columns), value, literal(value.type, null)]);
  const stray = isWhole ? [] : [form('case', text, [present(anchor.columns), literal(text, null), label])];
  // What is left of a key that is partly NULL names nobody.
  const result = project(plan, [...(isWhole || key.length === 1 ? key : key.map(orNull)), ...stray]);
  const unit = { table: strand.unitTable, key: result.columns.slice(0, key.length), stray: result.columns[key.length] };
  return { plan: result.plan, unit, hasOneStray: label.kind === 'literal', isUnlabelled };
}

/** A unit's key and stray label in types that all the sides share, so that they can be put together. */
export function sharedForm({ key, stray }: UnitColumns, sides: readonly Located[], binder: Binder): Expr[] {
  const { types } = binder;
  const widest = (type: Type, index: number): Type => {
    if (sides.some(({ unit }) => isType(nth(unit.key, index).type, 'numeric'))) return types.named('numeric');
    return isInteger(type) ? types.named('int8') : isType(type, 'varchar') ? types.named('text') : type;
  };
  return [
    ...key.map((column, index) => convert(ref(column), widest(column.type, index), binder)),
    stray ? ref(stray) : literal(types.named('text'), null),
  ];
}

/** The anchor of columns in `sharedForm`. */
export function sharedAnchor(strand: Strand, columns: readonly Column[], others: readonly Column[] = []): Anchor {
  const { unitTable: table } = strand;
  const stray = ref(nth(columns, columns.length - 1));
  return {
    strand,
    table,
    references: policyOf(table).owner.columns,
    columns: columns.slice(0, -1),
    total: true,
    enforced: false,
    beside: { table: strand.scan.relation, columns: others },
    stray,
  };
}

/** The tables from a private one up to its unit's, for EXPLAIN. */
export function unitPath(table: Relation, catalog: Catalog): string {
  const { owner } = policyOf(table);
  const step = `${table.display} (${owner.columns.join(', ')})`;
  return owner.kind === 'key' ? step : `${step} -> ${unitPath(relationOf(catalog, owner.parent), catalog)}`;
}
