import { type FanOut, type OwnRows, rowsYielded } from '../rewriter/privacy/growth.js';
import type { Extent, StageTable } from '../rewriter/stages/model.js';
import type { Oid } from '../sql/values.js';
import type { Rows } from './rows.js';
import type { Index, Table } from './tables.js';

/** One table as a plan's scan meets it, whole or through one of its partitions. */
export interface Scanned {
  readonly table: StageTable;
  readonly rows: Rows;
  readonly heapBytes: number;
  /** Of one value of its key or link. */
  readonly rowsPerOwner: number;
  readonly indexes: readonly Index[];
}

/** The numbers, all public or noised, from which a stage's work is bounded. */
export interface Scale extends Pick<
  Extent,
  'hasArms' | 'madeUpKeys' | 'mayCrossUnits' | 'hasChosenKeys' | 'longestValues'
> {
  /** What any join yields. */
  readonly joined: Rows;
  /** The most public or released rows that one private row is paired with. */
  readonly fanOut: number;
  /** The most rows of a result that one unit changes. */
  readonly mostSent: number;
  /** A narrow answer's delay covers a unit with this many times the rows. */
  readonly timesIfNarrow: number;
  readonly bytes: number;
  readonly isPartitioned: boolean;
  readonly hasForeignTables: boolean;
  scanned(schema: string | undefined, name: string | undefined): Scanned | undefined;
}

/** The delay covers a unit with up to this many times the mean number of rows, and in any case the least. */
const TIMES_THE_MEAN = 4;
const LEAST_ROWS = 16;
const BYTES_OF_AN_ITEM = 4;
const ROWS_IF_NARROW = 10_000;

function listsIn(fanOut: FanOut<number>): OwnRows[] {
  if (typeof fanOut === 'number') return [];
  return 'terms' in fanOut ? fanOut.terms.flatMap(listsIn) : 'rowsOf' in fanOut ? [fanOut] : [];
}

export function scaleOf(
  extent: Extent,
  fanOuts: readonly FanOut<number>[],
  sizes: ReadonlyMap<Oid, Table>,
  listBytes = 0,
): Scale {
  const sizeOf = (oid: Oid): Table => sizes.get(oid) as Table;
  const ownerOf = (oid: Oid): StageTable['owner'] => extent.tables.find((table) => table.oid === oid)?.owner;
  const meanRows = (oid: Oid, perParent: boolean): number => {
    const owner = ownerOf(oid);
    if (owner?.kind !== 'link') return sizeOf(oid).rows / sizeOf(oid).units;
    return sizeOf(oid).rows / (perParent ? sizeOf(owner.parent).rows : sizeOf(owner.unitTable).units);
  };
  const covered = (own: OwnRows): number => {
    if (own.rowsOf === 'list') return Math.max(LEAST_ROWS, listBytes / BYTES_OF_AN_ITEM);
    const owner = ownerOf(own.rowsOf);
    if (owner?.kind === 'key' && owner.unique) return 1;
    return Math.max(LEAST_ROWS, TIMES_THE_MEAN * meanRows(own.rowsOf, own.perParent));
  };
  const most = (count: (own: OwnRows) => number): number =>
    Math.max(1, ...fanOuts.map((fanOut) => rowsYielded(fanOut, count)));

  const byName = new Map<string, Scanned>();
  // A partition that is also read by itself counts as its whole table, which comes last.
  for (const table of extent.tables.toSorted((a, b) => sizeOf(a.oid).members.length - sizeOf(b.oid).members.length)) {
    const { oid, owner } = table;
    const rows = { all: sizeOf(oid).rows, unit: owner ? covered({ rowsOf: oid, perParent: false }) : 0 };
    const rowsPerOwner = owner ? covered({ rowsOf: oid, perParent: true }) : 0;
    for (const { schema, name, indexes } of sizeOf(oid).members) {
      byName.set(JSON.stringify([schema, name]), {
        table,
        rows,
        heapBytes: sizeOf(oid).heapBytes,
        rowsPerOwner,
        indexes,
      });
    }
  }

  // One list of a unit's rows adds up to its table. Each further list multiplies that, at its covered length.
  const unitTables = extent.tables.filter(({ owner }) => owner?.kind === 'key');
  const units = Math.max(1, ...unitTables.map(({ oid }) => sizeOf(oid).units));
  const unit = most(covered);
  const lists = fanOuts.flatMap(listsIn).map(covered);
  const all = [...sizes.values()];
  const fanOut = most(() => 1);
  const largestPublic = Math.max(1, ...extent.tables.map(({ oid, owner }) => (owner ? 0 : sizeOf(oid).rows)));
  const longestList = Math.max(1, ...[...byName.values()].map(({ rows }) => rows.unit));
  const privateRows = Math.max(units, ...extent.tables.map(({ oid, owner }) => (owner ? sizeOf(oid).rows : 0)));
  return {
    ...extent,
    joined: { all: Math.max(largestPublic * fanOut, privateRows * Math.max(fanOut, unit / longestList)), unit },
    fanOut,
    mostSent: extent.mostSent ?? Infinity,
    timesIfNarrow: Math.max(1, ...lists.filter((rows) => rows > 1).map((rows) => ROWS_IF_NARROW / rows)),
    bytes: all.reduce((sum, { bytes }) => sum + bytes, 0),
    isPartitioned: all.some(({ members }) => members.length > 1),
    hasForeignTables: all.some(({ members }) => members.some(({ isForeign }) => isForeign)),
    scanned: (schema, name) => byName.get(JSON.stringify([schema, name])),
  };
}
