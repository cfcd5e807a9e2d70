/** Answers a gate over several trees from one noisy table of their atoms. All of it is post-processing. */
import { sumOf } from '../sums.js';
import type { Estimate } from './estimate.js';
import { restrict, type Gate, type Region } from './gate.js';
import { noiseMargin } from './noise.js';
import type { Piece } from './pieces.js';

export interface JointCounts {
  readonly sigma: number;
  /** One cell for each tuple of atoms. The last tree's atom varies fastest. */
  readonly counts: readonly number[];
}

interface Share {
  readonly atom: number;
  readonly share: number;
}

/** Some atoms of one tree, and how much of each. */
export type Shares = readonly Share[];

/** One tree's part in a gate. */
export interface Axis {
  /** `proxy` holds the whole atoms that stand in for the region in the bounds. */
  readonly regions: ReadonlyMap<Region, { readonly shares: Shares; readonly proxy: Shares }>;
  /** At most this many units lie in one region and in the proxy of another. */
  readonly misplaced: number;
  /** The length of a description of the proxies. */
  readonly nats: number;
}

/** The proxy map: an atom stands in for the region that holds most of it. */
export function axisOf(pieces: readonly Piece[], atomCount: number): Axis {
  const byAtom = Array.from({ length: atomCount }, () => new Map<Region, number>());
  for (const { atom, region, units } of pieces)
    byAtom[atom]!.set(region, (byAtom[atom]!.get(region) ?? 0) + units.count);

  const regions = new Map(pieces.map(({ region }) => [region, { shares: [] as Share[], proxy: [] as Share[] }]));
  const owners = byAtom.map((counts, atom) => {
    const total = sumOf(counts.values(), (count) => count);
    const [owner] = [...counts].reduce((largest, entry) => (entry[1] > largest[1] ? entry : largest));
    regions.get(owner)!.proxy.push({ atom, share: 1 });
    for (const [region, count] of counts)
      if (count > 0) regions.get(region)!.shares.push({ atom, share: count / total });
    return owner;
  });
  // Each run of atoms with one owner takes a bit to announce and, after the first, a start and an owner.
  const runs = owners.filter((owner, atom) => owner !== owners[atom - 1]).length;
  return {
    regions,
    misplaced: sumOf(pieces, ({ region, atom, units, doubt }) => doubt + (region === owners[atom] ? 0 : units.high)),
    nats: runs * Math.LN2 + (runs - 1) * Math.log(atomCount * runs),
  };
}

export class JointTable {
  private readonly raw: Float64Array;
  /** The cells, moved so that each tree's slices add up to its own estimates. */
  readonly shifted: Float64Array;
  readonly strides: readonly number[];
  /** Every atom of each tree. */
  readonly whole: readonly Shares[];
  readonly sigma: number;

  /** `margins` holds each tree's own estimates of its atoms, with equal totals. */
  constructor(
    { sigma, counts }: JointCounts,
    margins: readonly (readonly number[])[],
    private readonly beta: number,
  ) {
    this.sigma = sigma;
    this.raw = Float64Array.from(counts);
    this.shifted = this.raw.slice();
    this.strides = margins.map((_, tree) => margins.slice(tree + 1).reduce((size, { length }) => size * length, 1));
    this.whole = margins.map((margin) => margin.map((_, atom) => ({ atom, share: 1 })));
    margins.forEach((margin, tree) => this.shiftSlices(margin, this.strides[tree]!));
  }

  /**
   * `pieces` cuts each tree that the gate mentions. The estimate takes trees to be independent inside one cell. The
   * bounds do not: they sum the proxies' raw cells, and allow for every misplaced unit and for the noise of that sum.
   */
  count(gate: Gate, pieces: ReadonlyMap<number, readonly Piece[]>): Estimate {
    const axes = this.whole.map((atoms, tree) =>
      pieces.has(tree) ? axisOf(pieces.get(tree)!, atoms.length) : undefined,
    );
    const totals = { count: 0, proxyCount: 0, proxyCells: 0 };
    const addBoxes = (rest: Gate, shares: readonly Shares[], proxies: readonly Shares[]): void => {
      const tree = shares.length;
      const axis = axes[tree];
      if (rest === false) return;
      if (tree === axes.length) {
        totals.count += this.boxSum(this.shifted, shares);
        totals.proxyCount += this.boxSum(this.raw, proxies);
        totals.proxyCells += proxies.reduce((cells, { length }) => cells * length, 1);
      } else if (rest === true || !axis) {
        addBoxes(rest, [...shares, this.whole[tree]!], [...proxies, this.whole[tree]!]);
      } else {
        for (const [region, part] of axis.regions) {
          addBoxes(restrict(rest, region.decide), [...shares, part.shares], [...proxies, part.proxy]);
        }
      }
    };
    addBoxes(gate, [], []);

    // A set of cells that takes d nats to describe gets e^−d of beta, so all sets together get at most beta.
    const boxes = axes.reduce((product, axis) => {
      const owning = [...(axis?.regions.values() ?? [])].filter(({ proxy }) => proxy.length > 0);
      return product * Math.max(1, owning.length);
    }, 1);
    const nats = Math.log(2 / this.beta) + boxes * Math.LN2 + sumOf(axes, (axis) => axis?.nats ?? Math.LN2);
    const margin = sumOf(axes, (axis) => axis?.misplaced ?? 0) + noiseMargin(this.sigma, totals.proxyCells, nats);
    return { count: totals.count, low: totals.proxyCount - margin, high: totals.proxyCount + margin };
  }

  /** Negative cells stay, so that noise cancels in sums. */
  private shiftSlices(margin: readonly number[], stride: number): void {
    const { shifted } = this;
    const atomOf = (cell: number): number => Math.floor(cell / stride) % margin.length;
    const missing = Float64Array.from(margin);
    for (let cell = 0; cell < shifted.length; cell++) missing[atomOf(cell)]! -= shifted[cell]!;
    const sliceCells = shifted.length / margin.length;
    for (let cell = 0; cell < shifted.length; cell++) shifted[cell]! += missing[atomOf(cell)]! / sliceCells;
  }

  private boxSum(table: Float64Array, box: readonly Shares[], tree = 0, offset = 0): number {
    const shares = box[tree]!;
    const stride = this.strides[tree]!;
    let sum = 0;
    if (tree === box.length - 1) {
      for (let index = 0; index < shares.length; index++)
        sum += shares[index]!.share * table[offset + shares[index]!.atom]!;
    } else {
      for (const { atom, share } of shares) sum += share * this.boxSum(table, box, tree + 1, offset + atom * stride);
    }
    return sum;
  }
}
