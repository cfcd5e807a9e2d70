import { UNIT_WEIGHT, type Judge } from '../bin-search.js';
import type { Cell } from '../cell.js';
import type { DistinctCounter, Group, Rank, RawValue } from '../mechanism.js';
import type { Tally } from '../tally.js';
import { isSwamped } from './centring.js';
import { clip, unclipped, type Clipped } from './clip.js';
import { asSupportedCount, payForLevels, type Context } from './context.js';
import { PacDistinctCounter } from './distinct.js';
import { extremeJudge, locationJudge, quantileJudge } from './judge.js';
import { rawQuantile } from './raw-quantile.js';
import { releaseRatio, releaseTotal, type Ratio } from './totals.js';

export class PacGroup implements Group {
  /** `selected` says that the group has passed a support test of its own. */
  constructor(
    private readonly context: Context,
    private readonly selected: boolean,
  ) {}

  total(tally: Tally): Cell | null {
    const lane = this.#clip(tally);
    const cell = lane && releaseTotal(this.context, lane);
    return cell && tally.lane.range !== 'real' ? asSupportedCount(this.context, cell) : cell;
  }

  ratio(numerator: Tally, denominator: Tally): Cell | null {
    const ratio = this.#clipRatio(numerator, denominator);
    return ratio && releaseRatio(this.context, ratio);
  }

  mean(sum: Tally, count: Tally): Cell | null | 'swamped' {
    const { context } = this;
    const ratio = this.#clipRatio(sum, count);
    if (!ratio) return null;
    const swamped = context.world && context.support ? isSwamped(context, ratio.numerator, ratio.denominator) : false;
    if (swamped === null) return null;
    return swamped ? 'swamped' : releaseRatio(context, ratio);
  }

  exactTotal(tally: Tally): number | undefined {
    return this.context.world ? undefined : this.#clip(tally)?.total;
  }

  distinct(values: Tally): DistinctCounter | null {
    const { context } = this;
    if (!context.support) return new PacDistinctCounter(context, Infinity);
    // The bound shows in the interval, and in which values are too rare to count.
    const lane = this.#clipInFull(values);
    return lane && new PacDistinctCounter(context, lane.reach);
  }

  judge(purpose: 'extreme' | 'location'): Judge {
    return purpose === 'extreme' ? extremeJudge(this.context) : locationJudge(this.context);
  }

  quantileJudge(rows: Tally): { judge: Judge; bound: number } | null {
    const lane = this.#clipInFull(rows);
    // Past this bound a row would weigh nothing, and a bin could have units but no mass.
    return lane && { judge: quantileJudge(this.context, lane), bound: Math.min(lane.reach, UNIT_WEIGHT) };
  }

  rawQuantile(ascending: readonly RawValue[], rank: Rank): Cell | null {
    return rawQuantile(this.context, ascending, rank);
  }

  #clipRatio(numerator: Tally, denominator: Tally): Ratio | null {
    const [above, below] = [this.#clip(numerator), this.#clip(denominator)];
    if (!above || !below) {
      // One unit may move both tests, so each pays for its passes even when the other has failed.
      const passed = above ?? below;
      if (passed) payForLevels(this.context, [[passed, 1]]);
      return null;
    }
    const { support } = this.context;
    // A count has about `support` units in its highest level, each adding at least a quarter of the bound.
    const least = support && denominator.lane.range !== 'real' ? (support.support * below.bound) / 4 : -Infinity;
    return { numerator: above, denominator: below, least };
  }

  /** For a bound that a later pass will show. Its tests are paid for now, while there is sure to be room. */
  #clipInFull(tally: Tally): Clipped | null {
    const lane = this.#clip(tally);
    return lane && payForLevels(this.context, [[lane, 1]]) ? lane : null;
  }

  #clip(tally: Tally): Clipped | null {
    const { support, hardZero, account } = this.context;
    if (!support) return tally.once(() => unclipped(tally));
    // The one level of a count of the group's units has just the support that the group was selected for.
    const tested = this.selected && tally.lane.range === 'everyone';
    const test = (units: number): number | undefined => (tested ? 0 : support.pass(units, account.strictness()));
    return tally.once(() => clip(tally, { test, support: support.support, hardZero }));
  }
}
