import type { FastifyPluginAsync, FastifyRequest } from 'fastify';
import type { Catalog } from '../../catalog/model.js';
import type { RunningProxy } from '../../proxy/server.js';
import { quoteLiteral, quoteName } from '../../sql/quote.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { connectionLost } from '../errors.js';
import type { HttpLimits } from '../limits.js';
import { connectionOf, type Credentials, type Login } from '../login.js';
import type { Identity, LogFilter, LogPage, PriceSettings, ScriptResult, TextRecord, Variant } from '../model.js';
import { readSchema } from './schema.js';
import { runScript, runVariant } from './script.js';
import { PRICE_SETTINGS, readStanding } from './standing.js';
import type { StatementContext } from './statement.js';
import { recordsOf } from './table.js';

interface ConsoleOptions {
  readonly proxy: RunningProxy;
  readonly login: Login;
  readonly limits: HttpLimits;
}

const LOG_PAGE_ROWS = 50;

function object(properties: Record<string, object>, required = Object.keys(properties)): object {
  return { type: 'object', properties, required };
}

const CREDENTIALS = object({ user: { type: 'string', maxLength: 63 }, password: { type: 'string', maxLength: 4096 } });
const RUN_ID = { type: 'string', maxLength: 64 };
const QUERY = object({ sql: { type: 'string' }, id: RUN_ID }, ['sql']);
const SETTINGS = object(
  Object.fromEntries(PRICE_SETTINGS.map((name) => [name, { type: 'string', maxLength: 64 }])),
  [],
);
const TIME = { type: 'string', format: 'date-time' };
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
  {
    role: { type: 'string', minLength: 1, maxLength: 63 },
    outcome: { type: 'string', pattern: '^[a-z]{1,20}$' },
    since: TIME,
    until: TIME,
    containing: { type: 'string', minLength: 1, maxLength: 1000 },
    before: { type: 'string', pattern: '^[0-9]{1,15}$' },
  },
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
    work: (context: StatementContext) => Promise<ScriptResult>,
    stop?: AbortSignal,
  ): Promise<ScriptResult> {
    const { user, take } = connectionOf(request);
    return take(async (turn) => work({ turn, user, catalog: await freshCatalog(), limits }), stop);
  }

  function show(request: FastifyRequest, statement: string): Promise<TextRecord[]> {
    return connectionOf(request).take(async (turn) => recordsOf(await turn.queryText(statement)));
  }

  async function showLog(request: FastifyRequest, filter: LogFilter): Promise<LogPage> {
    const { role, outcome, since, until, containing, before } = filter;
    const clauses = [
      role && `FOR ${quoteName(role)}`,
      outcome && `OUTCOME ${outcome}`,
      since && `SINCE ${quoteLiteral(since)}`,
      until && `UNTIL ${quoteLiteral(until)}`,
      containing && `CONTAINING ${quoteLiteral(containing)}`,
      before && `BEFORE ${before}`,
    ];
    const rows = await show(request, `SHOW PRIVACY LOG ${clauses.join(' ')} LIMIT ${LOG_PAGE_ROWS + 1}`);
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

  // Cancelling is a request of its own, so that the run can still answer with the results that were paid for.
  const running = new Map<string, AbortController>();
  const runKey = (request: FastifyRequest, id?: string): string => JSON.stringify([connectionOf(request).user, id]);

  app.post<{ Body: { sql: string; id?: string } }>('/query', { ...user, schema: { body: QUERY } }, (request) => {
    const key = runKey(request, request.body.id);
    const stop = new AbortController();
    running.set(key, stop);
    return run(request, (context) => runScript(request.body.sql, context), stop.signal).finally(() =>
      running.delete(key),
    );
  });

  app.post<{ Body: { id: string } }>('/cancel', { ...user, schema: { body: object({ id: RUN_ID }) } }, (request) => {
    running.get(runKey(request, request.body.id))?.abort();
    return {};
  });

  app.post<{ Body: PriceSettings }>('/standing', { ...user, schema: { body: SETTINGS } }, (request) =>
    connectionOf(request).take((turn) => readStanding(turn, request.body)),
  );

  app.get('/schema', user, (request) => {
    const connection = connectionOf(request);
    return connection.take(async (turn) => readSchema(turn, connection.user, await freshCatalog()));
  });

  app.get('/views', user, (request) => show(request, 'SHOW PRIVATE VIEWS'));

  app.get('/spenders', user, (request) => show(request, 'SHOW PRIVACY SPENDERS'));

  app.get('/roles', admin, async () => [...(await freshCatalog()).roles.keys()].sort());

  app.get<{ Querystring: LogFilter }>('/history', { ...user, schema: { querystring: LOG_FILTER } }, (request) =>
    showLog(request, { ...request.query, role: connectionOf(request).user }),
  );

  app.get<{ Querystring: LogFilter }>('/log', { ...admin, schema: { querystring: LOG_FILTER } }, (request) =>
    showLog(request, request.query),
  );

  app.post<{ Body: { sql: string; variant: Variant } }>(
    '/compare',
    { ...admin, schema: { body: COMPARISON } },
    (request) => run(request, (context) => runVariant(request.body.sql, request.body.variant, context)),
  );
};
