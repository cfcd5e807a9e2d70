/** Tells the bands that hold units from the noise in a released histogram. Its constants bear on accuracy only. */
import { bandOf, type Band } from '../primitives/tally.js';
import { sum } from '../sums.js';
import type { Lane } from './shape.js';

/** In standard deviations: a band anywhere, the heaviest of the likely ones, and the neighbour of either. */
const ANYWHERE = 5.8;
const HEAVIEST = 4.1;
const NEIGHBOUR = 2;

/** Totals from about 1e-21 to 1e30 are looked for first, and the rest only if much weight is still missing. */
const USUAL_BANDS = bandsBetween([-70, 100], [1, -1]);
const ALL_BANDS = bandsBetween([-480, 480], [1, -1]);
const COUNT_BANDS = bandsBetween([0, 56], [1]);
/** A lane whose units have values must have some band, so one of an everyday size needs less evidence. */
const LIKELY_BANDS = bandsBetween([-8, 32], [1]);
const MISSING = 1 / 4;

/** An unseen tail keeps at most this share of its weight from each level to the next, and starts under this much noise. */
const FATTEST_TAIL = 0.8;
const TAIL_START = 1.5;
const TAIL_LEVELS = 14;

function bandsBetween([lowest, highest]: readonly [number, number], signs: readonly number[]): Band[] {
  return signs.flatMap((sign) =>
    Array.from({ length: highest - lowest + 1 }, (_, step) => bandOf(sign, lowest + step)),
  );
}

const outwards = (band: Band, steps: number = 1): Band => band + steps * Math.sign(band);

/** The variance of the levels of some bands. */
function spreadOf(weights: readonly (readonly [Band, number])[]): number {
  const meanOf = (value: (band: Band) => number): number =>
    weights.reduce((sum, [band, weight]) => sum + weight * value(band), 0) /
    weights.reduce((sum, [, weight]) => sum + weight, 0);
  const mean = meanOf((band) => band);
  return meanOf((band) => (band - mean) ** 2);
}

/** No histogram shows a thin tail, so the outermost band of each sign is carried on as a lognormal one would be. */
export function withTails(seen: ReadonlyMap<Band, number>, sigma: number): Map<Band, number> {
  const weights = new Map(seen);
  for (const last of [Math.max(0, ...seen.keys()), Math.min(0, ...seen.keys())]) {
    const inwards = (steps: number): number => seen.get(outwards(last, -steps)) ?? 0;
    if (inwards(0) === 0 || sigma === 0) continue;
    const run = [...seen].filter(
      ([band]) => Math.sign(band) === Math.sign(last) && Math.abs(band - last) < TAIL_LEVELS,
    );
    const thinning = Math.min(0.92, Math.exp(-1 / (0.3 + 1.3 * spreadOf(run))));
    const fall = Math.sqrt((inwards(0) + inwards(1)) / (inwards(2) + inwards(3))) * thinning;
    let ratio = Math.min(FATTEST_TAIL, thinning, fall, (TAIL_START * sigma) / inwards(0));
    let weight = inwards(0) * ratio;
    for (let step = 1; step <= TAIL_LEVELS && weight > sigma / 1000; step++) {
      weights.set(outwards(last, step), weight);
      weight *= ratio *= thinning;
    }
  }
  return weights;
}

/** `draw` gives a band's noised weight, and is asked once for each. `whole` is the weight of all bands, zero's too. */
export function occupiedBands(
  lane: Lane,
  draw: (band: Band) => number,
  sigma: number,
  whole: number,
): Map<Band, number> {
  const noised = new Map<Band, number>();
  const read = (bands: readonly Band[]): void =>
    bands.forEach((band) => noised.has(band) || noised.set(band, draw(band)));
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
    const heaviest = LIKELY_BANDS.reduce((best, band) => (around(band) > around(best) ? band : best));
    return grownFrom(
      around(heaviest) > Math.max(HEAVIEST * sigma * Math.sqrt(1.5), valued / 4) && at(heaviest) > 0 ? [heaviest] : [],
    );
  };

  read(lane.range === 'real' ? USUAL_BANDS : COUNT_BANDS);
  const usual = find();
  const missing = valued - sum(usual.values());
  if (lane.range !== 'real' || !(missing > Math.max(MISSING * valued, ANYWHERE * sigma))) return usual;
  read(ALL_BANDS);
  return find();
}
