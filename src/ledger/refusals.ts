import type { PrivacyMode } from '../settings/model.js';
import { quoteName } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';

/** Says whose budget refused, and never by how much. */
export function budgetRefusal(holder: string, mode: PrivacyMode, overAllowance: boolean): Refusal {
  const role = quoteName(holder);
  const sqlstate = SqlState.configurationLimitExceeded;
  if (overAllowance) {
    return new Refusal(`privacy budget of role ${role} is too small for this query`, {
      sqlstate,
      detail: 'One query may spend an eighth of the budget, and the least this one could cost is more.',
      hint: `Ask for less in one query, or ask a DBA to run ALTER ROLE ${role} SET PRIVACY BUDGET with a larger amount.`,
    });
  }
  const smaller = mode === 'pac' ? '' : 'A lower dp_epsilon or dp_delta may still fit. ';
  return new Refusal(`privacy budget of role ${role} is exhausted`, {
    sqlstate,
    detail: 'What is left does not cover this query. Public queries and stored answers still work.',
    hint: `${smaller}SHOW PRIVACY BUDGET gives the next refill, or a DBA can run ALTER ROLE ${role} RESET PRIVACY SPENT.`,
  });
}

export const LOCK_NOT_AVAILABLE = '55P03';

export function budgetLocked(): Refusal {
  return new Refusal('your privacy budget is locked', {
    sqlstate: LOCK_NOT_AVAILABLE,
    detail: 'A transaction that changes it is still open.',
    hint: 'Try again once the DBA has run COMMIT or ROLLBACK.',
  });
}
