import { isIPv6, type AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import staticFiles from '@fastify/static';
import swagger from '@fastify/swagger';
import fastify, { LogController, type FastifyBaseLogger, type FastifyInstance } from 'fastify';
import type { RunningProxy } from '../proxy/server.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { consoleRoutes } from './console/routes.js';
import { answerErrors } from './errors.js';
import { guardRequests, isLocalName } from './guards.js';
import { DEFAULT_HTTP_LIMITS, type HttpLimits } from './limits.js';
import { addLogin, type Login } from './login.js';
import { addOperationRoutes } from './operation.js';
import { releaseRoutes } from './releases.js';

/** The same folder from `src/http` as from `dist/http`. */
const CONSOLE_FILES = fileURLToPath(new URL('../../dist/console', import.meta.url));

export interface HttpOptions {
  readonly proxy: RunningProxy;
  /** Loopback by default. */
  readonly host?: string;
  /** 0 takes any free port. */
  readonly port: number;
  /** PEM contents. With them the server speaks HTTPS. */
  readonly tls?: { readonly cert: string | Buffer; readonly key: string | Buffer };
  /** Lets passwords cross a network in the clear. */
  readonly allowPlaintext?: boolean;
  /** Names that clients reach the server by, besides `localhost` and its addresses. */
  readonly allowedHosts?: readonly string[];
  readonly logger?: FastifyBaseLogger;
  readonly limits?: Partial<HttpLimits>;
}

export interface HttpServer {
  readonly port: number;
  readonly url: string;
  close(): Promise<void>;
}

/** Serves the web console, the release API and the health checks of a running proxy. */
export async function startHttp(options: HttpOptions): Promise<HttpServer> {
  const { proxy, host = '127.0.0.1', tls, allowedHosts = [] } = options;
  const limits = { ...DEFAULT_HTTP_LIMITS, ...options.limits };
  if (!tls && !options.allowPlaintext && !isLocalName(host)) {
    throw new Refusal(`refusing to serve HTTP on ${host} without TLS`, {
      sqlstate: SqlState.invalidParameterValue,
      detail: 'Passwords would cross the network in the clear.',
      hint: 'Give --tls-cert and --tls-key, or --allow-plaintext if the network is trusted.',
    });
  }

  const app: FastifyInstance = fastify({
    https: tls ?? null,
    loggerInstance: options.logger,
    logController: new LogController({ disableRequestLogging: true }),
    bodyLimit: limits.bodyBytes,
    // Room for a quoted, schema-qualified name, percent-encoded.
    routerOptions: { maxParamLength: 1000 },
    requestTimeout: 30_000,
    forceCloseConnections: true,
  });
  answerErrors(app);
  await guardRequests(app, { host, allowedHosts });
  const login = await addLogin(app, proxy, limits);
  await addApi(app, login);
  addOperationRoutes(app, proxy, login);
  await app.register(consoleRoutes, { prefix: '/console', proxy, login, limits });
  await app.register(staticFiles, { root: CONSOLE_FILES });

  await app.listen({ host, port: options.port });
  const { port } = app.server.address() as AddressInfo;
  return {
    port,
    url: `${tls ? 'https' : 'http'}://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    close: () => app.close(),
  };
}

async function addApi(app: FastifyInstance, login: Login): Promise<void> {
  await app.register(swagger, {
    openapi: {
      info: { title: 'pacsql', version: '1', description: 'Requests run as SQL on your own PostgreSQL login.' },
      components: { securitySchemes: { basic: { type: 'http', scheme: 'basic' } } },
      security: [{ basic: [] }],
    },
    transform: ({ schema, url }) => ({ url, schema: url.startsWith('/console/') ? { hide: true } : schema }),
    refResolver: { buildLocalReference: ({ $id }, _base, _fragment, index) => String($id ?? index) },
  });
  app.get('/api/openapi.json', { schema: { hide: true } }, () => app.swagger());
  await app.register(async (api) => {
    api.addHook('onRequest', login.requireLogin);
    await api.register(releaseRoutes, { prefix: '/api' });
  });
}
