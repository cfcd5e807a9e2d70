import { cellWithin, exactCell, type Cell } from '../cell.js';
import type { DistinctCounter } from '../mechanism.js';
import type { Mask } from '../tally.js';
import { noisedCell, payForCell, payForTests, standardError, type Context } from './context.js';
import { SumFold } from './fold.js';
import { worldCount, WORLDS } from './masks.js';
import { floorVariance, varianceAcross } from './secret-world.js';
import { blur } from './spread.js';
import { fewestUnits, SUPPORT_TEST_NATS } from './support.js';

/** A test of support seldom fails on this many times its threshold. */
const SURE_TO_PASS = 1.25;

/** The variance here is not a robust one, so it may need more noise than other cells' does. */
const MOST_RARE_BLUR = 1;

/**
 * Counts values in two parts. One that passes a support test could be a group key, and counts exactly. The rest are
 * counted in each world and noised, and left out unless together they have support, so five kinds count as five.
 */
export class PacDistinctCounter implements DistinctCounter {
  readonly #rareWorlds = new SumFold();
  #rare = 0;
  #common = 0;
  #testsPrice = 0;

  /** `boundPrice` is that of the test which gave the bound. */
  constructor(
    private readonly context: Context,
    readonly bound: number,
    private readonly boundPrice: number,
  ) {}

  add(mask: Mask, holders: number, values: number): void {
    const { support } = this.context;
    let rare = values;
    for (let tested = 0; support && holders >= fewestUnits(support.support) && tested < values; tested++) {
      // A unit takes part in up to `bound` of these tests.
      const price = support.pass(holders, Math.sqrt(this.bound));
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
    const { world, support, random, mi } = this.context;
    if (!world) return exactCell(this.#common + this.#rare);
    const bound = support ? this.bound : 0;
    // A threshold on the noised count would not do: its tail grows severalfold with one unit's values.
    const rarePrice = support ? support.pass(this.#rare / bound) : 0;
    const price = this.boundPrice + (rarePrice ?? Math.min(SUPPORT_TEST_NATS, this.#testsPrice));
    if (!payForTests(this.context, price)) return null;
    if (support && rarePrice === undefined) {
      this.context.countCell();
      const most = this.#common + SURE_TO_PASS * support.support * bound;
      return this.#common === 0 ? null : cellWithin(this.#common, this.#common, most);
    }
    const worlds = this.#rareWorlds.totals();
    const exact = { variance: varianceAcross(worlds), floor: floorVariance(bound), reachSquared: bound ** 2 };
    const spread = blur(exact, MOST_RARE_BLUR, random);
    if (!payForCell(this.context, [], spread)) return null;
    // Added before rounding, or the last digits of a large count would be those of the common part.
    return noisedCell(world.release(worlds, bound) + this.#common, standardError(spread, mi));
  }
}
