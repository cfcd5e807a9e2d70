import type { Catalog, Link, Relation, TablePolicy } from '../../catalog/model.js';
import { columnNamed, nth, ref } from '../plan/build.js';
import { dependenciesIn } from '../plan/join-block.js';
import type { Column, Definition, Expr, Plan, Scan } from '../plan/nodes.js';
import { isNeverNull } from '../plan/nullability.js';
import { isLostInGroups, type Types, withoutLosslessCasts } from '../plan/types.js';
import { strayLabel } from './strays.js';

/** Private rows that are known to be one unit's. A row made of two strands may mix two units. */
export interface Strand {
  readonly unitTable: Relation;
  /** Where it began, for messages. */
  readonly scan: Scan;
}

/** Columns that, unless one is NULL, name a row of `table`, and so name the unit of their strand. */
export interface Anchor {
  readonly strand: Strand;
  readonly table: Relation;
  readonly references: readonly string[];
  readonly columns: readonly Column[];
  /** NULL only in rows that reach no unit's key. Not so after an outer join, which can blank anyone's. */
  readonly total: boolean;
  /** The row that it names exists. */
  readonly enforced: boolean;
  /** Text that names the unit of a row in which it is NULL. */
  readonly stray?: Expr;
  /** The columns that come from the same row as these, and the table that the row began in. */
  readonly beside: { readonly table: Relation; readonly columns: readonly Column[] };
  /** The stored columns of the unit's own rows that are still at hand, by which it may look up a shared row. */
  readonly stored?: { readonly table: Relation; readonly columns: ReadonlyMap<string, Column> };
  /** It was total on this side of a full join. */
  readonly fullJoin?: { readonly join: Plan; readonly side: Plan };
}

export interface Equality {
  readonly columns: readonly [Column, Column];
  /** One is a copy of the other, so they stay equal even where an outer join blanks both. */
  readonly copy: boolean;
}

export interface Knowledge {
  readonly anchors: readonly Anchor[];
  readonly equalities: readonly Equality[];
}

/**
 * Whose a relation's rows are. With one strand it is per-unit. With none it is public, released, or tied to an
 * enclosing row's unit, and any operator may be applied to it.
 */
export interface Ownership extends Knowledge {
  readonly strands: readonly Strand[];
  /** The key by which rows were last grouped, for messages. */
  readonly groupedBy?: Expr;
}

export const NOBODY: Ownership = { strands: [], anchors: [], equalities: [] };

export function policyOf(table: Relation): TablePolicy {
  if (table.exposure.kind !== 'private') throw new Error(`${table.name} is not private`);
  return table.exposure.policy;
}

export function relationOf(catalog: Catalog, oid: number): Relation {
  const relation = catalog.relations.get(oid);
  if (!relation) throw new Error(`relation ${oid} is not in the catalog`);
  return relation;
}

export function both(a: Knowledge, b: Knowledge): Knowledge {
  return { anchors: [...a.anchors, ...b.anchors], equalities: [...a.equalities, ...b.equalities] };
}

export function namesSameRows(a: Anchor, b: Anchor): boolean {
  return a.table === b.table && a.references.join('\0') === b.references.join('\0');
}

export function isUnitKey({ table, references }: Pick<Anchor, 'table' | 'references'>): boolean {
  const { owner } = policyOf(table);
  return owner.kind === 'key' && owner.columns.every((name) => references.includes(name));
}

/** Puts an anchor in its one form: sorted, and moved up the chain while its columns include the next link's. */
function canonical(anchor: Anchor, catalog: Catalog): Anchor {
  const { owner, unitTable } = policyOf(anchor.table);
  const at = (name: string): Column => nth(anchor.columns, anchor.references.indexOf(name));
  if (!owner.columns.every((name) => anchor.references.includes(name))) {
    const references = anchor.references.toSorted();
    return { ...anchor, references, columns: references.map(at) };
  }
  const columns = owner.columns.map(at);
  if (owner.kind === 'key')
    return { ...anchor, table: relationOf(catalog, unitTable), references: owner.columns, columns };
  const table = relationOf(catalog, owner.parent);
  return canonical(
    { ...anchor, table, references: owner.references, columns, enforced: anchor.enforced && owner.enforced },
    catalog,
  );
}

/** The anchor that the policy gives a table's rows: its privacy key or its link. */
export function ownerAnchor(scan: Scan, strand: Strand, types: Types): Anchor {
  const beside = { table: scan.relation, columns: scan.columns };
  const stored = { table: scan.relation, columns: new Map(scan.columns.map((column) => [column.name, column])) };
  const { catalog } = types;
  const { owner, declaredOn } = policyOf(scan.relation);
  const table = relationOf(catalog, declaredOn);
  const identity = table.primaryKey && table.uniqueKeys.length > 0 ? table.primaryKey.toSorted() : ['tableoid', 'ctid'];
  const named = (names: readonly string[]): Column[] => names.map((name) => columnNamed(scan, name));
  const stray = strayLabel(table, named(identity), types);
  return canonical(
    {
      strand,
      table,
      references: owner.columns,
      columns: named(owner.columns),
      total: true,
      enforced: true,
      stray,
      beside,
      stored,
    },
    catalog,
  );
}

export function ownershipOfScan(scan: Scan, types: Types): Ownership {
  if (scan.relation.exposure.kind === 'public') return NOBODY;
  const { catalog } = types;
  const policy = policyOf(scan.relation);
  const strand = { unitTable: relationOf(catalog, policy.unitTable), scan };
  // Nothing in a shared row names a unit.
  if (sharedLinkOf(strand)) return { strands: [strand], anchors: [], equalities: [] };
  const table = relationOf(catalog, policy.declaredOn);
  const owner = ownerAnchor(scan, strand, types);
  const keys = table.uniqueKeys.map((references) => {
    const columns = references.map((name) => columnNamed(scan, name));
    const total = columns.every((column) => isNeverNull(ref(column), scan));
    return canonical({ strand, table, references, columns, total, enforced: true, beside: owner.beside }, catalog);
  });
  const usable = keys.filter(({ columns }) => !columns.some(isLostInGroups));
  return { strands: [strand], anchors: [owner, ...usable], equalities: [] };
}

/** For a strand of rows that several units may point at, and that has not yet been joined to one of them. */
export function sharedLinkOf({ scan }: Strand): Link | undefined {
  const { owner } = policyOf(scan.relation);
  return owner.kind === 'link' && owner.shared ? owner : undefined;
}

/** Union-find over anything compared by identity. */
class Classes<T> {
  private readonly parents = new Map<T, T>();

  find(item: T): T {
    let root = item;
    for (let parent = this.parents.get(root); parent; parent = this.parents.get(root)) root = parent;
    return root;
  }

  merge(item: T, into: T): void {
    if (this.find(item) !== this.find(into)) this.parents.set(this.find(item), this.find(into));
  }
}

export function equalityTest(equalities: readonly Equality[]): (a: Column, b: Column) => boolean {
  const classes = new Classes<Column>();
  for (const { columns } of equalities) classes.merge(...columns);
  return (a, b) => classes.find(a) === classes.find(b);
}

export function equalitiesIn(conjuncts: readonly Expr[]): Equality[] {
  return conjuncts
    .flatMap(dependenciesIn)
    .flatMap(({ column, expr }) =>
      expr.kind === 'column' ? [{ columns: [column, expr.column], copy: false } as const] : [],
    );
}

/** Keeps the rows that meet `equalities`. A strand whose anchor then equals another's joins that one. */
export function unite(own: Ownership, equalities: readonly Equality[], outer: Knowledge): Ownership {
  const known = [...own.equalities, ...equalities];
  const areEqual = equalityTest([...outer.equalities, ...known]);
  const strands = new Classes<Strand>();
  for (const anchor of own.anchors) {
    for (const other of [...outer.anchors, ...own.anchors]) {
      const matches =
        namesSameRows(anchor, other) &&
        anchor.columns.every((column, index) => areEqual(column, nth(other.columns, index)));
      if (matches && own.strands.includes(strands.find(anchor.strand))) strands.merge(anchor.strand, other.strand);
    }
  }
  // A shared row goes to the unit that looks it up, and ties that unit to no other.
  for (const strand of own.strands) {
    const link = sharedLinkOf(strand);
    const looksUp = ({ stored }: Anchor): boolean =>
      link !== undefined &&
      stored !== undefined &&
      policyOf(stored.table).declaredOn === link.parent &&
      link.columns.every((name, index) => {
        const pointer = stored.columns.get(nth(link.references, index));
        return pointer !== undefined && areEqual(columnNamed(strand.scan, name), pointer);
      });
    const owner = [...own.anchors, ...outer.anchors].find(looksUp);
    if (owner) strands.merge(strand, owner.strand);
  }
  return {
    ...own,
    strands: own.strands.filter((strand) => strands.find(strand) === strand),
    anchors: own.anchors.map((anchor) => ({ ...anchor, strand: strands.find(anchor.strand) })),
    equalities: known,
  };
}

/** What still holds of rows that an outer join may replace by NULLs. */
export function blanked({ anchors, equalities }: Knowledge): Knowledge {
  return {
    anchors: anchors.map((anchor) => ({ ...anchor, total: false, stray: undefined, fullJoin: undefined })),
    equalities: equalities.filter(({ copy }) => copy),
  };
}

/** A copy of an anchor's column is as good as the column, and so is a COALESCE of anchors that name the same rows. */
export function withDefinitions(
  own: Ownership,
  definitions: readonly Definition[],
  isOwn: (column: Column) => boolean,
): Ownership {
  const equalities = [...own.equalities];
  const anchors = [...own.anchors];
  for (const { column, expr } of definitions) {
    const bare = withoutLosslessCasts(expr);
    if (bare.kind === 'column' && isOwn(bare.column)) equalities.push({ columns: [column, bare.column], copy: true });
    if (bare.kind !== 'form' || bare.form !== 'coalesce') continue;
    const choices = bare.args.map((arg) => anchorsAmong(own, [{ column, expr: arg }]));
    for (const first of nth(choices, 0)) {
      const alike = choices.map((options) =>
        options.find((other) => namesSameRows(first, other) && other.strand === first.strand),
      );
      if (alike.includes(undefined)) continue;
      const coversBothSides = alike.some(
        (other) =>
          first.fullJoin &&
          other?.fullJoin?.join === first.fullJoin.join &&
          other.fullJoin.side !== first.fullJoin.side,
      );
      const total = coversBothSides || alike.some((other) => other?.total);
      anchors.push({ ...first, total, enforced: false, fullJoin: undefined });
    }
  }
  return { ...own, anchors, equalities };
}

/** The anchors whose columns are all among these values, restated on the columns given for them. */
export function anchorsAmong({ anchors, equalities }: Knowledge, values: readonly Definition[]): Anchor[] {
  const areEqual = equalityTest(equalities);
  const [first] = anchors;
  if (!first) return [];
  const beside = { table: first.beside.table, columns: values.map(({ column }) => column) };
  return anchors.flatMap((anchor) => {
    const columns = anchor.columns.flatMap((wanted) => {
      const match = values.find(({ expr }) => {
        const bare = withoutLosslessCasts(expr);
        return bare.kind === 'column' && areEqual(bare.column, wanted);
      });
      return match ? [match.column] : [];
    });
    return columns.length === anchor.columns.length
      ? [{ ...anchor, columns, beside, stray: undefined, stored: undefined }]
      : [];
  });
}

/** The anchors of groups that each lie within a unit. A key that copies a stored column can still look up a shared row. */
export function anchorsOfGroups(own: Knowledge, keys: readonly Definition[]): Anchor[] {
  const areEqual = equalityTest(own.equalities.filter(({ copy }) => copy));
  const anchors = anchorsAmong(own, keys);
  const carriers = own.anchors.flatMap(({ strand, stored }): Anchor[] => {
    const anchor = anchors.find((each) => each.strand === strand);
    const kept = [...(stored?.columns ?? [])].flatMap(([name, column]) =>
      keys
        .filter(({ expr }) => expr.kind === 'column' && areEqual(expr.column, column))
        .map((key) => [name, key.column] as const),
    );
    return anchor && stored && kept.length > 0 ? [{ ...anchor, stored: { ...stored, columns: new Map(kept) } }] : [];
  });
  return [...anchors, ...carriers];
}
