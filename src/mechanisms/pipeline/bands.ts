/** Tells the bands that hold units from the noise in a released histogram. Its constants bear on accuracy only. */
import { bandOf, type Band } from '../primitives/tally.js';
import type { Lane } from './shape.js';

/** In standard deviations: a band anywhere, the heaviest of a lane that must have one, and the neighbour of either. */
const ANYWHERE = 5.8;
const HEAVIEST = 3.2;
const NEIGHBOUR = 2;

/** Totals from about 1e-21 to 1e30 are looked for first, and the rest only if much weight is still missing. */
const USUAL_LEVELS = [-70, 100] as const;
const ALL_LEVELS = [-560, 500] as const;
const COUNT_LEVELS = [0, 56] as const;
const MISSING = 1 / 4;

/** An unseen tail loses at least this much weight from each level to the next, and a little more each time. */
const FATTEST_TAIL = 0.45;
const THINNING = 0.85;
const TAIL_LEVELS = 6;

function bandsBetween([lowest, highest]: readonly [number, number], signs: readonly number[]): Band[] {
  return signs.flatMap((sign) => Array.from({ length: highest - lowest + 1 }, (_, step) => bandOf(sign, lowest + step)));
}

const outwards = (band: Band, steps: number = 1): Band => band + steps * Math.sign(band);

/** Carries the outermost band of each sign on into the noise, as no histogram shows a thin tail. */
export function withTails(weights: Map<Band, number>, sigma: number): Map<Band, number> {
  const bands = [...weights.keys()];
  for (const last of [Math.max(0, ...bands), Math.min(0, ...bands)]) {
    const edge = weights.get(last);
    if (edge === undefined || sigma === 0) continue;
    let ratio = Math.min(FATTEST_TAIL, edge / (weights.get(outwards(last, -1)) ?? 0), (0.75 * sigma) / edge);
    let weight = edge * ratio;
    for (let step = 1; step <= TAIL_LEVELS && weight > sigma / 500; step++) {
      weights.set(outwards(last, step), weight);
      weight *= ratio *= THINNING;
    }
  }
  return weights;
}

/** `draw` gives a band's noised weight, and is asked once for each. `whole` is the weight of all bands, zero's too. */
export function occupiedBands(lane: Lane, draw: (band: Band) => number, sigma: number, whole: number): Map<Band, number> {
  const noised = new Map<Band, number>();
  const read = (bands: readonly Band[]): void => bands.forEach((band) => noised.has(band) || noised.set(band, draw(band)));
  const at = (band: Band): number => noised.get(band) ?? 0;
  const valued = whole - draw(0);

  const grownFrom = (seeds: readonly Band[]): Map<Band, number> => {
    const found = new Map(seeds.map((band) => [band, at(band)]));
    for (const band of found.keys()) {
      for (const next of [band - 1, band + 1]) if (at(next) > NEIGHBOUR * sigma) found.set(next, at(next));
    }
    return found;
  };
  const find = (): Map<Band, number> => {
    const bands = [...noised.keys()];
    const clear = bands.filter((band) => at(band) > ANYWHERE * sigma);
    if (clear.length > 0 || !(valued > Math.max(whole / 2, HEAVIEST * sigma))) return grownFrom(clear);
    const around = (band: Band): number => at(band) + (at(band - 1) + at(band + 1)) / 2;
    const heaviest = bands.reduce((best, band) => (around(band) > around(best) ? band : best));
    return grownFrom(around(heaviest) > HEAVIEST * sigma * Math.sqrt(1.5) && at(heaviest) > 0 ? [heaviest] : []);
  };

  read(lane.range === 'real' ? bandsBetween(USUAL_LEVELS, [1, -1]) : bandsBetween(COUNT_LEVELS, [1]));
  const usual = find();
  const missing = valued - [...usual.values()].reduce((sum, weight) => sum + weight, 0);
  if (lane.range !== 'real' || !(missing > Math.max(MISSING * valued, ANYWHERE * sigma))) return usual;
  read(bandsBetween(ALL_LEVELS, [1, -1]));
  return find();
}
