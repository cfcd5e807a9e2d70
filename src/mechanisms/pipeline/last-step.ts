import type { Cell } from '../cell.js';
import type { Terms } from '../primitives/account.js';
import type { Lane } from './shape.js';
import type { Sketched } from './sketch.js';

/** A cell in every group: a lane's total, or the ratio of two. Numbers are positions among the pass's lanes. */
export interface Output {
  readonly lane: number;
  readonly over?: number | undefined;
  /** The denominator counts the rows that the numerator adds up, and maybe more. */
  readonly isMean?: boolean | undefined;
  /** A relative error to aim for, if it is less than the usual one. */
  readonly accuracy?: number | undefined;
}

export interface Request {
  readonly terms: Terms;
  readonly lanes: readonly Lane[];
  readonly outputs: readonly Output[];
  /** The groups to choose a price for. Empty if they are too many to have seen, which calls for the highest. */
  readonly sample: readonly Sketched[];
  /** The most to spend. */
  readonly rho: number;
}

export interface Answers {
  /** One cell for each output. Ask once for each group. */
  cellsOf(group: Sketched): (Cell | null)[];
  /** How many times smaller the error would be in `dp_standard` at the same price, if that is another mode. */
  readonly gainInDp?: number | undefined;
}

/** Step 4, the one in which the modes differ. */
export interface LastStep {
  /** The least weight, in a group of some weight, that could change the choice of a bound. */
  resolution(terms: Terms, weight: number): number;
  /** The relative error of a ratio that comes from its bounds, whatever the spread of the values. */
  floorError(terms: Terms, lane: Lane, group: Sketched, position: number): number;
  /** Chooses a price, and pays it. */
  start(request: Request): Answers;
}
