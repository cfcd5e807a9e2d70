/** Moves noised figures as little as their errors allow, until some identities hold among them. */
import { type Cell, roundToScale } from '../../mechanisms/cell.js';

export class Figure {
  value: number;
  stderr: number;
  readonly variance: number;
  /** An identity that moves it is only likely to hold, so it may be no better than it was. */
  isInDoubt = false;

  constructor(
    private readonly original: Cell,
    /** Decimal places. */
    private readonly scale?: number,
    private readonly least: number = -Infinity,
  ) {
    ({ value: this.value, stderr: this.stderr } = original);
    this.variance = original.stderr ** 2;
  }

  /** The interval keeps its width, since it also allows for clipping. In doubt, it keeps its old ends too. */
  get cell(): Cell {
    const { value, stderr, original, least } = this;
    const shifted = (end: number): number => roundToScale(Math.max(least, end + value - original.value), this.scale);
    const [low, high] = [shifted(original.low), shifted(original.high)];
    if (!this.isInDoubt) return { value, stderr, low, high };
    return { value, stderr: original.stderr, low: Math.min(low, original.low), high: Math.max(high, original.high) };
  }

  set(value: number): void {
    this.value = roundToScale(Math.max(this.least, value), this.scale);
  }
}

export interface Sum {
  readonly whole: Figure;
  readonly parts: readonly Figure[];
}

export interface Quotient {
  readonly quotient: Figure;
  readonly above: Figure;
  readonly below: Figure;
}

/** Bounds the time on a large result. The last step makes the identities hold however far the sweeps got. */
const MOST_STEPS = 2_000_000;
const MOST_SWEEPS = 200;

export const gapOf = ({ whole, parts }: Sum): number => parts.reduce((gap, { value }) => gap - value, whole.value);
export const varianceOf = ({ whole, parts }: Sum): number =>
  parts.reduce((sum, { variance }) => sum + variance, whole.variance);

/**
 * Projects onto each identity in turn, weighting by variance, which converges to the least-squares fit. List a sum
 * before any that has its whole as a part.
 */
export function fit(sums: readonly Sum[], quotients: readonly Quotient[]): void {
  const steps = sums.reduce((count, { parts }) => count + parts.length + 1, 3 * quotients.length);
  const variances = sums.map(varianceOf);
  for (let sweep = 0; sweep < Math.min(MOST_SWEEPS, MOST_STEPS / steps); sweep += 1) {
    for (const { quotient, above, below } of quotients) {
      const [ratio, divisor] = [quotient.value, below.value];
      const variance = above.variance + divisor ** 2 * quotient.variance + ratio ** 2 * below.variance;
      const move = (above.value - ratio * divisor) / variance;
      above.value -= move * above.variance;
      quotient.value += move * divisor * quotient.variance;
      below.value += move * ratio * below.variance;
    }
    for (const [index, sum] of sums.entries()) {
      const move = gapOf(sum) / variances[index]!;
      sum.whole.value -= move * sum.whole.variance;
      for (const part of sum.parts) part.value += move * part.variance;
    }
  }
  // What one identity alone gains. More of them only gain more.
  for (const [index, { whole, parts }] of sums.entries()) {
    for (const figure of [whole, ...parts]) {
      figure.stderr = Math.min(figure.stderr, Math.sqrt(figure.variance * (1 - figure.variance / variances[index]!)));
    }
  }
  settle(sums, quotients);
}

/** Rounds, and hands what that leaves over to a figure that no earlier identity has fixed. */
function settle(sums: readonly Sum[], quotients: readonly Quotient[]): void {
  const fixed = new Set<Figure>();
  const fix = (...figures: readonly Figure[]): void => {
    for (const figure of figures) {
      if (!fixed.has(figure)) figure.set(figure.value);
      fixed.add(figure);
    }
  };
  for (const sum of sums) {
    const { whole, parts } = sum;
    const free = parts.filter((part) => !fixed.has(part));
    const isWholeFree = !fixed.has(whole) && whole.variance > 0;
    for (const figure of [whole, ...parts]) fix(figure);
    if (isWholeFree) whole.set(whole.value - gapOf(sum));
    else if (free.length > 0) {
      const largest = free.reduce((one, other) => (Math.abs(other.value) > Math.abs(one.value) ? other : one));
      largest.set(largest.value + gapOf(sum));
    }
  }
  for (const { quotient, above, below } of quotients) {
    fix(below);
    if (!fixed.has(above)) above.value = quotient.value * below.value;
    fix(above);
    if (below.value !== 0) quotient.value = above.value / below.value;
  }
}
