import type { FastifyPluginAsync, FastifyRequest } from 'fastify';
import type { Catalog } from '../../catalog/model.js';
import type { RunningProxy } from '../../proxy/server.js';
import { quoteName } from '../../sql/quote.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { connectionLost } from '../errors.js';
import type { HttpLimits } from '../limits.js';
import { connectionOf, type Credentials, type Login } from '../login.js';
import type { Identity, LogPage, ScriptResult, TextRecord, Variant } from '../model.js';
import { readSchema } from './schema.js';
import { runScript, runVariant } from './script.js';
import type { StatementContext } from './statement.js';
import { recordsOf } from './table.js';

interface ConsoleOptions {
  readonly proxy: RunningProxy;
  readonly login: Login;
  readonly limits: HttpLimits;
}

interface LogFilter {
  readonly role?: string;
  readonly before?: string;
}

const LOG_PAGE_ROWS = 50;

function object(properties: Record<string, object>, required = Object.keys(properties)): object {
  return { type: 'object', properties, required };
}

const CREDENTIALS = object({ user: { type: 'string', maxLength: 63 }, password: { type: 'string', maxLength: 4096 } });
const QUERY = object({ sql: { type: 'string' }, errorBars: { type: 'boolean', default: true } });
const COMPARISON = object({
  sql: { type: 'string' },
  variant: {
    anyOf: [
      object({ kind: { const: 'exact' } }),
      object({ kind: { enum: ['pac', 'dp_standard'] }, value: { type: 'number', exclusiveMinimum: 0 } }),
    ],
  },
});
const LOG_FILTER = object(
  { role: { type: 'string', minLength: 1, maxLength: 63 }, before: { type: 'string', pattern: '^[0-9]{1,15}$' } },
  [],
);

/** What the browser code calls. These routes change with it, and are no API for other clients. */
export const consoleRoutes: FastifyPluginAsync<ConsoleOptions> = async (app, { proxy, login, limits }) => {
  const freshCatalog = (): Promise<Catalog> => proxy.catalog.fresh().catch(() => Promise.reject(connectionLost()));

  async function identityOf(request: FastifyRequest): Promise<Identity> {
    const { user } = connectionOf(request);
    const admin = (await freshCatalog()).roles.get(user)?.admin ?? false;
    return { user, admin, database: proxy.database };
  }

  // A clear answer for a page that was not meant for this user. The statements behind it check rights for themselves.
  async function requireAdmin(request: FastifyRequest): Promise<void> {
    if ((await identityOf(request)).admin) return;
    throw new Refusal('this page is for admins', {
      sqlstate: SqlState.insufficientPrivilege,
      detail: 'It needs membership in pacsql_admin.',
    });
  }

  function run(
    request: FastifyRequest,
    errorBars: boolean,
    work: (context: StatementContext) => Promise<ScriptResult>,
  ): Promise<ScriptResult> {
    const { user, take } = connectionOf(request);
    return take(async (turn) => work({ turn, user, catalog: await freshCatalog(), limits, errorBars }));
  }

  function show(request: FastifyRequest, statement: string): Promise<TextRecord[]> {
    return connectionOf(request).take(async (turn) => recordsOf(await turn.queryText(statement)));
  }

  async function showLog(request: FastifyRequest, { role, before }: LogFilter): Promise<LogPage> {
    const clauses = [role && `FOR ${quoteName(role)}`, before && `BEFORE ${before}`, `LIMIT ${LOG_PAGE_ROWS + 1}`];
    const rows = await show(request, `SHOW PRIVACY LOG ${clauses.join(' ')}`);
    const entries = rows.slice(0, LOG_PAGE_ROWS);
    return { entries, next: (rows.length > entries.length && entries.at(-1)?.id) || undefined };
  }

  const user = { onRequest: login.requireSession };
  const admin = { onRequest: [login.requireSession, requireAdmin] };

  app.post<{ Body: Credentials }>('/session', { schema: { body: CREDENTIALS } }, async (request, reply) => ({
    token: await login.startSession(request, reply, request.body),
    identity: await identityOf(request),
  }));

  app.get('/session', user, identityOf);

  app.delete('/session', user, async (request, reply) => {
    await login.endSession(request, reply);
    return {};
  });

  app.post<{ Body: { sql: string; errorBars: boolean } }>('/query', { ...user, schema: { body: QUERY } }, (request) =>
    run(request, request.body.errorBars, (context) => runScript(request.body.sql, context)),
  );

  app.get('/schema', user, (request) => connectionOf(request).take(readSchema));

  app.get('/budgets', user, (request) => show(request, 'SHOW PRIVACY BUDGET'));

  app.get<{ Querystring: LogFilter }>('/history', { ...user, schema: { querystring: LOG_FILTER } }, (request) =>
    showLog(request, { role: connectionOf(request).user, before: request.query.before }),
  );

  app.get<{ Querystring: LogFilter }>('/log', { ...admin, schema: { querystring: LOG_FILTER } }, (request) =>
    showLog(request, request.query),
  );

  app.post<{ Body: { sql: string; variant: Variant } }>(
    '/compare',
    { ...admin, schema: { body: COMPARISON } },
    (request) => run(request, true, (context) => runVariant(request.body.sql, request.body.variant, context)),
  );
};
