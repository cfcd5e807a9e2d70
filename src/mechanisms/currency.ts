/** What an amount of the one currency means in nats and as (ε, δ), and how much of it a declared budget holds. */
import type { Budget, Price } from './price.js';

/** A budget as a DBA writes it. Null where they did not. */
export interface Declaration {
  readonly nats: number | null;
  readonly epsilon: number | null;
  readonly delta: number | null;
}

/** A price in the units that people read. It is (epsilon, delta)-differentially private, the keys' δ included. */
export interface Guarantee {
  readonly nats: number;
  readonly epsilon: number;
  readonly delta: number;
}

const DEFAULT_NATS = 0.25;
const DEFAULT_DELTA = 1e-4;
/** No budget has a lower order. A higher one would make PAC mode noisier, so only a declared ε raises it. */
const LEAST_ORDER = 4;
/** Of a budget's δ, selecting keys may spend nine parts, and one part pays for converting ρ to ε. */
const KEY_PARTS = 9;

/**
 * The most that an observer learns about whether one unit is in the table, from even odds. That is the Jensen–Shannon
 * divergence, which is at most an eighth of the two Kullback–Leibler divergences together, and each is at most ρ.
 */
export function natsOf(rho: number): number {
  return rho / 4;
}

/**
 * A Rényi divergence of αρ at order α gives (αρ + slack, δ)-differential privacy (Canonne, Kamath and Steinke, "The
 * Discrete Gaussian for Differential Privacy", 2020). It holds at every α, so a rough choice of α is safe.
 */
function slack(alpha: number, delta: number): number {
  return Math.log1p(-1 / alpha) - Math.log(alpha * delta) / (alpha - 1);
}

/** The ρ at which αρ + slack has a zero derivative in α. It falls as α rises, to zero at 1/δ. */
function rhoBestAt(alpha: number, delta: number): number {
  return -Math.log(alpha * delta) / (alpha - 1) ** 2;
}

/** The α up to `order` at which `isTooLow` turns false, by bisection on the logarithm of α − 1. */
function bestOrder(delta: number, order: number, isTooLow: (alpha: number) => boolean): number {
  let [low, high] = [-30, Math.log(1 / delta - 1)];
  for (let step = 0; step < 60; step += 1) {
    const middle = (low + high) / 2;
    if (isTooLow(1 + Math.exp(middle))) low = middle;
    else high = middle;
  }
  return Math.min(order, 1 + Math.exp(high));
}

/** The least ε that ρ gives at this δ, if it holds at every order up to `order`. */
export function epsilonOf(rho: number, delta: number, order = Infinity): number {
  if (rho === 0) return 0;
  if (delta === 0) return Infinity;
  const alpha = bestOrder(delta, order, (alpha) => rhoBestAt(alpha, delta) > rho);
  return Math.max(0, alpha * rho + slack(alpha, delta));
}

/** The greatest ρ that gives (ε, δ) if it holds at every order up to `order`. Zero if there is none. */
export function rhoWithin(epsilon: number, delta: number, order = Infinity): number {
  if (epsilon === 0 || delta === 0) return 0;
  const alpha = bestOrder(delta, order, (alpha) => alpha * rhoBestAt(alpha, delta) + slack(alpha, delta) > epsilon);
  return Math.max(0, (epsilon - slack(alpha, delta)) / alpha);
}

/** Drops the rounding error of a product of decimals, so that nine tenths of 1e-4 is 9e-5. */
const decimal = (value: number): number => Number(value.toPrecision(15));

/** Where both nats and ε are declared, the stricter binds. Where neither is, the default nats do. */
export function budgetOf({ nats, epsilon, delta }: Declaration): Budget {
  const conversion = (delta ?? DEFAULT_DELTA) / (KEY_PARTS + 1);
  const forKeys = decimal(KEY_PARTS * conversion);
  if (epsilon === null) return { rho: (nats ?? DEFAULT_NATS) / natsOf(1), delta: forKeys, order: LEAST_ORDER };

  const most = Math.min((nats ?? Infinity) / natsOf(1), rhoWithin(epsilon, conversion));
  let order = LEAST_ORDER;
  while (rhoWithin(epsilon, conversion, order) < most) order = Math.ceil(order * 1.02);
  return { rho: most, delta: forKeys, order };
}

export const DEFAULT_BUDGET: Budget = budgetOf({ nats: null, epsilon: null, delta: null });

/** What a query may count on when all of these pay for it. */
export function strictest(budgets: readonly Budget[]): Budget {
  return { ...least(budgets), order: Math.max(...budgets.map(({ order }) => order)) };
}

export function least(prices: readonly Price[]): Price {
  return { rho: Math.min(...prices.map(({ rho }) => rho)), delta: Math.min(...prices.map(({ delta }) => delta)) };
}

/** The larger of the two parts of `whole` that `price` takes. */
export function shareOf(price: Price, whole: Price): number {
  return Math.max(price.rho && price.rho / whole.rho, price.delta && price.delta / whole.delta);
}

/** `price`, paid from `budget`. `order` is the highest at which it holds. */
export function guaranteeOf({ rho, delta }: Price, budget: Budget, order = budget.order): Guarantee {
  const conversion = rho > 0 ? budget.delta / KEY_PARTS : 0;
  return { nats: natsOf(rho), epsilon: epsilonOf(rho, conversion, order), delta: decimal(delta + conversion) };
}
