import { budgetOf, shareOf } from '../mechanisms/currency.js';
import type { Price } from '../mechanisms/price.js';
import { quoteName } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { leftIn, type Account } from './accounts.js';

const percent = (share: number): string => `${Number((100 * share).toPrecision(3))}%`;
const CHEAPER = 'A higher privacy_accuracy, or a lower dp_epsilon, dp_delta or pac_mi, may cost less.';

export function emptyBudget({ role }: Account): Refusal {
  return new Refusal(`privacy budget of role ${quoteName(role)} is zero`, {
    sqlstate: SqlState.configurationLimitExceeded,
    detail: 'It pays for no private query. Public queries and stored answers still work.',
    hint: `A DBA can run ALTER ROLE ${quoteName(role)} SET PRIVACY BUDGET with a larger amount.`,
  });
}

/** For an account that cannot pay `ceiling`. */
export function budgetRefusal(account: Account, ceiling: Price): Refusal {
  const role = quoteName(account.role);
  const sqlstate = SqlState.configurationLimitExceeded;
  const budget = budgetOf(account.declaration);
  const left = leftIn([account]);
  const [part, name] = ceiling.delta > left.delta ? (['delta', "budget's δ"] as const) : (['rho', 'budget'] as const);
  if (shareOf(ceiling, budget) > 1) {
    return new Refusal(`privacy budget of role ${role} is too small for this query`, {
      sqlstate,
      detail: `The query may cost more than the whole ${name}. Nothing was charged.`,
      hint: `${CHEAPER} A DBA can run ALTER ROLE ${role} SET PRIVACY BUDGET with a larger amount.`,
    });
  }
  const [needed, held] = [ceiling, left].map((price) => percent(price[part] / budget[part]));
  return new Refusal(`privacy budget of role ${role} is exhausted`, {
    sqlstate,
    detail: `The query may cost ${needed} of the ${name}, and ${held} is left. Nothing was charged. Public queries and stored answers still work.`,
    hint: `${CHEAPER} SHOW PRIVACY BUDGET gives the next refill, or a DBA can run ALTER ROLE ${role} RESET PRIVACY SPENT.`,
  });
}

/** The same for the statement that failed and for those that it stopped, so that it does not tell them apart. */
export function suspended(role: string): Refusal {
  return new Refusal(`private queries are suspended for role ${quoteName(role)} and all who share its budget`, {
    sqlstate: SqlState.insufficientPrivilege,
    detail: 'One of its queries failed on the database server in a way that a private row could have caused.',
    hint: `A DBA can find the cause in the server's log, and then run ALTER ROLE ${quoteName(role)} RESUME PRIVACY.`,
  });
}

export const LOCK_NOT_AVAILABLE = '55P03';

export function budgetLocked(): Refusal {
  return new Refusal('your privacy budget is locked', {
    sqlstate: LOCK_NOT_AVAILABLE,
    detail: 'The transaction that first declares it is still open.',
    hint: 'Try again once the DBA has run COMMIT or ROLLBACK.',
  });
}
