/** Lays a tree of joins flat, so that the order and the style in which they were written no longer show. */
import type { Catalog } from '../../catalog/model.js';
import { columnNamed, conjunctsOf } from '../plan/build.js';
import { sidesOfEquality } from '../plan/join-block.js';
import type { Column, Expr, Plan, Scan } from '../plan/nodes.js';
import { columnsOf, columnsRead, memoized, operatorsOf, readsPrivateRows } from '../plan/traverse.js';
import { withoutLosslessCasts } from '../plan/types.js';

/** A table joined on a unique key. It adds columns to a row, and never rows. */
export interface Lookup {
  readonly by: readonly string[];
  readonly values: readonly Expr[];
  /** Rows that find nothing are dropped. */
  readonly isInner: boolean;
}

const tablesWithChildren = memoized(
  ({ relations }: Catalog) => new Set([...relations.values()].flatMap(({ parents }) => parents)),
);

export const holdsMeasure = (plan: Plan): boolean => operatorsOf(plan, 'closed').some(({ kind }) => kind === 'measure');

/** The rows are those combinations of the roots' and the results' rows that pass the conditions and inner lookups. */
export class Rows {
  readonly definitions = new Map<Column, Expr>();
  readonly lookups = new Map<Scan, Lookup>();
  readonly conditions: Expr[] = [];
  /** Made from earlier releases, and from nothing private. */
  readonly results: Plan[] = [];
  readonly roots = new Set<Plan>();
  private readonly leaves = new Map<Column, Plan>();

  constructor(plan: Plan) {
    this.add(plan);
    const scans = [...this.roots].filter((root) => root.kind === 'scan');
    for (const scan of scans.toSorted((a, b) => (a.relation.display < b.relation.display ? -1 : 1))) {
      const found = this.lookupOf(scan, this.conditions);
      if (!found) continue;
      this.roots.delete(scan);
      this.lookups.set(scan, { ...found, isInner: true });
      for (const condition of new Set(found.conditions)) this.conditions.splice(this.conditions.indexOf(condition), 1);
    }
  }

  leafOf(column: Column): Plan | undefined {
    return this.leaves.get(column);
  }

  /** Whether a foreign key on columns without NULLs says that every row finds its match. */
  alwaysFinds(scan: Scan, { by, values }: Lookup, catalog: Catalog): boolean {
    const columns = values.flatMap((value) => (value.kind === 'column' ? [value.column] : []));
    const child = columns[0] && this.leafOf(columns[0]);
    if (child?.kind !== 'scan' || scan.only || columns.length < values.length) return false;
    const { relation } = child;
    // A foreign key does not bind inheritance children.
    if (relation.kind === 'table' && tablesWithChildren(catalog).has(relation.oid)) return false;
    const isSet = (column: Column): boolean => relation.columns[child.columns.indexOf(column)]?.notNull === true;
    if (this.lookups.get(child)?.isInner === false || !columns.every(isSet)) return false;
    return relation.foreignKeys.some(
      ({ enforced, parent, references, columns: own }) =>
        enforced &&
        parent === scan.relation.oid &&
        references.length === by.length &&
        references.every((name, index) => columns[by.indexOf(name)]?.name === own[index]),
    );
  }

  private add(plan: Plan): void {
    if (plan.kind === 'extend') {
      this.add(plan.input);
      for (const { column, expr } of plan.definitions) this.definitions.set(column, expr);
    } else if (plan.kind === 'filter') {
      this.add(plan.input);
      this.conditions.push(...plan.conjuncts.flatMap(conjunctsOf));
    } else if (plan.kind === 'join' && plan.type === 'inner') {
      this.add(plan.left);
      this.add(plan.right);
      this.conditions.push(...plan.on.flatMap(conjunctsOf));
    } else if (!(plan.kind === 'join' && plan.type === 'left' && this.addOuterLookup(plan.left, plan.right, plan.on))) {
      for (const column of columnsOf(plan)) this.leaves.set(column, plan);
      if (holdsMeasure(plan) && !readsPrivateRows(plan)) this.results.push(plan);
      else this.roots.add(plan);
    }
  }

  private addOuterLookup(left: Plan, right: Plan, on: readonly Expr[]): boolean {
    if (right.kind !== 'scan') return false;
    const conditions = on.flatMap(conjunctsOf);
    const isOfLeft = (value: Expr): boolean => columnsRead(value).every((column) => columnsOf(left).has(column));
    const found = this.lookupOf(right, conditions, isOfLeft);
    if (!found || !conditions.every((condition) => found.conditions.includes(condition))) return false;
    this.add(left);
    for (const column of right.columns) this.leaves.set(column, right);
    this.lookups.set(right, { ...found, values: found.values.map((value) => this.bare(value)), isInner: false });
    return true;
  }

  private lookupOf(
    scan: Scan,
    conditions: readonly Expr[],
    isUsable = (value: Expr): boolean => this.readsOnlyOtherRoots(value, scan),
  ): (Omit<Lookup, 'isInner'> & { readonly conditions: readonly Expr[] }) | undefined {
    const equalities = conditions.flatMap((condition) => {
      const [left, right] = sidesOfEquality(condition)?.map((side) => this.bare(side)) ?? [];
      if (!left || !right) return [];
      return [
        { condition, own: left, value: right },
        { condition, own: right, value: left },
      ];
    });
    for (const by of scan.relation.uniqueKeys) {
      const found = by.flatMap((name) => {
        const column = columnNamed(scan, name);
        return (
          equalities.find(({ own, value }) => own.kind === 'column' && own.column === column && isUsable(value)) ?? []
        );
      });
      if (found.length < by.length) continue;
      return { by, values: found.map(({ value }) => value), conditions: found.map(({ condition }) => condition) };
    }
    return undefined;
  }

  /** Looks through other names for a value, and through casts that change no equality. */
  private bare(written: Expr): Expr {
    const expr = withoutLosslessCasts(written);
    const definition = expr.kind === 'column' && this.definitions.get(expr.column);
    return definition ? this.bare(definition) : expr;
  }

  private readsOnlyOtherRoots(value: Expr, scan: Scan): boolean {
    const read = new Set(columnsRead(value));
    const roots = new Set<Plan | undefined>();
    for (const column of read) {
      const [definition, leaf] = [this.definitions.get(column), this.leafOf(column)];
      const from = definition ? [definition] : leaf?.kind === 'scan' && this.lookups.get(leaf)?.values;
      if (from) for (const each of from.flatMap(columnsRead)) read.add(each);
      else roots.add(leaf);
    }
    return roots.size > 0 && [...roots].every((root) => root && root !== scan && this.roots.has(root));
  }
}
