/** The last step of `pac`. Everything here is chosen from released values; `worlds.ts` alone reads the tallies. */
import { cellAround, median, type Cell } from '../cell.js';
import { clippingAt, errorAt, isNotZero, leastPrice } from '../dp/totals.js';
import type { Answers, LastStep, Output, Request } from '../pipeline/last-step.js';
import {
  bestClipping,
  clippingOf,
  rangeOf,
  relativeError,
  UNCLIPPED,
  withLoss,
  withLosses,
  type Clipping,
  type Lane,
} from '../pipeline/shape.js';
import type { Sketched } from '../pipeline/sketch.js';
import { Weight } from '../pipeline/weights.js';
import { gaussian, rhoFor, sigmaAt, type Noise } from '../primitives/gaussian.js';
import { pacPrice, shareWithin } from './price.js';
import { errorVariance, SecretWorld, type Term } from './worlds.js';

export interface PacOptions {
  readonly mi: number;
  readonly dropsOutliers: boolean;
}

/** The parts of the step's allowance for PAC noise, and for the rough totals that ratios are linearised around. */
const FOR_NOISE = 0.75;
const FOR_ROUGH = 0.25;
/** A rough total has this relative error, or less where noise of so many bounds, which costs next to nothing, gives less. */
const ROUGH_ACCURACY = 0.07;
const CHEAP_SIGMA = 300;
/** A share this small costs next to nothing. */
const LEAST_SHARE = 5e-4;
const SHARE_STEP = 1.2;
/** A higher floor may add this much to an error under FINE, and nothing to one over ROUGH. */
const TOLERANCE = 0.15;
const [FINE, ROUGH] = [0.13, 0.2];
/** A group of n units tolerates losing a tail of about √n. */
const RESOLUTION = 0.55;
/** The part of a numerator's variance that is always taken to survive in a mean, as the estimate is coarse. */
const LEAST_SURVIVING = 0.1;
/** Var(y) is only estimated, so 95% takes a little more than 1.96 standard errors. */
const MULTIPLIER = 2.1;

/** How one cell is to be clipped, and its estimated variance across worlds. */
interface Layout {
  readonly above: Clipping;
  readonly below?: Clipping;
  readonly variance: number;
}

class Planner {
  constructor(
    private readonly lanes: readonly Lane[],
    private readonly options: PacOptions,
    private readonly guarded: boolean,
  ) {}

  /** Undefined where no unit is known to have a value. */
  layout({ lane, over, isMean }: Output, { shapes }: Sketched, share: number): Layout | undefined {
    const { lanes, options } = this;
    const shape = shapes[lane]!;
    if (this.guarded && (shape.length === 0 || shapes[over ?? lane]!.length === 0)) return undefined;
    const denominatorFor = (above: Clipping): Clipping | undefined => {
      const [{ bound } = {}, own] = [lanes[over ?? -1], shapes[over ?? -1]];
      if (!own) return undefined;
      if (bound !== undefined || !this.guarded) return clippingOf(own, UNCLIPPED, bound ?? 0);
      // Clipped in step with the numerator, it adds nothing to the bound, and their biases partly cancel.
      const inStep = (above.bound * clippingOf(own, UNCLIPPED).kept) / clippingOf(shape, UNCLIPPED).kept;
      const limit = Math.min(inStep, Math.max(...rangeOf(own).map(Math.abs)));
      return clippingOf(own, { limit, dropsOutliers: options.dropsOutliers });
    };
    const layoutOf = (above: Clipping): Layout => {
      const below = denominatorFor(above);
      if (!below?.kept) return { above, below, variance: above.squares };
      const net = Math.abs(shape.reduce((sum, { band, weight, size }) => sum + Math.sign(band) * weight * size, 0));
      const ofBelow = (Math.min(net, above.kept) / below.kept) ** 2 * below.squares;
      // A mean's numerator moves with its denominator. Any other two are taken to be unrelated.
      const variance = isMean ? Math.abs(above.squares - ofBelow) + LEAST_SURVIVING * ofBelow : above.squares + ofBelow;
      return { above, below, variance };
    };
    if (!this.guarded) return layoutOf(clippingOf(shape, UNCLIPPED, 0));
    const varianceOf = (above: Clipping): number => this.variance(layoutOf(above), share);
    const above = bestClipping(lanes[lane]!, shape, varianceOf, options.dropsOutliers);
    return above && layoutOf(above);
  }

  variance({ above, variance }: Layout, share: number, bound: number = above.bound): number {
    return errorVariance(variance, bound ** 2 / share, this.options.mi);
  }

  error(output: Output, group: Sketched, share: number): number {
    const layout = this.layout(output, group, share);
    return layout ? relativeError(layout.above, this.variance(layout, share)) : Infinity;
  }

  /** The price falls with the share, so it is lowered for as long as that adds little to a lighter group's error. */
  share(output: Output, sample: readonly Sketched[], most: number): number {
    const known = sample.filter(({ shapes }) => shapes[output.lane]!.length > 0);
    const group = known.toSorted((one, other) => one.weight - other.weight)[known.length >> 2];
    if (!group) return sample.length > 0 ? Math.min(most, LEAST_SHARE) : most;
    const best = this.error(output, group, most);
    const allowed = best * (1 + TOLERANCE * Math.min(1, Math.max(0, (ROUGH - best) / (ROUGH - FINE))));
    let share = most;
    while (share > LEAST_SHARE && this.error(output, group, share / SHARE_STEP) <= allowed) share /= SHARE_STEP;
    return share;
  }
}

/** With rough totals S and C, and r = S/C, the ratio is r + (numerator − r·denominator)/C, which is a sum too. */
function linearised(
  { lanes }: Request,
  { lane, over = lane }: Output,
  { tallies, shapes }: Sketched,
  { above, below }: Required<Layout>,
  rough: readonly Noise[],
  noised: (cell: readonly Term[], bound: number) => Cell,
): Cell | null {
  const [sum, count] = [lane, over].map((position, side) => {
    const [{ clip, bound }, noise] = [side === 0 ? above : below, rough[side]!];
    return cellAround(noise.add(tallies[position]!.total(clip), bound || 1), noise.sigma * bound);
  }) as [Cell, Cell];
  const ratio = sum.value / count.value;
  if (!Number.isFinite(ratio) || !isNotZero(count, lanes[over]!)) return null;
  // Terms of opposite signs cannot add up, so the bound is then only the larger of the two.
  const dropsNegatives = above.bound > 0 && ratio > 0 && [lane, over].every((side) => rangeOf(shapes[side]!)[0] === 0);
  const bounds = [above.bound, Math.abs(ratio) * below.bound] as const;
  const rest = noised(
    [
      { tally: tallies[lane]!, clip: { ...above.clip, dropsNegatives }, factor: 1 },
      { tally: tallies[over]!, clip: { ...below.clip, dropsNegatives }, factor: -ratio },
    ],
    dropsNegatives ? Math.max(...bounds) : bounds[0] + bounds[1],
  );
  const fromRough = Math.hypot(sum.stderr, ratio * count.stderr) * (count.stderr / Math.abs(count.value));
  const stderr = Math.hypot(rest.stderr, fromRough) / Math.abs(count.value);
  return withLosses(cellAround(ratio + rest.value / count.value, stderr, MULTIPLIER), above, below, count.value);
}

function start(request: Request, options: PacOptions): Answers {
  const { terms, lanes, outputs, sample, rho } = request;
  const planner = new Planner(lanes, options, terms.fewestUnits !== null);
  const most = shareWithin(FOR_NOISE * rho, outputs.length, options.mi, terms.order);
  const shares = outputs.map((output) => planner.share(output, sample, most));
  const ratios = outputs.filter(({ over }) => over !== undefined).length;
  const roughs = outputs.map((output, index) => {
    if (output.over === undefined) return [];
    const layouts = sample.map((group) => planner.layout(output, group, shares[index]!));
    return (['above', 'below'] as const).map((side) => {
      const errors = (sigma: number): number[] =>
        layouts.flatMap((layout) => (layout?.[side] ? (sigma * layout[side].bound) / layout[side].kept : []));
      const allowed = (FOR_ROUGH * rho) / (2 * ratios);
      return gaussian(
        terms,
        Math.max(leastPrice(terms, allowed, ROUGH_ACCURACY, errors), rhoFor(terms, CHEAP_SIGMA, allowed)),
      );
    });
  });
  const world = new SecretWorld(terms, options.mi, shares);

  const cellOf = (output: Output, index: number, group: Sketched): Cell | null => {
    const layout = planner.layout(output, group, shares[index]!);
    if (!layout) return null;
    const noised = (cell: readonly Term[], bound: number): Cell =>
      cellAround(
        world.noised(index, cell, bound),
        Math.sqrt(planner.variance(layout, shares[index]!, bound)),
        MULTIPLIER,
      );
    const { above, below } = layout;
    if (below) return linearised(request, output, group, { ...layout, below }, roughs[index]!, noised);
    return withLoss(noised([{ tally: group.tallies[output.lane]!, clip: above.clip, factor: 1 }], above.bound), above);
  };
  const sigma = sigmaAt(terms, pacPrice(shares, options.mi, terms.order) / (outputs.length + ratios));
  const gains = sample.flatMap((group) =>
    outputs.map((output, index) => {
      const inDp = errorAt(clippingAt(lanes[output.lane]!, group.shapes[output.lane]!, sigma), sigma);
      return planner.error(output, group, shares[index]!) / inDp;
    }),
  );
  return {
    cellsOf: (group) => outputs.map((output, index) => cellOf(output, index, group)),
    gainInDp: median(gains.filter(Number.isFinite)),
  };
}

export function pacTotals(options: PacOptions): LastStep {
  return {
    resolution: (_terms, weight) => RESOLUTION * Math.sqrt(weight),
    floorError(terms, _lane, { shapes }, position) {
      const { kept } = clippingOf(shapes[position]!, UNCLIPPED);
      const top = Math.max(...rangeOf(shapes[position]!).map(Math.abs));
      const share = shareWithin(FOR_NOISE * Weight.totals * terms.portion, 1, options.mi, terms.order);
      return Math.sqrt(errorVariance(0, top ** 2 / share, options.mi)) / kept;
    },
    start: (request) => start(request, options),
  };
}
