/**
 * Estimates each group's histogram from a precise pooled one and a coarse one of its own, both released. A group gets
 * its share of the pool, unless its own says otherwise, as it does for a few large customers among many small ones.
 */
import { bandOf, levelOf, type Band } from '../primitives/tally.js';
import { sum } from '../sums.js';

export type Weights = ReadonlyMap<Band, number>;

export interface Released {
  readonly weights: Weights;
  /** Of the noise on each weight. */
  readonly sigma: number;
}

/** In standard deviations: a weight that differs from the pool's, one that the pool does not have, and its neighbour. */
export const DIFFERS = 3;
const ALONE = 5;
const NEIGHBOUR = 1.5;
/** A group is unlike the pool if its clear differences add up to this share of its weight. */
const UNLIKE = 0.6;

/** A group's own histogram has bands in pairs, each named by its outer band. */
export const pairOf = (band: Band): Band => bandOf(Math.sign(band), 2 * Math.ceil(levelOf(band) / 2));
export const bandsOf = (pair: Band): Band[] => [pair - Math.sign(pair), pair];

function ofPair(weights: Weights, pair: Band): number {
  return (weights.get(pair) ?? 0) + (weights.get(pair - Math.sign(pair)) ?? 0);
}

/** A faint reading is mostly noise. Taken whole, one beyond the group's real tail would raise its bound and its total. */
function believed(noised: number, { sigma }: Released): number {
  return noised > DIFFERS * sigma ? noised : Math.max(0, noised - NEIGHBOUR * sigma) / 2;
}

/** Splits a pair's weight as the pool has it, or evenly. */
function setPair(shape: Map<Band, number>, pair: Band, weight: number, pool: Released): void {
  const pooled = ofPair(pool.weights, pair);
  for (const band of bandsOf(pair)) {
    const part = pooled > pool.sigma ? (pool.weights.get(band) ?? 0) / pooled : 1 / 2;
    if (weight * part > 0) shape.set(band, weight * part);
    else shape.delete(band);
  }
}

interface Difference {
  readonly pair: Band;
  readonly weight: number;
  readonly gap: number;
}

/** The pairs whose weight is clearly not this share of the pool's. */
function differences(own: Released, pool: Released, share: number): Difference[] {
  const found: Difference[] = [];
  own.weights.forEach((weight, pair) => {
    const pooled = ofPair(pool.weights, pair);
    const gap = Math.abs(weight - share * pooled);
    if (gap > (pooled > pool.sigma ? DIFFERS : ALONE) * own.sigma) found.push({ pair, weight, gap });
  });
  return found;
}

function ownShape(own: Released, pool: Released): Map<Band, number> | undefined {
  const pairs = new Set(differences(own, pool, 0).flatMap(({ pair, weight }) => (weight > 0 ? [pair] : [])));
  for (const pair of pairs) {
    for (const next of [pair - 2, pair + 2]) if ((own.weights.get(next) ?? 0) > NEIGHBOUR * own.sigma) pairs.add(next);
  }
  const shape = new Map<Band, number>();
  for (const pair of pairs) setPair(shape, pair, believed(own.weights.get(pair)!, own), pool);
  return shape.size > 0 ? shape : undefined;
}

/** Beyond the last pair that a group's own histogram can see, it is taken to differ from its share as it does there. */
function tailFactor(own: Released, pool: Released, share: number, band: Band): number {
  for (let pair = pairOf(band); ofPair(pool.weights, pair) > 0; pair -= 2 * Math.sign(band)) {
    const expected = share * ofPair(pool.weights, pair);
    if (expected < own.sigma * NEIGHBOUR) continue;
    // Drawn towards 1, the more so the less the pair stands out of the noise.
    const trust = expected ** 2 / (expected ** 2 + 4 * own.sigma ** 2);
    const noised = own.weights.get(pair);
    return noised === undefined ? 1 : Math.max(0.1, 1 + trust * (noised / expected - 1));
  }
  return 1;
}

export function shareOut(pool: Released, groups: readonly { weight: number; own: Released }[]): Weights[] {
  const whole = sum(groups.map(({ weight }) => weight));
  const apart = groups.map(({ weight, own }) =>
    sum(differences(own, pool, weight / whole).map(({ gap }) => gap)) > UNLIKE * weight
      ? ownShape(own, pool)
      : undefined,
  );

  const unlike = apart.filter((shape) => shape !== undefined);
  const weights = new Map(pool.weights);
  for (const [band, pooled] of pool.weights) {
    const claims = unlike.flatMap((shape) => shape.get(band) ?? []);
    const left = pooled - sum(claims);
    const doubt = DIFFERS * Math.hypot(pool.sigma, groups[0]!.own.sigma * Math.sqrt(claims.length));
    if (left > (claims.length > 0 ? doubt : 0)) weights.set(band, left);
    else weights.delete(band);
  }
  // The guessed tail of a band goes with it.
  for (const band of [...weights.keys()].sort((one, other) => levelOf(one) - levelOf(other))) {
    const inner = band - Math.sign(band);
    if (weights.get(band)! < DIFFERS * pool.sigma && pool.weights.has(inner) && !weights.has(inner))
      weights.delete(band);
  }

  const rest = { weights, sigma: pool.sigma };
  const others = sum(groups.map(({ weight }, index) => (apart[index] ? 0 : weight)));
  return groups.map(({ weight, own }, index) => {
    if (apart[index]) return apart[index];
    const share = weight / others;
    const shape = new Map<Band, number>();
    weights.forEach((pooled, band) => shape.set(band, pooled * share * tailFactor(own, rest, share, band)));
    for (const { pair, weight: noised } of differences(own, rest, share)) {
      setPair(shape, pair, believed(noised, own), pool);
    }
    // The others' claims may have taken the bands that this group is in.
    return sum(shape.values()) < weight / 4 ? (ownShape(own, pool) ?? shape) : shape;
  });
}
