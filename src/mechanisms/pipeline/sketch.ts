/**
 * Step 3: a released picture of each lane in each group, to choose bounds from. It takes two Gaussian lists for each
 * lane: the weight of each band over a batch of groups, and of each pair of bands in each group. A unit's weights in G
 * groups add up to at most √G, which is the bound of the first.
 */
import type { Terms } from '../primitives/account.js';
import { gaussian, rhoFor, type Noise } from '../primitives/gaussian.js';
import { bandOf, levelOf, Tally, topOf, type Band } from '../primitives/tally.js';
import { occupiedBands, withTails } from './bands.js';
import type { Lane, Shape } from './shape.js';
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

/** A group's own histogram is read to this share of the lightest group. */
const GROUP_RESOLUTION = 1 / 40;
/** In standard deviations: how far a group must be from its share of a pooled band, or from nothing, to be believed. */
const DIFFERS = 3;
const ALONE = 5;
/** How many levels beyond the pooled bands each group is looked at, if there is one batch and if there are more. */
const REACH = [20, 4] as const;

/** Bands are paired from the foot of the scale up, each pair named by its outer band. */
const pairOf = (band: Band): Band => bandOf(Math.sign(band), 2 * Math.ceil(levelOf(band) / 2));
const bandsOf = (pair: Band): Band[] => [pair - Math.sign(pair), pair];
const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

interface LaneNoise {
  readonly pooled: Noise;
  readonly masses: Noise | undefined;
  readonly eachGroup: Noise | undefined;
}

export class Sketcher {
  readonly #noises: readonly (LaneNoise | undefined)[];

  constructor(
    private readonly terms: Terms,
    private readonly options: SketchOptions,
  ) {
    const { lanes, weights, overlapping, resolution, needsEveryShape, scale } = options;
    const isSketched = (lane: Lane): boolean => lane.bound === undefined || (needsEveryShape && lane.range !== 'everyone');
    const each = (scale * terms.portion) / lanes.filter(isSketched).length;
    const batch = Math.min(BATCH, weights.length);
    const wanted = (batch * resolution(sum(weights) / weights.length)) / (overlapping ? Math.sqrt(batch) : 1);
    const pooled = rhoFor(terms, wanted, Weight.pooled * each);
    const lightest = weights.reduce((least, weight) => Math.min(least, weight));
    const eachGroup = rhoFor(terms, GROUP_RESOLUTION * lightest, Weight.eachGroup * each);
    this.#noises = lanes.map((lane) =>
      isSketched(lane)
        ? {
            pooled: gaussian(terms, overlapping ? 0.8 * pooled : pooled),
            masses: overlapping ? gaussian(terms, 0.2 * pooled) : undefined,
            eachGroup: weights.length > 1 ? gaussian(terms, eachGroup) : undefined,
          }
        : undefined,
    );
  }

  /** Call it once for each batch. */
  sketch(batch: readonly Tallied[]): Sketched[] {
    const byLane = this.options.lanes.map((_, lane) => this.#shapes(batch, lane));
    return batch.map((group, index) => ({ ...group, shapes: byLane.map((shapes) => shapes[index]!) }));
  }

  #shapes(batch: readonly Tallied[], index: number): Shape[] {
    const { lanes, overlapping } = this.options;
    const [lane, noise] = [lanes[index]!, this.#noises[index]];
    if (!noise) {
      const isKnown = lane.range === 'everyone';
      return batch.map(({ weight }) => (isKnown ? [{ band: bandOf(1, 0), weight, size: 1, unitWeight: 1 }] : []));
    }
    const tallies = batch.map((group) => group.tallies[index]!);
    const bound = overlapping ? Math.sqrt(batch.length) : 1;
    const sigma = bound * noise.pooled.sigma;
    const weightOf = Tally.pool(tallies, 'weight');
    const whole = sum(batch.map(({ weight }) => weight));
    const seen = occupiedBands(lane, (band) => noise.pooled.add(weightOf(band), bound), sigma, whole);
    const unitWeightOf = this.#unitWeights(seen, tallies, noise.masses);
    const pooled = lane.bound === undefined ? withTails(seen, sigma) : seen;
    const weights = noise.eachGroup ? this.#shareOut(lane, pooled, sigma, batch, tallies, noise.eachGroup) : [pooled];
    return weights.map((own) =>
      [...own].map(([band, weight]) => ({ band, weight, size: this.#size(lane, band), unitWeight: unitWeightOf(band) })),
    );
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

  /** Gives each group its share of the pooled bands, but its own weight where that is clearly different. */
  #shareOut(
    lane: Lane,
    pooled: ReadonlyMap<Band, number>,
    pooledSigma: number,
    batch: readonly Tallied[],
    tallies: readonly Tally[],
    noise: Noise,
  ): Map<Band, number>[] {
    const { sigma } = noise;
    const whole = sum(batch.map(({ weight }) => weight));
    const shapes = batch.map(() => new Map<Band, number>());
    const outliers = new Set<Map<Band, number>>();
    for (const pair of this.#pairsToRead(lane, pooled)) {
      const bands = bandsOf(pair);
      const all = sum(bands.map((band) => pooled.get(band) ?? 0));
      const margin = (all > pooledSigma ? DIFFERS : ALONE) * sigma;
      const own = batch.map(({ weight }, index) => {
        if (weight < margin) return undefined;
        const noised = noise.add(tallies[index]!.weightOf(bands));
        if (!(Math.abs(noised - (all * weight) / whole) > margin)) return undefined;
        return noised > DIFFERS * sigma ? noised : 0;
      });
      const claimed = own.filter((weight) => weight !== undefined);
      const left = all - sum(claimed);
      const doubt = sum(claimed) > all / 2 ? DIFFERS * Math.hypot(pooledSigma, sigma * Math.sqrt(claimed.length)) : 0;
      const others = sum(batch.map(({ weight }, index) => (own[index] === undefined ? weight : 0)));
      batch.forEach(({ weight }, index) => {
        const held = own[index] ?? (left > doubt ? (left * weight) / others : 0);
        if (!(held > 0)) return;
        const isPooled = all > Math.max(0, held - margin) || sigma === 0;
        if (!isPooled) outliers.add(shapes[index]!);
        for (const band of bands) {
          const part = isPooled && all > 0 ? (pooled.get(band) ?? 0) / all : 1 / 2;
          if (part > 0) shapes[index]!.set(band, held * part);
        }
      });
    }
    return shapes.map((shape) => (outliers.has(shape) && lane.bound === undefined ? withTails(shape, sigma) : shape));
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
