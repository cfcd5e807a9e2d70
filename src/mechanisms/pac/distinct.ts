import { cellWithin, exactCell, mapCell, type Cell } from '../cell.js';
import type { DistinctCounter } from '../mechanism.js';
import type { Mask } from '../tally.js';
import { noisedCell, payForCell, payForTests, standardError, type Context } from './context.js';
import { SumFold } from './fold.js';
import { worldCount, WORLDS } from './masks.js';
import { calibrate, floorVariance, varianceAcross } from './secret-world.js';
import { blur } from './spread.js';
import { SUPPORT_TEST_NATS } from './support.js';

/** Standard deviations of the floor that the count of rare values must reach to be told from none. */
const SIGNIFICANCE = 3.5;

/** The variance here is not a robust one, so it may need more noise than other cells' does. */
const MOST_RARE_BLUR = 1;

/**
 * Counts values in two parts. One that passes a support test could be a group key, and counts exactly. The rest are
 * counted in each world and noised, and left out if that leaves nothing but noise, so five kinds count as five.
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
    let rare = values;
    for (let tested = 0; this.context.support && tested < values; tested++) {
      // A unit takes part in up to `bound` of these tests.
      const price = this.context.support.pass(holders, Math.sqrt(this.bound));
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
    const worlds = this.#rareWorlds.totals();
    const rare = world.release(worlds, bound);
    const significant = SIGNIFICANCE * Math.sqrt(calibrate(floorVariance(bound), mi));
    const commonOnly = support !== undefined && rare < significant;
    const price = this.boundPrice + (commonOnly ? Math.min(SUPPORT_TEST_NATS, this.#testsPrice) : 0);
    if (!payForTests(this.context, price)) return null;
    if (commonOnly) {
      this.context.countCell();
      return this.#common === 0 ? null : cellWithin(this.#common, this.#common, this.#common + significant);
    }
    const exact = { variance: varianceAcross(worlds), floor: floorVariance(bound), reachSquared: bound ** 2 };
    const spread = blur(exact, MOST_RARE_BLUR, random);
    const cell = payForCell(this.context, [], spread) ? noisedCell(rare, standardError(spread, mi)) : null;
    return cell && mapCell(cell, (value) => value + this.#common);
  }
}
