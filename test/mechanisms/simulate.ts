import type { Cell } from '../../src/mechanisms/cell.js';
import { Account, type Terms } from '../../src/mechanisms/primitives/account.js';
import { bandOf, Tally } from '../../src/mechanisms/primitives/tally.js';
import { seededRandom } from '../../src/mechanisms/random.js';

export const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));
export const mean = (values: readonly number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;
export const median = (values: readonly number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;

export function deviation(values: readonly number[]) {
  const centre = mean(values);
  return Math.sqrt(mean(values.map((value) => (value - centre) ** 2)));
}

export const coverage = (cells: readonly (Cell | null | undefined)[], truth: number) =>
  mean(cells.map((cell) => Number(cell != null && cell.low <= truth && truth <= cell.high)));

export function termsOf(seed: string, more: Partial<Terms> = {}): Terms {
  const account = new Account({ rho: 1, delta: 9e-5 });
  return {
    account,
    random: seededRandom(seed),
    noise: 'on',
    order: 4,
    portion: 1 / 200,
    copies: 1,
    fewestUnits: 3,
    ...more,
  };
}

export interface Unit {
  readonly total: number;
  readonly bucket?: number;
  readonly groups?: number;
}

export function tallyOf(units: readonly Unit[]) {
  const tally = new Tally();
  for (const { total, bucket = 0, groups = 1 } of units) {
    const band = total && bandOf(Math.sign(total), Math.ceil(Math.log2(Math.abs(total) * Math.sqrt(groups))));
    tally.add(band, { bucket, weight: 1 / Math.sqrt(groups), mass: 1 / groups, total });
  }
  return tally;
}

export interface Normal {
  readonly mean: number;
  readonly sigma: number;
}

/** ∫ p^order q^(1 − order) by quadrature, for two normals that have nearly the same place and width. */
export function renyiIntegral(p: Normal, q: Normal, order: number) {
  const logDensity = ({ mean, sigma }: Normal, x: number) => -(((x - mean) / sigma) ** 2) / 2 - Math.log(sigma);
  const step = q.sigma / 2;
  let sum = 0;
  for (let x = q.mean - 80 * step; x < q.mean + 80 * step; x += step) {
    sum += Math.exp(order * logDensity(p, x) + (1 - order) * logDensity(q, x));
  }
  return (sum * step) / Math.sqrt(2 * Math.PI);
}
