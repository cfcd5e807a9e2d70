/** A released value with its standard error and 95% interval, all safe to show. An open end is infinite. */
export interface Cell {
  readonly value: number;
  readonly stderr: number;
  readonly low: number;
  readonly high: number;
}

/** Standard errors either side of a normal estimate that hold 95% of it. */
export const Z_95 = 1.96;

export function cellAround(value: number, stderr: number, multiplier: number = Z_95): Cell {
  return { value, stderr, low: value - multiplier * stderr, high: value + multiplier * stderr };
}

export function exactCell(value: number): Cell {
  return cellAround(value, 0);
}

export function cellWithin(value: number, low: number, high: number): Cell {
  return { value, stderr: (high - low) / (2 * Z_95), low, high };
}

/** Applies a function that never decreases to the value and its interval. The standard error stays. */
export function mapCell(cell: Cell, map: (value: number) => number): Cell {
  return { value: map(cell.value), stderr: cell.stderr, low: map(cell.low), high: map(cell.high) };
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(high, Math.max(low, value));
}

export function clampCell(cell: Cell, low: number, high: number = Infinity): Cell {
  return mapCell(cell, (value) => clamp(value, low, high));
}

/** Widens an interval for a bias that may lie either way. */
export function stretched(cell: Cell, down: number, up: number): Cell {
  return { ...cell, low: cell.low - down, high: cell.high + up };
}

export function median(values: readonly number[]): number | undefined {
  const sorted = values.toSorted((one, other) => one - other);
  const [low, high] = [sorted[(sorted.length - 1) >> 1], sorted[sorted.length >> 1]];
  return low === undefined || high === undefined ? undefined : (low + high) / 2;
}

export function roundToScale(value: number, scale: number | undefined): number {
  if (scale === undefined) return value;
  const steps = Math.round(value * 10 ** scale);
  // Adding zero turns −0 into 0.
  return Number.isSafeInteger(steps) ? steps / 10 ** scale + 0 : value;
}
