import type { Translation, TranslationContext } from '../ddl/translation.js';
import { TokenCursor } from '../sql/cursor.js';
import { quoteLiteral } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { BALANCE_SHAPE, describeDeclared, showBalance } from './balance.js';
import { logChange } from './log.js';

const DEFAULT_LOG_ROWS = 100;
const MAX_LOG_ROWS = 10_000;
const MAX_BUDGET = 1e12;
const OUTCOMES = ['answered', 'replayed', 'failed', 'refused', 'running', 'changed', 'exact'];
const LOG_CLAUSES = ['outcome', 'since', 'until', 'containing', 'before', 'limit'];

const ALTER_USAGE =
  "Write ALTER ROLE name SET PRIVACY BUDGET [amount [NATS]] [EPSILON e] [DELTA d] [REFILL EVERY '1 day'], " +
  'RESET PRIVACY BUDGET, RESET PRIVACY SPENT or RESUME PRIVACY.';

/** Restates a statement about budgets or the query log as calls into schema `pacsql`. Undefined for any other. */
export function translateBudgetStatement(
  text: string,
  { role }: Pick<TranslationContext, 'role'>,
): Translation | undefined {
  if (!/\bprivacy\b/i.test(text)) return undefined;
  const cursor = new TokenCursor(text);
  if (cursor.accept('show privacy budget') || cursor.accept('show privacy budgets')) return showBudget(cursor);
  if (cursor.accept('show privacy spenders')) return showSpenders(cursor);
  if (cursor.accept('show privacy log')) return showLog(cursor);

  const change = (tag: string, call: string): Translation => {
    cursor.expectEnd();
    return { statements: [`CALL pacsql.${call}`, logChange(text)], tag, changesPolicy: false };
  };
  if (cursor.accept('alter privacy log')) {
    if (!role.admin) throw denied('the privacy log', 'SHOW PRIVACY LOG shows your own entries.');
    cursor.usage = "Write ALTER PRIVACY LOG RETAIN '90 days', or RETAIN FOREVER.";
    cursor.expect('retain');
    return change('ALTER', `set_log_retention(${cursor.accept('forever') ? null : interval(cursor)})`);
  }
  if (!(cursor.accept('alter role') || cursor.accept('alter user')) || !cursor.atName()) return undefined;

  const name = roleName(cursor);
  if (!['set', 'reset', 'resume'].some((verb) => cursor.at(`${verb} privacy`))) return undefined;
  // Postgres reads this as a custom setting named privacy.something.
  if (cursor.peek(2)?.text === '.') return undefined;
  if (!role.admin) throw denied('a privacy budget', 'SHOW PRIVACY BUDGET shows your own.');
  cursor.usage = ALTER_USAGE;
  if (cursor.accept('resume privacy')) return change('ALTER ROLE', `resume(${name})`);
  if (cursor.accept('reset privacy spent')) return change('ALTER ROLE', `reset_spent(${name})`);
  if (!declares(cursor)) return change('ALTER ROLE', `reset_budget(${name})`);
  return {
    ...change('ALTER ROLE', `set_budget(${name}, ${declaration(cursor)})`),
    async finish(client, notice) {
      for (const line of await describeDeclared(client, name)) notice(line);
      return { sql: logChange(text), parameters: [] };
    },
  };
}

function denied(what: string, hint: string): Refusal {
  return new Refusal(`permission denied to change ${what}`, {
    sqlstate: SqlState.insufficientPrivilege,
    detail: 'Only members of pacsql_admin may.',
    hint,
  });
}

function showBudget(cursor: TokenCursor): Translation {
  cursor.usage = 'Write SHOW PRIVACY BUDGET [FOR role].';
  const role = subject(cursor);
  return { ...shown(cursor, BALANCE_SHAPE), finish: (client) => showBalance(client, role) };
}

function showSpenders(cursor: TokenCursor): Translation {
  cursor.usage = 'Write SHOW PRIVACY SPENDERS [FOR role].';
  return shown(cursor, `SELECT * FROM pacsql.show_spenders(${subject(cursor)})`);
}

function showLog(cursor: TokenCursor): Translation {
  cursor.usage =
    "Write SHOW PRIVACY LOG [FOR role] [OUTCOME refused, ...] [SINCE 'time'] [UNTIL 'time'] " +
    "[CONTAINING 'text'] [BEFORE id] [LIMIT count].";
  const role = subject(cursor);
  const readers: Record<string, () => string | number> = {
    outcome: () => outcomes(cursor),
    since: () => moment(cursor),
    until: () => moment(cursor),
    containing: () => quoteLiteral(cursor.string()),
    before: () => wholeNumber(cursor, 'BEFORE', Number.MAX_SAFE_INTEGER),
    limit: () => wholeNumber(cursor, 'LIMIT', MAX_LOG_ROWS),
  };
  const given = new Map<string, string | number>();
  const nextClause = (): string | undefined => LOG_CLAUSES.find((each) => !given.has(each) && cursor.accept(each));
  for (let clause = nextClause(); clause; clause = nextClause()) given.set(clause, readers[clause]!());
  if (!given.has('limit')) given.set('limit', DEFAULT_LOG_ROWS);
  const values = LOG_CLAUSES.map((clause) => given.get(clause) ?? 'NULL');
  return shown(cursor, `SELECT * FROM pacsql.show_log(${role}, ${values.join(', ')})`);
}

function outcomes(cursor: TokenCursor): string {
  const named = [outcome(cursor)];
  while (cursor.accept(',')) named.push(outcome(cursor));
  return `'{${named.join()}}'`;
}

function outcome(cursor: TokenCursor): string {
  const { location } = cursor;
  const typed = cursor.atName() ? cursor.name() : cursor.string();
  if (OUTCOMES.includes(typed.toLowerCase())) return typed.toLowerCase();
  throw new Refusal(`unrecognized outcome "${typed}"`, {
    sqlstate: SqlState.invalidParameterValue,
    hint: `The outcomes are ${OUTCOMES.join(', ')}.`,
    location,
  });
}

/** SQL for `'2027-01-31 09:00'`, or for `'2 hours' AGO`. */
function moment(cursor: TokenCursor): string {
  const text = quoteLiteral(cursor.string());
  return cursor.accept('ago') ? `pg_catalog.now() OPERATOR(pg_catalog.-) ${text}::pg_catalog.interval` : text;
}

function shown(cursor: TokenCursor, query: string): Translation {
  cursor.expectEnd();
  return { statements: [query], tag: 'SHOW', changesPolicy: false };
}

function subject(cursor: TokenCursor): string {
  if (!cursor.accept('for')) return 'NULL';
  const namesRole = cursor.atName(1) && !LOG_CLAUSES.some((clause) => cursor.at(`role ${clause}`));
  if (cursor.at('role') && namesRole) cursor.next();
  return roleName(cursor);
}

/** SQL for the role's name. */
function roleName(cursor: TokenCursor): string {
  return (
    ['current_user', 'current_role', 'session_user'].find((keyword) => cursor.accept(keyword)) ??
    quoteLiteral(cursor.name())
  );
}

/** False for RESET PRIVACY BUDGET, and for SET PRIVACY BUDGET TO DEFAULT. */
function declares(cursor: TokenCursor): boolean {
  const resets = cursor.at('reset');
  cursor.expect(`${resets ? 'reset' : 'set'} privacy budget`);
  if (resets) return false;
  if (!cursor.accept('to')) cursor.accept('=');
  return !cursor.accept('default');
}

/** The arguments of `pacsql.set_budget`, after the role. */
function declaration(cursor: TokenCursor): string {
  const named = ['epsilon', 'delta', 'refill'].some((clause) => cursor.at(clause));
  const first = named ? null : amount(cursor, 'privacy budget', MAX_BUDGET);
  const inNats = first !== null && (cursor.accept('nats') || cursor.at('epsilon'));
  const epsilon = cursor.accept('epsilon') ? amount(cursor, 'EPSILON', MAX_BUDGET) : null;
  const delta = cursor.accept('delta') ? amount(cursor, 'DELTA', 0.1) : null;
  const refills = cursor.accept('refill');
  if (refills) cursor.expect('every');
  const every = refills ? interval(cursor) : null;
  return `${inNats ? null : first}, ${inNats ? first : null}, ${epsilon}, ${delta}, ${every}`;
}

/** `'1 day'`, `INTERVAL '1 day'`, `INTERVAL '1' DAY`, `1 day` or `day`, as a literal for Postgres to check. */
function interval(cursor: TokenCursor): string {
  if (cursor.accept('interval') || cursor.peek()?.kind === 'string') {
    const text = cursor.string();
    return quoteLiteral(cursor.atName() ? `${text} ${cursor.name()}` : text);
  }
  return quoteLiteral(`${cursor.atName() ? 1 : cursor.number()} ${cursor.name()}`);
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
