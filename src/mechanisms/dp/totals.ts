/** The last step of the DP modes: Gaussian noise on each clipped total, at the least price that is accurate enough. */
import { cellAround, median, type Cell } from '../cell.js';
import type { Answers, LastStep, Request } from '../pipeline/last-step.js';
import {
  bestClipping,
  relativeError,
  withLoss,
  withLosses,
  type Clipping,
  type Lane,
  type Shape,
} from '../pipeline/shape.js';
import type { Sketched } from '../pipeline/sketch.js';
import { Weight } from '../pipeline/weights.js';
import type { Terms } from '../primitives/account.js';
import { gaussian, sigmaAt } from '../primitives/gaussian.js';

/** Prices are tried in steps of this factor, down to this share of the highest. */
const PRICE_STEP = Math.SQRT2;
const LEAST_PRICE = 1e-4;
/** A denominator must be this many standard errors from zero. */
const NOT_ZERO = 2.5;
/** A tail that holds this share of a group's weight, times the accuracy, can matter. */
const RESOLUTION = 1 / 60;

export function clippingAt(lane: Lane, shape: Shape, sigma: number): Clipping | undefined {
  return bestClipping(lane, shape, ({ bound }) => (sigma * bound) ** 2);
}

export function errorAt(clipping: Clipping | undefined, sigma: number): number {
  return clipping?.kept ? relativeError(clipping, (sigma * clipping.bound) ** 2) : Infinity;
}

/** The least price, up to `most`, at which the median of some errors is within the accuracy. */
export function leastPrice(terms: Terms, most: number, accuracy: number, errors: (sigma: number) => number[]): number {
  let [enough, tooLittle] = [0, Math.ceil(Math.log(LEAST_PRICE) / -Math.log(PRICE_STEP))];
  while (tooLittle - enough > 1) {
    const middle = (enough + tooLittle) >> 1;
    if ((median(errors(sigmaAt(terms, most / PRICE_STEP ** middle))) ?? Infinity) <= accuracy) enough = middle;
    else tooLittle = middle;
  }
  return most / PRICE_STEP ** enough;
}

/** Each gets what it wants, or an equal part of what the more modest ones leave. */
function sharedOut(wanted: readonly number[], most: number): number[] {
  const prices = [...wanted];
  let left = most;
  const order = [...wanted.keys()].sort((one, other) => wanted[one]! - wanted[other]!);
  order.forEach((index, turn) => (left -= prices[index] = Math.min(wanted[index]!, left / (order.length - turn))));
  return prices;
}

/** A noised total, before its interval allows for clipping. */
export interface Total {
  readonly cell: Cell;
  readonly clipping: Clipping;
}

export function isNotZero({ value, stderr }: Cell, { range }: Lane): boolean {
  return (range === 'real' ? Math.abs(value) : value) > NOT_ZERO * stderr;
}

function ratioOf(above: Total, below: Total): Cell {
  const value = above.cell.value / below.cell.value;
  const stderr = Math.hypot(above.cell.stderr, value * below.cell.stderr) / Math.abs(below.cell.value);
  return withLosses(cellAround(value, stderr), above.clipping, below.clipping, below.cell.value);
}

function start({ terms, lanes, outputs, sample, rho }: Request, accuracy: number): Answers {
  const accuracies = new Map<number, number>();
  for (const { lane, over, accuracy: own = accuracy } of outputs) {
    const each = Math.min(own, accuracy) / (over === undefined ? 1 : Math.SQRT2);
    for (const part of [lane, over ?? lane]) accuracies.set(part, Math.min(each, accuracies.get(part) ?? Infinity));
  }
  const used = [...accuracies.keys()];
  const wanted = used.map((lane) =>
    leastPrice(terms, rho, accuracies.get(lane)!, (sigma) =>
      sample.map(({ shapes }) => errorAt(clippingAt(lanes[lane]!, shapes[lane]!, sigma), sigma)),
    ),
  );
  // A lane with no bound in any group shows nothing, so it pays nothing.
  const isBounded = (lane: number): boolean =>
    sample.length === 0 || lanes[lane]!.bound !== undefined || sample.some(({ shapes }) => shapes[lane]!.length > 0);
  const prices = sharedOut(
    wanted.map((price, index) => (isBounded(used[index]!) ? price : 0)),
    rho,
  );
  const noises = new Map(used.map((lane, index) => [lane, gaussian(terms, prices[index]!)]));

  const totalOf = ({ tallies, shapes }: Sketched, lane: number): Total | undefined => {
    const noise = noises.get(lane)!;
    const clipping = clippingAt(lanes[lane]!, shapes[lane]!, noise.sigma);
    const value = clipping ? noise.add(tallies[lane]!.total(clipping.clip), clipping.bound) : NaN;
    return clipping && !Number.isNaN(value)
      ? { cell: cellAround(value, noise.sigma * clipping.bound), clipping }
      : undefined;
  };
  return {
    cellsOf(group) {
      const totals = new Map(used.map((lane) => [lane, totalOf(group, lane)]));
      return outputs.map(({ lane, over }) => {
        const above = totals.get(lane);
        if (!above || over === undefined) return above ? withLoss(above.cell, above.clipping) : null;
        const below = totals.get(over);
        return below && isNotZero(below.cell, lanes[over]!) ? ratioOf(above, below) : null;
      });
    },
  };
}

const finestSigma = (terms: Terms): number => sigmaAt(terms, Weight.totals * terms.portion);

/** An accuracy of 0 spends all that is allowed. */
export function dpTotals(accuracy: number): LastStep {
  return {
    // A tail lighter than the least noise on a total does not matter either.
    resolution: (terms, weight) => Math.max(RESOLUTION * accuracy * weight, finestSigma(terms) / 2),
    floorError(terms, lane, { shapes }, position) {
      const sigma = finestSigma(terms);
      return errorAt(clippingAt(lane, shapes[position]!, sigma), sigma);
    },
    start: (request) => start(request, accuracy),
  };
}
