/** Makes a query's cells from those of the stored groups, if they are about as accurate as fresh ones would be. */
import type { ReleasedRows } from '../../measure/model.js';
import { type Cell, cellAround, stretched, Z_95 } from '../../mechanisms/cell.js';
import type { CubeCell } from '../../rewriter/cubes/model.js';
import { nth } from '../../rewriter/plan/build.js';
import type { Label, Names } from './labels.js';
import { Miss } from './misses.js';
import type { Group } from './regroup.js';

/** What a fresh answer would achieve. */
export interface Standard {
  /** A relative error that is always good enough. */
  readonly accuracy: number;
  /** A fresh cell's error, over that of the same stored cell. */
  readonly handicap: number;
  /** PAC noise grows with the group, while DP noise depends on one unit's bound. */
  readonly isPac: boolean;
  /** Nothing is withheld, so a NULL cell is the aggregate of no values. */
  readonly isExact: boolean;
}

export interface Stock {
  readonly label: Label;
  readonly rows: ReleasedRows;
  readonly hiddenShare: number;
  readonly unseenShare: number;
}

interface Figure {
  readonly cell: Cell | null;
  /** The standard error that the same figure would have, had it been measured as a cell of the store. */
  readonly direct: number;
}

/** Undefined where the members cannot give the figure. */
type Recipe = (members: readonly number[]) => Figure | undefined;

/** A denominator must be this many standard errors from zero. */
const NOT_ZERO = 2.5;
/** Hidden groups too small to be noticed are only a possibility, so they may come to this share of a figure. */
const MOST_UNSEEN = 1 / 5;
const EMPTY: Figure = { cell: null, direct: 0 };

/** Whether the label has what the cell can be made from. */
export function canMake(cell: CubeCell, { cells }: Label, names: Names): boolean {
  const has = ({ term }: CubeCell): boolean => cells.includes(names.of(term));
  return has(cell) || (cell.quotient?.every(has) ?? false);
}

export const rollsUp = ({ addsUp, quotient }: CubeCell): boolean => addsUp || (quotient?.every(rollsUp) ?? false);

/** `isWhole` says that each group is one stored group, with no hidden one beside it. */
export function rollUp(
  cells: readonly CubeCell[],
  groups: readonly Group[],
  isWhole: boolean,
  from: Recipes,
): ReleasedRows | Miss {
  const recipes = cells.map((cell) => (isWhole ? from.ofOne(cell) : from.ofSeveral(cell)));
  const { accuracy, handicap, isExact } = from.standard;
  // A NULL counts against the store, unless a fresh answer would have it too.
  const forNull = isExact || (isWhole && handicap >= 1) ? 0 : -1;
  const votes = cells.map(() => 0);
  const rows = [];
  for (const { key, members } of groups) {
    const figures = recipes.map((recipe) => recipe(members));
    if (!figures.every((figure) => figure !== undefined)) {
      const cell = nth(cells, figures.indexOf(undefined));
      return new Miss(rollsUp(cell) ? 'hidden' : 'notAdditive', cell.term);
    }
    for (const [index, { cell, direct }] of figures.entries()) {
      const isWorse = cell && cell.stderr > Math.max(accuracy * Math.abs(cell.value), handicap * direct);
      votes[index]! += cell ? (isWorse ? -1 : 1) : forNull;
    }
    rows.push({ key, cells: figures.map(({ cell }) => cell) });
  }
  const outvoted = cells.find((_, index) => votes[index]! < 0);
  return outvoted ? new Miss('error', outvoted.term) : rows;
}

export class Recipes {
  constructor(
    private readonly stock: Stock,
    private readonly names: Names,
    readonly standard: Standard,
  ) {}

  ofOne(cell: CubeCell): Recipe {
    const column = this.column(cell);
    if (!column) return this.quotient(cell, (part) => this.ofOne(part));
    return ([member = 0]) => ({ cell: column(member), direct: column(member)?.stderr ?? 0 });
  }

  ofSeveral(cell: CubeCell): Recipe {
    if (cell.addsUp) return this.total(cell);
    return this.column(cell) && cell.term.name === 'avg'
      ? this.mean(cell)
      : this.quotient(cell, (part) => this.ofSeveral(part));
  }

  private column({ term }: CubeCell): ((member: number) => Cell | null) | undefined {
    const { label, rows } = this.stock;
    const position = label.cells.indexOf(this.names.of(term));
    return position < 0 ? undefined : (member) => rows[member]?.cells[position] ?? null;
  }

  /** Given only if it would be good even with everybody in a hidden group belonging to it. */
  private total(cell: CubeCell): Recipe {
    const column = this.column(cell);
    if (!column) return () => undefined;
    const { rows, hiddenShare, unseenShare } = this.stock;
    const shown = rows.reduce((sum, _, member) => sum + Math.abs(column(member)?.value ?? 0), 0);
    const hidden = (shown * hiddenShare) / (1 - hiddenShare);
    return (members) => {
      const parts = this.weighted(members, column, () => 1);
      if (!parts?.length) return parts && EMPTY;
      const sum = this.sumOf(parts);
      const { value, stderr } = sum.cell;
      if (hiddenShare > 0 && !(hidden < Math.max(this.standard.accuracy * Math.abs(value), stderr))) return undefined;
      const bearable = Math.max(MOST_UNSEEN * Math.abs(value), stderr, this.standard.handicap * sum.direct);
      if (shown * unseenShare > bearable) return undefined;
      return { ...sum, cell: stretched(sum.cell, value < 0 ? hidden : 0, value < 0 ? 0 : hidden) };
    };
  }

  /** A stored average can be far more accurate than its sum over its count, so the averages are weighted. */
  private mean(cell: CubeCell): Recipe {
    const [, counted] = cell.quotient!;
    const [means, counts, total] = [this.column(cell)!, this.column(counted), this.total(counted)];
    return (members) => {
      const rows = total(members)?.cell?.value;
      if (!counts || rows === undefined) return undefined;
      const parts = this.weighted(members, means, (member) => (counts(member)?.value ?? 0) / rows);
      if (!parts?.length || rows === 0) return parts && EMPTY;
      const { cell: sum, direct } = this.sumOf(parts);
      const fromCounts = members.reduce((variance, member) => {
        const deviation = (means(member)?.value ?? sum.value) - sum.value;
        return variance + ((deviation * (counts(member)?.stderr ?? 0)) / rows) ** 2;
      }, 0);
      const stderr = Math.sqrt(sum.stderr ** 2 + fromCounts);
      const wider = Z_95 * (stderr - sum.stderr);
      return { cell: { ...stretched(sum, wider, wider), stderr }, direct };
    };
  }

  private quotient({ quotient }: CubeCell, recipeOf: (part: CubeCell) => Recipe): Recipe {
    const [above, below] = quotient?.map(recipeOf) ?? [];
    return (members) => {
      const [top, bottom] = [above?.(members), below?.(members)];
      if (!top || !bottom) return undefined;
      const [a, b] = [top.cell, bottom.cell];
      if (!a || !b || Math.abs(b.value) <= NOT_ZERO * b.stderr) return EMPTY;
      const value = a.value / b.value;
      const errorOf = (ofAbove: number, ofBelow: number): number =>
        Math.hypot(ofAbove, value * ofBelow) / Math.abs(b.value);
      const reach = errorOf(...([a, b].map((cell) => Math.max(...marginsOf(cell))) as [number, number]));
      const cell = { value, stderr: errorOf(a.stderr, b.stderr), low: value - reach, high: value + reach };
      // In PAC mode a ratio measured as one cell is far better than two cells divided.
      const isPacPair = this.standard.isPac && this.standard.handicap <= 1;
      return { cell, direct: isPacPair ? 0 : errorOf(top.direct, bottom.direct) };
    };
  }

  /** Undefined if a member's cell was withheld. */
  private weighted(
    members: readonly number[],
    column: (member: number) => Cell | null,
    weightOf: (member: number) => number,
  ): (readonly [Cell, number])[] | undefined {
    const weights = new Map<number, number>();
    for (const member of members) weights.set(member, (weights.get(member) ?? 0) + weightOf(member));
    const parts = [...weights].flatMap(([member, weight]) => {
      const cell = column(member);
      return cell ? [[cell, weight] as const] : [];
    });
    return parts.length === weights.size || this.standard.isExact ? parts : undefined;
  }

  /** The cells' noise is independent. What their intervals allow for clipping is not, so that adds up in full. */
  private sumOf(parts: readonly (readonly [Cell, number])[]): Figure & { readonly cell: Cell } {
    let [value, variance, largest, down, up] = [0, 0, 0, 0, 0];
    for (const [cell, weight] of parts) {
      const [below, above] = marginsOf(cell);
      value += weight * cell.value;
      variance += (weight * cell.stderr) ** 2;
      largest = Math.max(largest, weight * cell.stderr);
      down += weight * Math.max(0, below - Z_95 * cell.stderr);
      up += weight * Math.max(0, above - Z_95 * cell.stderr);
    }
    const cell = stretched(cellAround(value, Math.sqrt(variance)), down, up);
    return { cell, direct: this.standard.isPac ? cell.stderr : largest };
  }
}

const marginsOf = ({ value, low, high }: Cell): [below: number, above: number] => [value - low, high - value];
