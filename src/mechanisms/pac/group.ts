import type { Judge } from '../bin-search.js';
import type { Cell } from '../cell.js';
import type { DistinctCounter, Group, Rank, RawValue } from '../mechanism.js';
import type { Tally } from '../tally.js';
import { clip, unclipped, type Clipped } from './clip.js';
import { levelStrictness, type Context } from './context.js';
import { PacDistinctCounter } from './distinct.js';
import { extremeJudge, locationJudge, quantileJudge } from './judge.js';
import { fullLevelsPrice } from './price.js';
import { rawQuantile } from './raw-quantile.js';
import { prepareRatio, releaseTotal, type Ratio } from './totals.js';

export class PacGroup implements Group {
  /** `selected` says that the group has passed a support test of its own. */
  constructor(
    private readonly context: Context,
    private readonly selected: boolean,
  ) {}

  total(tally: Tally): Cell | null {
    const lane = this.#clip(tally);
    return lane && releaseTotal(this.context, lane);
  }

  ratio(numerator: Tally, denominator: Tally): Cell | null {
    return this.#prepare(numerator, denominator)?.release() ?? null;
  }

  mean(sum: Tally, count: Tally): Cell | null | 'swamped' {
    return this.#prepare(sum, count)?.releaseUnlessSwamped() ?? null;
  }

  exactTotal(tally: Tally): number | undefined {
    return this.context.world ? undefined : this.#clip(tally)?.total;
  }

  distinct(values: Tally): DistinctCounter | null {
    const { context } = this;
    if (!context.support) return new PacDistinctCounter(context, Infinity, 0);
    const lane = this.#clip(values);
    if (!lane) return null;
    // The bound shows in full, in the interval and in which values are too rare to count.
    return new PacDistinctCounter(context, lane.reach, fullLevelsPrice([[lane, 1]]));
  }

  judge(purpose: 'extreme' | 'location'): Judge {
    return purpose === 'extreme' ? extremeJudge(this.context) : locationJudge(this.context);
  }

  quantileJudge(rows: Tally): { judge: Judge; bound: number } | null {
    const lane = this.#clip(rows);
    return lane && { judge: quantileJudge(this.context, lane), bound: lane.reach };
  }

  rawQuantile(ascending: readonly RawValue[], rank: Rank): Cell | null {
    return rawQuantile(this.context, ascending, rank);
  }

  #prepare(numerator: Tally, denominator: Tally): Ratio | undefined {
    const [above, below] = [this.#clip(numerator), this.#clip(denominator)];
    if (!above || !below) return undefined;
    const { support } = this.context;
    // A count has about `support` units in its highest level, each adding at least a quarter of the bound.
    const least = support && denominator.lane.range !== 'real' ? (support.support * below.bound) / 4 : -Infinity;
    return prepareRatio(this.context, above, below, least);
  }

  #clip(tally: Tally): Clipped | null {
    const { support, hardZero } = this.context;
    if (!support) return tally.once(() => unclipped(tally));
    // The one level of a count of the group's units has just the support that the group was selected for.
    const tested = this.selected && tally.lane.range === 'everyone';
    const strictness = levelStrictness(this.context);
    return tally.once(() => clip(tally, (units) => (tested ? 0 : support.pass(units, strictness)), hardZero));
  }
}
