import type { SelectStmt } from '@pgsql/types';
import type { Catalog } from '../../catalog/model.js';
import { judge } from '../../gate/judge.js';
import { parseStatements } from '../../sql/parse.js';
import { Refusal } from '../../sql/refusal.js';
import type { TextResult, Turn } from '../connection.js';
import { isSqlError } from '../errors.js';
import type { HttpLimits } from '../limits.js';
import type { StatementResult } from '../model.js';
import { NO_SELECT_LIST, readSelectList, withBars, type Bar, type SelectList } from './error-bars.js';
import { tableOf } from './table.js';

export interface StatementContext {
  readonly turn: Turn;
  readonly user: string;
  readonly catalog: Catalog;
  readonly limits: HttpLimits;
  readonly errorBars: boolean;
}

/** Runs one statement. A private query is explained too and gains error bars, neither of which costs budget. */
export async function runStatement(text: string, context: StatementContext): Promise<StatementResult> {
  const { turn, catalog } = context;
  const select = selectIn(text);
  const source = select ? await sourceOf(select, text, context) : 'other';
  const rewrite = source === 'other' ? undefined : await explain(text, turn);

  const isAggregate = (name: string): boolean =>
    catalog.functionsByName.get(name)?.some((f) => f.kind === 'a') ?? false;
  const list = select ? readSelectList(select, text, isAggregate) : NO_SELECT_LIST;
  const bars = rewrite && context.errorBars ? await acceptedBars(text, list, turn) : [];

  const result = await turn
    .queryText(bars.length > 0 ? withBars(text, list.end, bars) : text)
    .catch(withoutPosition(bars));
  return {
    command: commandOf(result),
    source,
    table: result.fields.length > 0 ? tableOf(result, { ...list, bars }, context.limits) : undefined,
    notices: result.notices,
    rewrite,
  };
}

/** Undefined for any other statement, and for text that is not Postgres's grammar, which the proxy may still know. */
function selectIn(text: string): SelectStmt | undefined {
  try {
    const [first, ...others] = parseStatements(text);
    const select = first && 'SelectStmt' in first.node ? first.node.SelectStmt : undefined;
    return others.length === 0 && !select?.intoClause ? select : undefined;
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** This only picks what to show. The proxy judges the statement again when it runs. */
async function sourceOf(
  select: SelectStmt,
  text: string,
  context: StatementContext,
): Promise<StatementResult['source']> {
  const { turn, user, catalog } = context;
  const role = catalog.roles.get(user);
  if (!role) return 'other';
  const noise = await turn.queryText('SHOW privacy_noise');
  if (noise.rows[0]?.[0] === 'off') return 'other';
  const path = await turn.query<{ name: string }>('SELECT pg_catalog.unnest(pg_catalog.current_schemas(true)) AS name');
  try {
    const { kind } = judge({ SelectStmt: select }, text, { catalog, role, schemas: path.rows.map(({ name }) => name) });
    return kind === 'private' || kind === 'release' ? kind : 'other';
  } catch (error) {
    if (error instanceof Refusal) return 'other';
    throw error;
  }
}

/** Undefined if the statement is refused, which leaves the user's transaction as it was. */
async function explain(text: string, turn: Turn): Promise<string[] | undefined> {
  const guarded = turn.inTransaction();
  if (guarded) await turn.query('SAVEPOINT pacsql_console');
  try {
    return (await turn.queryText(`EXPLAIN ${text}`)).rows.map(([line]) => line ?? '');
  } catch (error) {
    if (!isSqlError(error)) throw error;
    if (guarded) await turn.query('ROLLBACK TO pacsql_console');
    return undefined;
  } finally {
    if (guarded) await turn.query('RELEASE pacsql_console');
  }
}

/** Only the rewriter knows which aggregates have an interval, so it is asked. */
async function acceptedBars(text: string, { bars, end }: SelectList, turn: Turn): Promise<readonly Bar[]> {
  if (bars.length === 0 || (await explain(withBars(text, end, bars), turn))) return bars;
  const accepted: Bar[] = [];
  for (const bar of bars) {
    if (await explain(withBars(text, end, [bar]), turn)) accepted.push(bar);
  }
  return accepted;
}

/** A position in text that was added to would point at the wrong place in the user's. */
function withoutPosition(bars: readonly Bar[]): (error: unknown) => never {
  return (error) => {
    throw bars.length > 0 && isSqlError(error) ? Object.assign(error, { position: undefined }) : error;
  };
}

function commandOf({ command, rowCount }: TextResult): string {
  return rowCount === null ? command : `${command} ${rowCount}`;
}
