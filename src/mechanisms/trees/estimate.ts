import { clamp } from '../cell.js';

/** A number of units, with bounds on the table's true count. */
export interface Estimate {
  readonly count: number;
  readonly low: number;
  readonly high: number;
}

/** The chance that any bound of a release is wrong. */
export const BETA = 0.05;

export const NOTHING: Estimate = { count: 0, low: 0, high: 0 };

/** No count is negative, and the estimate lies between its bounds, even on the rare run where they cross. */
export function bounded(count: number, low: number, high: number): Estimate {
  const floor = Math.max(0, low);
  const ceiling = Math.max(floor, high);
  return { count: clamp(count, floor, ceiling), low: floor, high: ceiling };
}

/** The units of `whole` that are not in `part`, which lies inside it. */
export function without(whole: Estimate, part: Estimate): Estimate {
  return { count: whole.count - part.count, low: whole.low - part.high, high: whole.high - part.low };
}

export function rounded({ count, low, high }: Estimate): Estimate {
  return { count: Math.round(count), low: Math.floor(low), high: Math.ceil(high) };
}
