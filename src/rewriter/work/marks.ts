/**
 * A collation compares ordinary text in linear time, but a run of combining marks in quadratic time. This finds the
 * texts in which a statement could have made such a run.
 */
import { isPassedIn } from '../guard/constants.js';
import type { Column, Expr, Plan } from '../plan/nodes.js';
import { ownExprs, partsOf } from '../plan/traverse.js';
import { isText } from '../plan/types.js';
import { hasFixedSize } from './sizes.js';

/** Also the ligatures, which stand for many letters each, and an escape that JSON may turn into either. */
const MARKS = /[\p{M}\uFB00-\uFDFF]|\\u/u;
/** Microseconds for each pair of a text's bytes, as measured under ICU. */
const PER_PAIR = 0.007;

/** Functions that repeat some of their arguments, by position. A piece of a row's own text may be a mark. */
const REPEATED: Readonly<Record<string, readonly number[]>> = {
  repeat: [0],
  lpad: [2],
  rpad: [2],
  replace: [2],
  regexp_replace: [2],
  array_to_string: [1, 2],
};

export class Marks {
  private readonly isAnywhere: boolean;

  /** `textOf` gives the value of a constant, and the values of a released column. */
  constructor(
    operators: readonly Plan[],
    private readonly isStored: (column: Column) => boolean,
    private readonly textOf: (expr: Expr) => string,
  ) {
    const sources = operators.flatMap(ownExprs).flatMap((expr) => this.sourcesIn(expr));
    this.isAnywhere = sources.length > 0;
  }

  /** What one comparison of a value of that size may take, beyond the linear. */
  costOf(expr: Expr, size: number): number {
    if (!this.isAnywhere || hasFixedSize(expr)) return 0;
    const isMade = partsOf(expr).some(
      (part) => part.kind === 'subquery' || (part.kind === 'column' && !this.isStored(part.column)),
    );
    return isMade || this.sourcesIn(expr).length > 0 ? PER_PAIR * size ** 2 : 0;
  }

  private sourcesIn(expr: Expr): Expr[] {
    if (isPassedIn(expr)) {
      if (hasFixedSize(expr) || expr.type.category === 'N') return [];
      return MARKS.test(expr.kind === 'literal' ? (expr.text ?? '') : this.textOf(expr)) ? [expr] : [];
    }
    if (expr.kind === 'column') return isText(expr.type) && MARKS.test(this.textOf(expr)) ? [expr] : [];
    const name = expr.kind === 'call' ? expr.routine.name : '';
    const repeatsAny = expr.args.some((arg, index) => REPEATED[name]?.includes(index) && !isPassedIn(arg));
    const within = expr.args.flatMap((arg) => this.sourcesIn(arg));
    return name === 'chr' || repeatsAny ? [expr, ...within] : within;
  }
}
