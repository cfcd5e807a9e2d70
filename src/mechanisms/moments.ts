/** Spread and association from separately released means of deviations, their squares and their products. */
import { cellAround, cellWithin, clampCell, mapCell, type Cell } from './cell.js';

/** A difference this small beside its terms is rounding error. */
const ROUNDING = 1e-13;

/** Wider than for a normal estimate, as the standard errors that go in are estimates too. */
const MULTIPLIER = 2.1;

/** E[xy] − E[x]·E[y]. */
export function covariance(product: Cell, x: Cell, y: Cell): Cell {
  const difference = product.value - x.value * y.value;
  const crossError = x === y ? 2 * x.value * x.stderr : Math.hypot(x.value * y.stderr, y.value * x.stderr);
  const stderr = Math.hypot(product.stderr, crossError, x.stderr * y.stderr);
  return cellAround(Math.abs(difference) <= ROUNDING * Math.abs(product.value) ? 0 : difference, stderr, MULTIPLIER);
}

export function variance(square: Cell, x: Cell): Cell {
  return clampCell(covariance(square, x, x), 0);
}

export function standardDeviation(ofVariance: Cell): Cell {
  const { value, low, high } = mapCell(ofVariance, Math.sqrt);
  return cellWithin(value, low, high);
}

export function correlation(ofCovariance: Cell, x: Cell, y: Cell): Cell | null {
  if (x.value === 0 || y.value === 0) return null;
  const spread = Math.sqrt(x.value) * Math.sqrt(y.value);
  const value = ofCovariance.value / spread;
  const relativeError = Math.hypot(x.stderr / x.value, y.stderr / y.value) / 2;
  return clampCell(
    cellAround(value, Math.hypot(ofCovariance.stderr / spread, value * relativeError), MULTIPLIER),
    -1,
    1,
  );
}

/** Bessel's correction. Where the number of rows is not released, the correction is far below the noise. */
export function forSample(population: Cell, rows: number | undefined): Cell | null {
  if (rows === undefined) return population;
  return rows < 2 ? null : mapCell(population, (value) => (value * rows) / (rows - 1));
}
