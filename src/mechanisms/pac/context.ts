import { cellAround, onOutputGrid, type Cell } from '../cell.js';
import type { RandomSource } from '../random.js';
import type { Account } from './account.js';
import { cellPrice, fullLevelsPrice, levelsPrice, type Tariff } from './price.js';
import { calibrate, type SecretWorld } from './secret-world.js';
import { narrowness, type Spread, type Terms } from './spread.js';
import { SUPPORT_TEST_NATS, type SupportTest } from './support.js';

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

/** A cell is broad if one unit has at most this share in it. */
const BROAD = 1 / 128;

/** How much stricter a support test becomes once an allowance has no room for narrow things. */
const STRICTNESS_PAST_ALLOWANCE = 4;

/** The standard error is an estimate, so 95% takes more than 1.96 of it. */
export const INTERVAL_MULTIPLIER = 2.2;

export function supportOf({ support }: Context): SupportTest {
  if (!support) throw new Error('nothing has support with the guards off');
  return support;
}

/** What multiplies the threshold of a level's test. */
export function levelStrictness({ account }: Context): number {
  return account.takesNarrow ? 1 : STRICTNESS_PAST_ALLOWANCE;
}

/** Whether a cell may be shown. `terms` are the lanes whose level tests it pays for. */
export function payForCell(
  context: Context,
  terms: Terms,
  spread: Spread,
  { broad = BROAD, surcharge = 0 } = {},
): boolean {
  const isNarrow = narrowness(spread) > broad;
  // A level's pass may be what made the cell narrow, and then withholding it shows the pass.
  if (isNarrow && !context.account.takesNarrow) payForTests(context, fullLevelsPrice(terms));
  const price = cellPrice(spread, context) + levelsPrice(terms, spread, context) + surcharge;
  const paid = context.account.pay(price, isNarrow ? 'narrow' : 'broad');
  if (paid) context.countCell();
  return paid;
}

/**
 * Pays for tests that have been made, and says whether their outcome may be shown. Past the narrow allowance they are
 * paid from the rest or end the answer, since turning them away for nothing would show which had passed.
 */
export function payForTests({ account }: Context, price: number): boolean {
  return account.pay(price, account.takesNarrow && price > BROAD * SUPPORT_TEST_NATS ? 'narrow' : 'broad');
}

/** Tests the support of something that shows in full, and pays for a pass, up to `most`. Gives what was paid. */
export function payForSupport(
  context: Context,
  units: number,
  { strictness = 1, most = Infinity } = {},
): number | undefined {
  const { account } = context;
  const narrow = account.takesNarrow && strictness < STRICTNESS_PAST_ALLOWANCE;
  const price = supportOf(context).pass(units, narrow ? strictness : Math.max(strictness, STRICTNESS_PAST_ALLOWANCE));
  if (price === undefined) return undefined;
  const due = Math.min(price, most);
  return account.pay(due, narrow ? 'narrow' : 'broad') ? due : undefined;
}

/** The error of a released value: the secret world's own, the calibrated noise and the floor. */
export function standardError({ variance, floor }: Spread, mi: number): number {
  return Math.sqrt(variance + calibrate(variance + floor, mi));
}

export function noisedCell(value: number, stderr: number): Cell | null {
  if (!Number.isFinite(value + stderr)) return null;
  return cellAround(onOutputGrid(value), onOutputGrid(stderr), INTERVAL_MULTIPLIER);
}
