import { TokenCursor } from '../ddl/tokens.js';
import type { Translation, TranslationContext } from '../ddl/translation.js';
import { quoteLiteral } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';

const DEFAULT_LOG_ROWS = 100;
const MAX_LOG_ROWS = 10_000;
const MAX_BUDGET = 1e12;

const ALTER_USAGE =
  "Write ALTER ROLE name SET PRIVACY BUDGET [amount] [EPSILON e] [DELTA d] [REFILL EVERY '1 day'], " +
  'RESET PRIVACY BUDGET or RESET PRIVACY SPENT.';

/** Restates a statement about budgets or the query log as calls into schema `pacsql`. Undefined for any other. */
export function translateBudgetStatement(
  text: string,
  { role }: Pick<TranslationContext, 'role'>,
): Translation | undefined {
  if (!/\bprivacy\b/i.test(text)) return undefined;
  const cursor = new TokenCursor(text);
  if (cursor.accept('show privacy budget') || cursor.accept('show privacy budgets')) return showBudget(cursor);
  if (cursor.accept('show privacy log')) return showLog(cursor);
  if (!(cursor.accept('alter role') || cursor.accept('alter user')) || !cursor.atName()) return undefined;

  const name = roleName(cursor);
  if (!cursor.at('set privacy') && !cursor.at('reset privacy')) return undefined;
  // Postgres reads this as a custom setting named privacy.something.
  if (cursor.peek(2)?.text === '.') return undefined;
  if (!role.admin) {
    throw new Refusal('permission denied to change a privacy budget', {
      sqlstate: SqlState.insufficientPrivilege,
      detail: 'Only members of pacsql_admin may change budgets.',
      hint: 'SHOW PRIVACY BUDGET shows your own.',
    });
  }
  cursor.usage = ALTER_USAGE;
  const call = budgetChange(cursor, name);
  cursor.expectEnd();
  return { statements: [`CALL pacsql.${call}`], tag: 'ALTER ROLE', changesPolicy: false };
}

function showBudget(cursor: TokenCursor): Translation {
  cursor.usage = 'Write SHOW PRIVACY BUDGET [FOR role].';
  return shown(cursor, `show_budget(${subject(cursor)})`);
}

function showLog(cursor: TokenCursor): Translation {
  cursor.usage = 'Write SHOW PRIVACY LOG [FOR role] [BEFORE id] [LIMIT count].';
  const role = subject(cursor);
  const before = cursor.accept('before') ? wholeNumber(cursor, 'BEFORE', Number.MAX_SAFE_INTEGER) : null;
  const limit = cursor.accept('limit') ? wholeNumber(cursor, 'LIMIT', MAX_LOG_ROWS) : DEFAULT_LOG_ROWS;
  return shown(cursor, `show_log(${role}, ${before}, ${limit})`);
}

function shown(cursor: TokenCursor, call: string): Translation {
  cursor.expectEnd();
  return { statements: [`SELECT * FROM pacsql.${call}`], tag: 'SHOW', changesPolicy: false };
}

function subject(cursor: TokenCursor): string {
  if (!cursor.accept('for')) return 'NULL';
  if (cursor.at('role') && cursor.atName(1) && !cursor.at('role before') && !cursor.at('role limit')) cursor.next();
  return roleName(cursor);
}

/** SQL for the role's name. */
function roleName(cursor: TokenCursor): string {
  return (
    ['current_user', 'current_role', 'session_user'].find((keyword) => cursor.accept(keyword)) ??
    quoteLiteral(cursor.name())
  );
}

function budgetChange(cursor: TokenCursor, role: string): string {
  if (cursor.accept('reset privacy spent')) return `reset_spent(${role})`;
  if (cursor.at('reset')) {
    cursor.expect('reset privacy budget');
    return `reset_budget(${role})`;
  }
  cursor.expect('set privacy budget');
  if (!cursor.accept('to')) cursor.accept('=');
  if (cursor.accept('default')) return `reset_budget(${role})`;

  const named = ['epsilon', 'delta', 'refill'].some((clause) => cursor.at(clause));
  const nats = named ? null : amount(cursor, 'privacy budget', MAX_BUDGET);
  // A bare amount is in the unit of whichever mode the role is in, now or later.
  const epsilon = cursor.accept('epsilon') ? amount(cursor, 'EPSILON', MAX_BUDGET) : nats;
  const delta = cursor.accept('delta') ? amount(cursor, 'DELTA', 0.1) : null;
  const every = cursor.accept('refill') ? quoteLiteral(refillInterval(cursor)) : null;
  return `set_budget(${role}, ${nats}, ${epsilon}, ${delta}, ${every})`;
}

/** `'1 day'`, `INTERVAL '1 day'`, `INTERVAL '1' DAY`, `1 day` or `day`, as text for Postgres to check. */
function refillInterval(cursor: TokenCursor): string {
  cursor.expect('every');
  if (cursor.accept('interval') || cursor.peek()?.kind === 'string') {
    const text = cursor.string();
    return cursor.atName() ? `${text} ${cursor.name()}` : text;
  }
  return `${cursor.atName() ? 1 : cursor.number()} ${cursor.name()}`;
}

function amount(cursor: TokenCursor, what: string, most: number, read = () => cursor.number()): number {
  const { location } = cursor;
  const value = read();
  if (value === 0 || (value >= 1e-30 && value <= most)) return value;
  throw new Refusal(`${what} is out of range: ${value}`, {
    sqlstate: SqlState.invalidParameterValue,
    detail: `It must be from 0 to ${most}.`,
    hint: cursor.usage,
    location,
  });
}

function wholeNumber(cursor: TokenCursor, what: string, most: number): number {
  if (!/^\d+$/.test(cursor.peek()?.text ?? '')) throw cursor.syntaxError('a whole number');
  return amount(cursor, what, most, () => Number(cursor.next().text));
}
