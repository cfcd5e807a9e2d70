/**
 * Whether a unit has one row, or one group. A false yes would count one person as many, so this trusts less than the
 * reasoning of `join-block.ts`: only unique indexes, GROUP BY and `=`. A no just costs a grouping by the unit.
 *
 * Take all the rows of one unit. A column is _equal_ if they all have equal values there, and _same_ if they all have
 * the very same value. A source is _single_ if they all take the same row from it, and its columns are then the same.
 * If every source is single, the unit has one row.
 */
import type { UnitIdentity } from '../../measure/model.js';
import { TypeOid } from '../../sql/values.js';
import { columnNamed, ref } from '../plan/build.js';
import { dependenciesIn, flatten } from '../plan/join-block.js';
import type { Column, Definition, Expr, Join, Plan, UnitColumns } from '../plan/nodes.js';
import { isNeverNull } from '../plan/nullability.js';
import { columnsOf, columnsRead, outerColumns } from '../plan/traverse.js';
import { isCitext } from '../plan/types.js';

/** Columns that are a function of others. */
interface Computed {
  readonly columns: Iterable<Column>;
  readonly from: readonly Column[];
}

/** Some rows as combinations of one row from each source. */
interface Product {
  readonly sources: readonly Plan[];
  readonly computed: readonly Computed[];
  /** Each holds in every row. */
  readonly equalities: readonly Definition[];
}

const adding = (product: Product, more: Partial<Product>): Product => ({
  sources: [...product.sources, ...(more.sources ?? [])],
  computed: [...product.computed, ...(more.computed ?? [])],
  equalities: [...product.equalities, ...(more.equalities ?? [])],
});

function productOf(plan: Plan): Product {
  if (plan.kind === 'window') return productOf(plan.input);
  if (plan.kind === 'filter')
    return adding(productOf(plan.input), { equalities: plan.conjuncts.flatMap(dependenciesIn) });
  if (plan.kind === 'extend') {
    const computed = plan.definitions.map(({ column, expr }) => ({ columns: [column], from: columnsRead(expr) }));
    const copies = plan.definitions.filter(({ expr }) => expr.kind === 'column');
    return adding(productOf(plan.input), { computed, equalities: copies });
  }
  if (plan.kind === 'join' && plan.type === 'inner') return adding(productOf(plan.left), matchesOf(plan));
  const lookup = plan.kind === 'join' && plan.type === 'left' && asLookup(plan);
  return lookup
    ? adding(productOf(plan.left), { computed: [lookup] })
    : { sources: [plan], computed: [], equalities: [] };
}

const matchesOf = ({ right, on }: Join): Product =>
  adding(productOf(right), { equalities: on.flatMap(dependenciesIn) });

/** A left join that finds at most one row adds none, and its columns are a function of all that it reads. */
function asLookup(join: Join): Computed | undefined {
  const columns = columnsOf(join.right);
  const from = [...outerColumns(join.right), ...join.on.flatMap(columnsRead)].filter((column) => !columns.has(column));
  return settle(matchesOf(join), [], from).isSingle ? { columns, from } : undefined;
}

function hasOneRowFor(source: Plan, equal: ReadonlySet<Column>): boolean {
  switch (source.kind) {
    case 'scan':
      return source.relation.uniqueKeys.some((key) => key.every((name) => equal.has(columnNamed(source, name))));
    case 'aggregate':
      return source.keys.every(({ column }) => equal.has(column));
    case 'measure':
      return source.keys.length === 0;
    case 'values':
      return source.rows.length <= 1;
    default:
      return false;
  }
}

function settle(
  { sources, computed, equalities }: Product,
  key: readonly Column[],
  given: readonly Column[] = [],
): { isSingle: boolean; same: ReadonlySet<Column> } {
  const [equal, same, single] = [new Set([...key, ...given]), new Set(given), new Set<Plan>()];
  const areSame = (columns: readonly Column[]): boolean => columns.every((column) => same.has(column));
  const markSame = (columns: Iterable<Column>): void =>
    [...columns].forEach((each) => same.add(each) && equal.add(each));
  const progress = (): number => equal.size + same.size + single.size;
  for (let before = -1; before !== progress();) {
    before = progress();
    for (const { column, expr } of equalities) {
      if (expr.kind === 'column' ? equal.has(expr.column) : areSame(columnsRead(expr))) equal.add(column);
    }
    for (const { columns, from } of computed) if (areSame(from)) markSame(columns);
    for (const source of sources) {
      if (single.has(source) || !hasOneRowFor(source, equal) || !areSame(outerColumns(source))) continue;
      single.add(source);
      markSame(columnsOf(source));
    }
  }
  return { isSingle: single.size === sources.length, same };
}

export const unitColumnsOf = ({ key, stray }: UnitColumns): Column[] => (stray ? [...key, stray] : [...key]);

/** Unit columns are named u1, u2 and so on. */
export function unitIdentityOf(rows: Plan, unit: UnitColumns, groupKeys: readonly Expr[]): UnitIdentity {
  const isSet = (column: Column): boolean => isNeverNull(ref(column), rows);
  const [leaf, other] = flatten(rows).leaves;
  // A unique index says nothing of NULLs, though GROUP BY leaves one row for them.
  const coversNulls = !unit.stray && !other && leaf?.kind === 'aggregate';
  const isProvable = unit.key.length > 0 && (coversNulls || unit.key.every(isSet));
  const { isSingle, same } = settle(productOf(rows), unit.key);
  return {
    columns: unitColumnsOf(unit).map((column, index) => ({
      column: `u${index + 1}`,
      type: isCitext(column.type) ? TypeOid.text : column.type.oid,
      nullable: !isSet(column),
    })),
    oneRowEach: isProvable && isSingle,
    oneGroupEach: groupKeys.flatMap(columnsRead).every((column) => isProvable && same.has(column)),
  };
}
