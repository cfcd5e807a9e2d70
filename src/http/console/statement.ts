import type { Node, SelectStmt } from '@pgsql/types';
import type { Catalog } from '../../catalog/model.js';
import { judge } from '../../gate/judge.js';
import { INTERVALS_MARK } from '../../rewriter/results/intervals.js';
import { rolesOf } from '../../rewriter/results/roles.js';
import type { PrivacyMode } from '../../settings/model.js';
import { parseStatements } from '../../sql/parse.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import type { TextResult, Turn } from '../connection.js';
import { isSqlError } from '../errors.js';
import type { HttpLimits } from '../limits.js';
import type { Column, StatementResult } from '../model.js';
import { boundQuery, willBeRefused, type Asker } from './describe.js';
import { settingOf } from './standing.js';
import { tableOf } from './table.js';

export interface StatementContext {
  readonly turn: Turn;
  readonly user: string;
  readonly catalog: Catalog;
  readonly limits: HttpLimits;
}

/** Runs one statement. A private query is explained too and gains intervals, neither of which costs budget. */
export async function runStatement(text: string, context: StatementContext): Promise<StatementResult> {
  const { turn, limits } = context;
  const node = nodeOf(text);
  if (node && 'CopyStmt' in node && node.CopyStmt.filename === undefined) throw noCopy();
  const select = node && 'SelectStmt' in node && !node.SelectStmt.intoClause ? node.SelectStmt : undefined;
  const { source, roles, isRefused } = select ? await describe(select, text, context) : UNDESCRIBED;
  // A refused EXPLAIN would put a statement that the user never wrote in the log.
  const rewrite = source === 'other' || isRefused ? undefined : await explain(text + INTERVALS_MARK, turn);
  const result = await turn.queryText(rewrite ? text + INTERVALS_MARK : text);
  return {
    sql: text,
    command: commandOf(result),
    source,
    table: result.fields.length > 0 ? tableOf(result, roles, limits) : undefined,
    notices: result.notices,
    rewrite,
  };
}

function noCopy(): Refusal {
  return new Refusal('the console does not run COPY', {
    sqlstate: SqlState.featureNotSupported,
    hint: "Run the SELECT and press CSV, or use psql's \\copy.",
  });
}

/** Undefined for text that is not Postgres's grammar, which the proxy may still know. */
function nodeOf(text: string): Node | undefined {
  try {
    const [first, ...others] = parseStatements(text);
    return others.length === 0 ? first?.node : undefined;
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

interface Description extends Pick<StatementResult, 'source'> {
  readonly roles: readonly Column['role'][];
  readonly isRefused?: boolean;
}

const UNDESCRIBED: Description = { source: 'other', roles: [] };

async function describe(
  select: SelectStmt,
  text: string,
  { turn, user, catalog }: StatementContext,
): Promise<Description> {
  const path = await turn.query<{ name: string }>('SELECT pg_catalog.unnest(pg_catalog.current_schemas(true)) AS name');
  const asker = { user, catalog, schemas: path.rows.map(({ name }) => name) };
  const source = sourceOf(select, text, asker);
  const query = boundQuery(select, asker, source === 'release');
  const roles = query ? rolesOf(query) : [];
  if (source !== 'private') return { source, roles };
  if ((await settingOf(turn, 'privacy_noise')) === 'off') return { source: 'other', roles };
  const mode = (await settingOf(turn, 'privacy_mode')) as PrivacyMode;
  return { source, roles, isRefused: willBeRefused(select, asker, mode) };
}

/** This only picks what to show. The proxy judges the statement again when it runs. */
function sourceOf(select: SelectStmt, text: string, { user, catalog, schemas }: Asker): StatementResult['source'] {
  const role = catalog.roles.get(user);
  if (!role) return 'other';
  try {
    const { kind } = judge({ SelectStmt: select }, text, { catalog, role, schemas });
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

function commandOf({ command, rowCount }: TextResult): string {
  return rowCount === null ? command : `${command} ${rowCount}`;
}
