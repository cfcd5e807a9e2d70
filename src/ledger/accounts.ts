import { budgetOf, least, strictest, type Declaration } from '../mechanisms/currency.js';
import type { Budget, Price } from '../mechanisms/price.js';

/** One budget and its present period, as `pacsql.account` gives them. */
export interface Account {
  readonly role: string;
  readonly declaration: Declaration;
  readonly spent: Price;
  /** The highest order at which all that was spent holds. Null for every order. */
  readonly spentOrder: number | null;
  readonly queries: number;
  readonly refillEvery: string | null;
  readonly nextRefill: string | null;
  /** The role whose suspension stops this budget. */
  readonly suspendedBy: string | null;
}

export function budgetOver(accounts: readonly Account[]): Budget {
  return strictest(accounts.map(({ declaration }) => budgetOf(declaration)));
}

/** What every one of the accounts can still pay. */
export function leftIn(accounts: readonly Account[]): Price {
  return least(
    accounts.map(({ declaration, spent }) => {
      const { rho, delta } = budgetOf(declaration);
      return { rho: Math.max(0, rho - spent.rho), delta: Math.max(0, delta - spent.delta) };
    }),
  );
}
