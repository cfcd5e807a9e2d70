/** Answers any gate from a stored summary, at no further cost in privacy. */
import { sumOf } from '../sums.js';
import { Cdf } from './cdf-fit.js';
import { BETA, bounded, NOTHING, type Estimate } from './estimate.js';
import { testsOf, type Gate } from './gate.js';
import { JointTable } from './joint.js';
import { rangeCutters, subtreeCutter, type Cutter, type Piece } from './pieces.js';
import { marginalOf, unitsIn, type Marginal, type Summary } from './summary.js';
import { jointVariance, treeVariance } from './variance.js';

const ONE_ATOM = [0];
/** Bounds the work of one answer: combinations of one region from each tree. */
export const MAX_REGION_TUPLES = 2 ** 14;

export class TooManyRegions extends RangeError {}

/** What one tree alone says: the units that pass whatever the other trees hold, and those that may pass. */
function boundsFrom(pieces: readonly Piece[], total: Estimate): Estimate {
  const atLeast = (rest: boolean): number =>
    sumOf(pieces, ({ region, units, doubt }) => (region.rest === rest ? Math.max(0, units.low - doubt) : 0));
  const atMostNot = (rest: boolean): number =>
    sumOf(pieces, ({ region, units, doubt }) => (region.rest === rest ? doubt : units.high));
  return {
    count: sumOf(pieces, ({ region, units }) => (region.rest === true ? units.count : 0)),
    low: Math.max(atLeast(true), total.low - atMostNot(true)),
    high: Math.min(atMostNot(false), total.high - atLeast(false)),
  };
}

function narrowest(count: number, estimates: readonly Estimate[]): Estimate {
  return bounded(count, Math.max(...estimates.map(({ low }) => low)), Math.min(...estimates.map(({ high }) => high)));
}

export class Oracle {
  readonly marginals: readonly Marginal[];
  readonly total: Estimate;
  private readonly cutters: readonly ((gate: Gate) => Cutter)[];
  private readonly joint?: JointTable;

  constructor(readonly summary: Summary) {
    const { trees, joint } = summary;
    this.marginals = trees.map((counts) => marginalOf(counts, joint ? BETA / (2 * trees.length) : BETA));
    this.cutters = this.marginals.map((marginal, tree) =>
      marginal instanceof Cdf
        ? rangeCutters(marginal, tree, trees[tree]!.atoms)
        : (gate) => subtreeCutter(marginal, gate, tree),
    );
    const totals = this.marginals.map(unitsIn);
    this.total = narrowest(sumOf(totals, ({ count }) => count) / totals.length, totals);
    if (!joint) return;
    const margins = trees.map(({ atoms }, tree) => {
      const counts = this.cutters[tree]!(true)(atoms).map(({ units }) => units.count);
      const sum = sumOf(counts, (count) => count);
      return counts.map((count) => this.total.count * (sum > 0 ? count / sum : 1 / counts.length));
    });
    this.joint = new JointTable(joint, margins, BETA / 2);
  }

  count(gate: Gate): Estimate {
    if (typeof gate === 'boolean') return gate ? this.total : NOTHING;
    const cuts = [...new Set(testsOf(gate).map(({ tree }) => tree))].map((tree) => {
      const cut = this.cutters[tree]!(gate);
      return { tree, cut, pieces: cut(ONE_ATOM) };
    });
    const alone = cuts.map(({ pieces }) => boundsFrom(pieces, this.total));
    if (cuts.length === 1 || !this.joint) return narrowest(alone[0]!.count, alone);

    const tuples = cuts.reduce((product, { pieces }) => product * new Set(pieces.map(({ region }) => region)).size, 1);
    if (tuples > MAX_REGION_TUPLES) throw new TooManyRegions(`${tuples} combinations of regions`);
    const together = this.joint.count(
      gate,
      new Map(cuts.map(({ tree, cut }) => [tree, cut(this.summary.trees[tree]!.atoms)])),
    );
    return narrowest(together.count, [...alone, together]);
  }

  /** The standard error of `count(gate)`, for this one question. */
  stderr(gate: Gate): number {
    const { marginals, cutters, joint, summary } = this;
    const { low, high } = this.count(gate);
    const mentioned = new Set(testsOf(gate).map(({ tree }) => tree));
    const variance =
      joint && mentioned.size > 1
        ? jointVariance(
            joint,
            gate,
            marginals,
            cutters.map((cutter, tree) => cutter(gate)(summary.trees[tree]!.atoms)),
          )
        : sumOf(mentioned.size > 0 ? mentioned : marginals.keys(), (tree) => {
            // The total is the mean of the trees' totals.
            const weight = mentioned.size > 0 ? 1 : 1 / marginals.length;
            const pieces = cutters[tree]!(gate)(ONE_ATOM);
            return treeVariance(
              marginals[tree]!,
              pieces,
              pieces.map(({ region }) => (region.rest === true ? weight : 0)),
            );
          });
    return Math.min(Math.sqrt(variance), (high - low) / 2);
  }
}
