import { cellAround, clampCell, onOutputGrid, type Cell } from '../cell.js';
import { normal, uniform, type RandomSource } from '../random.js';
import type { Account } from './account.js';
import type { Clipped } from './clip.js';
import { barPrice, cellOverlap, cellPrice, FINEST_BLUR, type Drift, type Overlap, type Tariff } from './price.js';
import { calibrate, type SecretWorld } from './secret-world.js';
import { narrowness, rescaling, steadyVariance, type Spread, type Terms } from './spread.js';
import { SUPPORT_TEST_NATS, type Condition, type SupportTest } from './support.js';

/** What the cells of one group share. */
export interface Context extends Tariff {
  readonly random: RandomSource;
  /** Absent in the noise-free mode. */
  readonly world: SecretWorld | undefined;
  /** Absent with the guards off. */
  readonly support: SupportTest | undefined;
  readonly hardZero: boolean;
  readonly account: Account;
  readonly countCell: () => void;
}

/** A cell is broad if one unit has at most about this share in it. */
const BROAD = 1 / 128;

/** The standard deviation of the noise in the test of that, in the log of the share. */
const BREADTH_NOISE = 0.4;

/** The standard error is an estimate, so 95% takes more than 1.96 of it. */
export const INTERVAL_MULTIPLIER = 2.2;

const IN_FULL: Overlap = () => 0;

export function supportOf({ support }: Context): SupportTest {
  if (!support) throw new Error('nothing has support with the guards off');
  return support;
}

/**
 * Pays for the levels behind an output that only just passed, and says whether it may be shown. A pass that shows
 * faintly pays in full but seldom: a small price for every one would let the balance count them.
 */
export function payForLevels({ account, random }: Context, terms: Terms<Clipped>, overlap = IN_FULL): boolean {
  let price = 0;
  for (const [lane] of terms) {
    for (const pass of lane.unpaid) {
      const { otherwise } = pass;
      const failed = otherwise && terms.map((term) => (term[0] === lane ? ([otherwise, term[1]] as const) : term));
      if (failed && uniform(random) < overlap(failed)) continue;
      price += pass.price;
      lane.unpaid.delete(pass);
    }
  }
  return account.payForTests(price);
}

interface CellCharges {
  /** The lanes whose level tests the cell shows. */
  readonly terms?: Terms<Clipped>;
  readonly driftOf?: (terms: Terms) => Drift;
  /** A further price for the value, and for each end of its interval. */
  readonly landing?: number;
}

export interface PaidCell {
  /** Of its error bar; NaN if it has none. */
  readonly blur: number;
}

const noDrift = (): Drift => () => 0;

/** Undefined if the cell may not be shown. */
export function payForCell(context: Context, spread: Spread, charges: CellCharges = {}): PaidCell | undefined {
  const { terms = [], driftOf = noDrift, landing = 0 } = charges;
  const { account, mi, errorBars } = context;
  const drift = driftOf(terms);
  const price = cellPrice(spread, mi, drift) + landing;
  const paid =
    payForLevels(context, terms, cellOverlap(terms, context, driftOf)) &&
    ((account.takesNarrow && account.payForCell(price, 'narrow')) || payIfBroad(context, terms, spread, price));
  if (!paid) return undefined;
  context.countCell();
  return { blur: errorBars ? account.payForBar((blur) => barPrice(spread, blur, drift) + 2 * landing) : NaN };
}

function payIfBroad(context: Context, terms: Terms<Clipped>, spread: Spread, price: number): boolean {
  const { account, random } = context;
  const excess = Math.log(narrowness(spread) / BROAD) / BREADTH_NOISE;
  // A level's pass may be what made the cell narrow, and then withholding it shows the pass.
  if (!payForLevels(context, terms) || !(excess < normal(random))) return false;
  // The less likely a cell was to be shown, the more its showing tells. That covers the cells that were not.
  const testPrice = ((Math.max(1, 1.2 + excess) * rescaling(spread)) / BREADTH_NOISE) ** 2 / 8;
  return account.payForCell(price + testPrice, 'broad');
}

/**
 * Tests the support of something that shows in full, and pays for a pass, up to `most`. Gives the price. A strictness
 * may come from the data, so a lesser price is charged as the usual one, that much less often.
 */
export function payForSupport(
  context: Context,
  units: number,
  { strictness = 1, most = Infinity, also }: { strictness?: number; most?: number; also?: Condition } = {},
): number | undefined {
  const { account, random } = context;
  const least = account.strictness();
  const price = supportOf(context).pass(units, Math.max(strictness, least), also);
  if (price === undefined) return undefined;
  const [due, usual] = [Math.min(price, most), SUPPORT_TEST_NATS / least ** 2];
  return account.payForTests(due > 0 && uniform(random) * usual < due ? usual : 0) ? due : undefined;
}

/** The error of a released value: the secret world's own, and the calibrated noise. It is exact, so it is never shown. */
export function standardError(spread: Spread, mi: number): number {
  return Math.sqrt(spread.variance + calibrate(steadyVariance(spread), mi));
}

/** A random factor on a standard error. A rougher one is larger too, so that an interval covers as often. */
export function blurFactor(blur: number, random: RandomSource): number {
  const widening = (1 + 2 * blur ** 2) / (1 + 2 * FINEST_BLUR ** 2);
  return widening * Math.exp(blur * normal(random));
}

export function noisedCell(value: number, stderr: number, { blur }: PaidCell, random: RandomSource): Cell | null {
  if (!Number.isFinite(value + stderr)) return null;
  return cellAround(onOutputGrid(value), onOutputGrid(stderr * blurFactor(blur, random)), INTERVAL_MULTIPLIER);
}

/** A count that has support is not zero. Noise must not make it so, or dividing by it would fail now and then. */
export function asSupportedCount({ support }: Context, cell: Cell): Cell {
  return support ? clampCell(cell, 1) : cell;
}
