import { cellWithin, exactCell, type Cell } from '../cell.js';
import type { DistinctCounter } from '../mechanism.js';
import type { Mask } from '../tally.js';
import { asSupportedCount, noisedCell, payForCell, standardError, type Context } from './context.js';
import { SumFold } from './fold.js';
import { worldCount, WORLDS } from './masks.js';
import { limitsFor, varianceAcross } from './spread.js';
import { fewestUnits, SUPPORT_TEST_NATS } from './support.js';

/** A test of support seldom fails on this many times its threshold. */
const SURE_TO_PASS = 1.25;

/**
 * Counts values in two parts. One that passes a support test could be a group key, and counts exactly. The rest are
 * counted in each world and noised, and left out unless together they have support, so five kinds count as five.
 */
export class PacDistinctCounter implements DistinctCounter {
  readonly #rareWorlds = new SumFold();
  #rare = 0;
  #common = 0;
  #testsPrice = 0;

  constructor(
    private readonly context: Context,
    readonly bound: number,
  ) {}

  add(mask: Mask, holders: number, values: number): void {
    const { support, account } = this.context;
    let rare = values;
    for (let tested = 0; support && holders >= fewestUnits(support.support) && tested < values; tested++) {
      // A unit takes part in up to `bound` of these tests.
      const price = support.pass(holders, Math.sqrt(this.bound) * account.strictness());
      if (price === undefined) continue;
      rare--;
      this.#testsPrice += price;
    }
    this.#common += values - rare;
    this.#rare += rare;
    // With this weight, a value adds 1 to the mean of the worlds however many units hold it.
    this.#rareWorlds.add(mask, (rare * WORLDS) / Math.max(1, worldCount(mask)));
  }

  release(): Cell | null {
    const { world, support, random, mi, account } = this.context;
    if (!world) return exactCell(this.#common + this.#rare);
    const bound = support ? this.bound : 0;
    const strictness = account.strictness();
    // A threshold on the noised count would not do: its tail grows severalfold with one unit's values.
    const rarePrice = support ? support.pass(this.#rare / bound, strictness) : 0;
    if (!account.payForTests(rarePrice ?? Math.min(SUPPORT_TEST_NATS / strictness ** 2, this.#testsPrice))) return null;
    if (support && rarePrice === undefined) {
      this.context.countCell();
      const most = this.#common + SURE_TO_PASS * strictness * support.support * bound;
      return this.#common === 0 ? null : cellWithin(this.#common, this.#common, most);
    }
    const worlds = this.#rareWorlds.totals();
    const spread = { variance: varianceAcross(worlds), ...limitsFor(bound) };
    const paid = payForCell(this.context, spread);
    if (!paid) return null;
    // Added before rounding, or the last digits of a large count would be those of the common part.
    const cell = noisedCell(world.release(worlds, spread) + this.#common, standardError(spread, mi), paid, random);
    return cell && asSupportedCount(this.context, cell);
  }
}
