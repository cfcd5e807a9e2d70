/** Spread and association from separately released means of deviations, their squares and their products. */
import { cellAround, cellWithin, clampCell, exactCell, mapCell, stretched, type Cell } from './cell.js';

/** A difference this small beside its terms is rounding error. */
const ROUNDING = 1e-13;

/** Wider than for a normal estimate, as the standard errors that go in are estimates too. */
const MULTIPLIER = 2.1;

/** E[xy] − E[x]·E[y]. */
export function covariance(product: Cell, x: Cell, y: Cell): Cell {
  const difference = product.value - x.value * y.value;
  const crossError = x === y ? 2 * x.value * x.stderr : Math.hypot(x.value * y.stderr, y.value * x.stderr);
  const stderr = Math.hypot(product.stderr, crossError, x.stderr * y.stderr);
  const value = Math.abs(difference) <= ROUNDING * Math.abs(product.value) ? 0 : difference;
  // What the product's interval allows for clipping carries over.
  const beyondNoise = (end: number): number => Math.max(0, Math.abs(end - product.value) - MULTIPLIER * product.stderr);
  return stretched(cellAround(value, stderr, MULTIPLIER), beyondNoise(product.low), beyondNoise(product.high));
}

export function variance(square: Cell, x: Cell): Cell {
  return clampCell(covariance(square, x, x), 0);
}

export function standardDeviation(ofVariance: Cell): Cell {
  const root = (shift: number): number => Math.sqrt(Math.max(0, ofVariance.value + shift));
  return { ...mapCell(ofVariance, Math.sqrt), stderr: (root(ofVariance.stderr) - root(-ofVariance.stderr)) / 2 };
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

/** Of the least-squares line that gives y from x. */
export function slope(ofCovariance: Cell, varianceOfX: Cell): Cell | null {
  if (varianceOfX.value === 0) return null;
  const value = ofCovariance.value / varianceOfX.value;
  return cellAround(value, Math.hypot(ofCovariance.stderr, value * varianceOfX.stderr) / varianceOfX.value, MULTIPLIER);
}

export function intercept(ofSlope: Cell, meanOfY: Cell, meanOfX: Cell): Cell {
  const stderr = Math.hypot(meanOfY.stderr, ofSlope.value * meanOfX.stderr, meanOfX.value * ofSlope.stderr);
  return cellAround(meanOfY.value - ofSlope.value * meanOfX.value, stderr, MULTIPLIER);
}

/** The square of the correlation. As in PostgreSQL, a line fits a y that never varies perfectly. */
export function determination(ofCovariance: Cell, varianceOfY: Cell, varianceOfX: Cell): Cell | null {
  const cell = correlation(ofCovariance, varianceOfY, varianceOfX);
  // A noised variance of zero was only too small to tell.
  if (!cell) return varianceOfX.value > 0 && varianceOfY.stderr === 0 ? exactCell(1) : null;
  const ends = [cell.low ** 2, cell.high ** 2];
  return cellWithin(cell.value ** 2, cell.low * cell.high < 0 ? 0 : Math.min(...ends), Math.max(...ends));
}

/** Bessel's correction. Where the number of rows is not released, the correction is far below the noise. */
export function forSample(population: Cell, rows: number | undefined): Cell | null {
  if (rows === undefined) return population;
  return rows < 2 ? null : mapCell(population, (value) => (value * rows) / (rows - 1));
}
