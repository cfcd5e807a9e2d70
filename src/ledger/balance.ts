import { budgetOf, guaranteeOf, natsOf, shareOf } from '../mechanisms/currency.js';
import { addPrices, type Price } from '../mechanisms/price.js';
import { quoteName } from '../sql/quote.js';
import { allRows, textParameter, TypeOid, type SqlRunner, type Statement } from '../sql/values.js';
import { leftIn, type Account } from './accounts.js';

interface ShownAccount extends Account {
  readonly shared: boolean;
  /** As SET PRIVACY BUDGET takes it. Null for the default. */
  readonly declared: string | null;
  /** For each privacy unit: views in the one currency, and releases and learned rules as (ε, δ). */
  readonly published: readonly { readonly price: Price; readonly epsilon: number; readonly delta: number }[];
}

/** With less than this share left, the ceilings of ordinary queries begin not to fit. */
const LAST_SHARE = 0.02;

const COLUMNS = {
  role: 'text',
  shared: 'bool',
  budget: 'float8',
  spent: 'float8',
  remaining: 'float8',
  used_percent: 'float8',
  exhausted: 'bool',
  suspended_by: 'text',
  queries: 'int8',
  epsilon_budget: 'float8',
  epsilon_spent: 'float8',
  delta_budget: 'float8',
  delta_spent: 'float8',
  refill_every: 'interval',
  next_refill: 'timestamptz',
  declared: 'text',
  published: 'float8',
  epsilon_total: 'float8',
  delta_total: 'float8',
} as const;

const selectFrom = (json: string): string =>
  `SELECT * FROM pg_catalog.json_to_recordset(${json}) AS budget (${Object.entries(COLUMNS)
    .map(([name, type]) => `${name} pg_catalog.${type}`)
    .join(', ')})`;

/** The columns of SHOW PRIVACY BUDGET, and no rows. */
export const BALANCE_SHAPE = selectFrom(`'[]'`);

/** As text, since JSON has no infinity. */
const figure = (value: number, digits = 6): string => String(Number(value.toPrecision(digits)));

/** `subject` is SQL for a role's name, or NULL. */
async function accountsOf(client: SqlRunner, subject: string): Promise<ShownAccount[]> {
  const rows = await allRows(client, { sql: `SELECT pacsql.show_budget(${subject})::pg_catalog.text`, parameters: [] });
  return JSON.parse(String(rows[0]?.[0])) as ShownAccount[];
}

function rowOf(account: ShownAccount): Record<keyof typeof COLUMNS, unknown> {
  const budget = budgetOf(account.declaration);
  const whole = guaranteeOf(budget, budget);
  const spent = guaranteeOf(account.spent, budget, account.spentOrder ?? Infinity);
  const used = budget.rho === 0 ? 1 : Math.min(1, shareOf(account.spent, budget));
  const totals = account.published.map(({ price, epsilon, delta }) => {
    const together = guaranteeOf(addPrices(account.spent, price), budget, account.spentOrder ?? Infinity);
    return { epsilon: together.epsilon + epsilon, delta: together.delta + delta };
  });
  return {
    role: account.role,
    shared: account.shared,
    budget: figure(whole.nats, 12),
    spent: figure(spent.nats, 12),
    remaining: figure(guaranteeOf(leftIn([account]), budget).nats, 12),
    used_percent: figure(100 * used),
    exhausted: used > 1 - LAST_SHARE,
    suspended_by: account.suspendedBy,
    queries: account.queries,
    epsilon_budget: figure(whole.epsilon),
    epsilon_spent: figure(spent.epsilon),
    delta_budget: figure(whole.delta),
    delta_spent: figure(spent.delta),
    refill_every: account.refillEvery,
    next_refill: account.nextRefill,
    declared: account.declared,
    published: figure(natsOf(Math.max(0, ...account.published.map(({ price }) => price.rho))), 12),
    epsilon_total: figure(Math.max(spent.epsilon, ...totals.map(({ epsilon }) => epsilon))),
    delta_total: figure(Math.max(spent.delta, ...totals.map(({ delta }) => delta))),
  };
}

/** The statement that yields the rows of SHOW PRIVACY BUDGET. */
export async function showBalance(client: SqlRunner, subject: string): Promise<Statement> {
  const rows = (await accountsOf(client, subject)).map(rowOf);
  return { sql: selectFrom('$1'), parameters: [textParameter(TypeOid.json, JSON.stringify(rows))] };
}

/** What a DBA is told of the budget that they have just declared for `subject`. */
export async function describeDeclared(client: SqlRunner, subject: string): Promise<string[]> {
  const sql = `SELECT pacsql.own_account(${subject})::pg_catalog.text`;
  const account = JSON.parse(String((await allRows(client, { sql, parameters: [] }))[0]?.[0])) as Account;
  const { nats, epsilon } = account.declaration;
  const budget = budgetOf(account.declaration);
  const opening = `privacy budget of role ${quoteName(account.role)} is`;
  if (budget.rho === 0) {
    return [
      `${opening} zero, and pays for no private query${epsilon && nats !== 0 ? ': an ε needs a DELTA above 0' : ''}`,
    ];
  }

  const whole = guaranteeOf(budget, budget);
  const inNats = `${figure(whole.nats, 3)} nats`;
  const inEpsilon = `ε = ${figure(whole.epsilon, 3)} at δ = ${Number(figure(whole.delta)).toExponential()}`;
  const epsilonBinds = epsilon !== null && whole.nats !== nats;
  const looser = epsilonBinds ? nats !== null && `${nats} nats` : epsilon !== null && `ε = ${epsilon}`;
  const parts = [
    `${opening} ${epsilonBinds ? `${inEpsilon}, which is ${inNats}` : `${inNats}, which is ${inEpsilon}`}`,
    looser && `that is stricter than the ${looser} also declared`,
    account.refillEvery === null ? 'it never refills' : `it refills every ${account.refillEvery}`,
    `${figure(100 * Math.min(1, shareOf(account.spent, budget)), 3)}% is spent`,
  ];
  const notices = [parts.filter(Boolean).join('; ')];

  const heldTo = account.spentOrder ?? Infinity;
  const bound = guaranteeOf(budget, budget, Math.min(heldTo, budget.order)).epsilon;
  if (epsilon !== null && account.spent.rho > 0 && bound > epsilon * (1 + 1e-9)) {
    notices.push(
      `answers already given were priced for a looser budget, so with them this period's bound is ε = ${figure(bound, 3)}`,
    );
  }
  return notices;
}
