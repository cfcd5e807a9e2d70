/**
 * Step 3: a released picture of each lane in each group, to choose bounds from. It takes two Gaussian lists for each
 * lane: the weight of each band over a batch of groups, and of each pair of bands in each group. A unit's weights in G
 * groups add up to at most √G, which is the bound of the first. A large table's histogram is cheap and rough,
 * so a third list counts the units far above all that it shows, and if there are some it is drawn again, finely.
 */
import type { Terms } from '../primitives/account.js';
import { sumOf } from '../primitives/exact.js';
import { gaussian, rhoFor, type Noise } from '../primitives/gaussian.js';
import { bandOf, levelOf, Tally, topOf, type Band } from '../primitives/tally.js';
import { sum } from '../sums.js';
import { occupiedBands, withTails } from './bands.js';
import type { Lane, Layer, Shape } from './shape.js';
import { bandsOf, DIFFERS, pairOf, shareOut, type Released } from './share-out.js';
import { Weight } from './weights.js';

/** Groups are held, and pooled, this many at a time. */
export const BATCH = 256;

export const SKETCH_WEIGHT = Weight.pooled + Weight.eachGroup;

export interface Tallied {
  /** Noised. */
  readonly weight: number;
  readonly tallies: readonly Tally[];
}

export interface Sketched extends Tallied {
  readonly shapes: readonly Shape[];
}

export interface SketchOptions {
  readonly lanes: readonly Lane[];
  /** Of every shown group, noised. */
  readonly weights: readonly number[];
  /** Whether a unit may be in several groups. */
  readonly overlapping: boolean;
  /** The least weight, in a group of some weight, that could change the choice of a bound. */
  readonly resolution: (weight: number) => number;
  /** Whether anything reads the shape of a lane whose bound is known. */
  readonly needsEveryShape: boolean;
  /** Of the usual price. */
  readonly scale: number;
}

/** A group's own histogram is read to this share of the lightest group, or to a weight that costs next to nothing. */
const GROUP_RESOLUTION = 1 / 16;
const CHEAP_WEIGHT = 400;
/** A rough lane is read to this share of a batch's weight. */
const ROUGH_RESOLUTION = 1 / 60;
/** The noise on the count of far units, how many levels up they start, and how many standard deviations they need. */
const FAR = { sigma: 100, levels: 2, sigmas: 3 } as const;
/** How many levels beyond the pooled bands each group is looked at, if there is one batch and if there are more. */
const REACH = [20, 4] as const;

interface LaneNoise {
  readonly pooled: Noise;
  readonly masses: Noise | undefined;
  readonly eachGroup: Noise | undefined;
  /** Absent where the pooled histogram is fine already. `fine` pays when it is first called. */
  readonly lookout: { readonly noise: Noise; readonly fine: () => Noise; readonly unpaid: () => number } | undefined;
}

export class Sketcher {
  readonly #noises: readonly (LaneNoise | undefined)[];

  constructor(
    private readonly terms: Terms,
    private readonly options: SketchOptions,
  ) {
    const { lanes, weights, overlapping, resolution, needsEveryShape, scale } = options;
    const isSketched = (lane: Lane): boolean =>
      lane.bound === undefined || (needsEveryShape && lane.range !== 'everyone');
    const perLane = (scale * terms.portion) / lanes.filter(isSketched).length;
    const batch = Math.min(BATCH, weights.length);
    const weight = sum(weights) / weights.length;
    const pooledTo = (each: number, most: number): number =>
      rhoFor(terms, (batch * each) / (overlapping ? Math.sqrt(batch) : 1), most);
    const lightest = weights.reduce((least, other) => Math.min(least, other));
    this.#noises = lanes.map((lane) => {
      if (!isSketched(lane)) return undefined;
      const pooled = pooledTo(lane.isRough ? ROUGH_RESOLUTION * weight : resolution(weight), Weight.pooled * perLane);
      const eachGroup = rhoFor(terms, Math.min(CHEAP_WEIGHT, GROUP_RESOLUTION * lightest), Weight.eachGroup * perLane);
      const spare = Weight.pooled * perLane - pooled;
      const forLookout = rhoFor(terms, FAR.sigma, spare / 8);
      let fine: Noise | undefined;
      const needsLookout = lane.bound === undefined && !lane.isRough && spare > 2 * pooled;
      const needsMasses = overlapping && !lane.isRough;
      return {
        pooled: gaussian(terms, needsMasses ? 0.8 * pooled : pooled),
        lookout: needsLookout
          ? {
              noise: gaussian(terms, forLookout),
              fine: () => (fine ??= gaussian(terms, spare - forLookout)),
              unpaid: () => (fine ? 0 : spare - forLookout),
            }
          : undefined,
        masses: needsMasses ? gaussian(terms, 0.2 * pooled) : undefined,
        eachGroup: weights.length > 1 ? gaussian(terms, eachGroup) : undefined,
      };
    });
  }

  /** What later batches may still pay. */
  get unpaid(): number {
    return sum(this.#noises.map((noise) => noise?.lookout?.unpaid() ?? 0));
  }

  /** Call it once for each batch. */
  sketch(batch: readonly Tallied[]): Sketched[] {
    const byLane = this.options.lanes.map((_, lane) => this.#shapes(batch, lane));
    return batch.map((group, index) => ({ ...group, shapes: byLane.map((shapes) => shapes[index]!) }));
  }

  #shapes(batch: readonly Tallied[], index: number): Shape[] {
    const [lane, noise] = [this.options.lanes[index]!, this.#noises[index]];
    if (!noise) {
      const isKnown = lane.range === 'everyone';
      return batch.map(({ weight }) => (isKnown ? [{ band: bandOf(1, 0), weight, size: 1, unitWeight: 1 }] : []));
    }
    const tallies = batch.map((group) => group.tallies[index]!);
    const { weights: seen, sigma } = this.#pool(lane, batch, tallies, noise);
    const unitWeightOf = this.#unitWeights(seen, tallies, noise.masses);
    const pooled = lane.bound === undefined && !lane.isRough ? withTails(seen, sigma) : seen;
    const { eachGroup } = noise;
    const pairs = this.#pairsToRead(lane, seen);
    const withOwn = ({ weight }: Tallied, group: number, own: Noise): { weight: number; own: Released } => {
      const weights = new Map<Band, number>();
      const read = weight > DIFFERS * own.sigma ? pairs : [];
      for (const pair of read) weights.set(pair, own.add(tallies[group]!.weightOf(bandsOf(pair))));
      return { weight, own: { weights, sigma: own.sigma } };
    };
    const weights = eachGroup
      ? shareOut(
          { weights: pooled, sigma },
          batch.map((group, at) => withOwn(group, at, eachGroup)),
        )
      : [pooled];
    return weights.map((own) => {
      const shape: Layer[] = [];
      own.forEach((weight, band) => {
        const isGuess = pooled.has(band) && !seen.has(band);
        shape.push({ band, weight, size: this.#size(lane, band), unitWeight: unitWeightOf(band), isGuess });
      });
      return shape;
    });
  }

  #pool(lane: Lane, batch: readonly Tallied[], tallies: readonly Tally[], { pooled, lookout }: LaneNoise): Released {
    const bound = this.options.overlapping ? Math.sqrt(batch.length) : 1;
    const weightOf = Tally.pool(tallies, 'weight');
    const whole = sum(batch.map(({ weight }) => weight));
    const drawWith = (noise: Noise): Released => {
      const sigma = bound * noise.sigma;
      return { sigma, weights: occupiedBands(lane, (band) => noise.add(weightOf(band), bound), sigma, whole) };
    };
    const rough = drawWith(pooled);
    if (!lookout) return rough;
    const past = Math.max(levelOf(0), ...[...rough.weights.keys()].map(levelOf)) + FAR.levels;
    const far = lookout.noise.add(sumOf(tallies.map((tally) => tally.massPast(past))));
    return far > FAR.sigmas * lookout.noise.sigma ? drawWith(lookout.fine()) : rough;
  }

  /** A whole number in a low band is nearer to its top than other numbers are. */
  #size({ range }: Lane, band: Band): number {
    if (range === 'real') return 0.72 * topOf(band);
    return Math.min(topOf(band), 0.72 * topOf(band) + (this.options.overlapping && levelOf(band) > 0 ? 0.15 : 0.56));
  }

  /** A band's mass over its weight, or that of the nearest band whose mass stands out. */
  #unitWeights(seen: ReadonlyMap<Band, number>, tallies: readonly Tally[], noise?: Noise): (band: Band) => number {
    if (!noise) return () => 1;
    const massOf = Tally.pool(tallies, 'mass');
    const known = [...seen]
      .map(([band, weight]) => ({ band, weight, mass: noise.add(massOf(band)) }))
      .filter(({ mass }) => mass > DIFFERS * noise.sigma);
    return (band) => {
      const nearest = known.reduce<(typeof known)[number] | undefined>(
        (best, each) => (best && Math.abs(best.band - band) <= Math.abs(each.band - band) ? best : each),
        undefined,
      );
      return nearest ? Math.min(1, nearest.mass / nearest.weight) : 1;
    };
  }

  #pairsToRead({ range, bound = Infinity }: Lane, pooled: ReadonlyMap<Band, number>): Band[] {
    const reach = REACH[this.options.weights.length > BATCH ? 1 : 0];
    const levels = [...pooled.keys()].flatMap((band) =>
      Array.from({ length: 2 * reach + 1 }, (_, step) => levelOf(band) - reach + step),
    );
    const possible = levels.filter((level) => (range === 'real' || level >= 0) && 2 ** (level - 1) < bound);
    const signs = range === 'real' ? [1, -1] : [1];
    return [...new Set(signs.flatMap((sign) => possible.map((level) => pairOf(bandOf(sign, level)))))];
  }
}
