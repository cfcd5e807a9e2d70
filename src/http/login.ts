import { randomBytes } from 'node:crypto';
import basicAuth from '@fastify/basic-auth';
import cookie from '@fastify/cookie';
import rateLimit from '@fastify/rate-limit';
import type { FastifyInstance, FastifyReply, FastifyRequest, onRequestHookHandler } from 'fastify';
import type { RunningProxy } from '../proxy/server.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { UserConnection, type Turn } from './connection.js';
import { HttpSqlState, isSqlError } from './errors.js';
import { peerAddress } from './guards.js';
import type { HttpLimits } from './limits.js';
import { SessionStore, type Session } from './sessions.js';

const TOKEN_HEADER = 'x-pacsql-token';

export interface Credentials {
  readonly user: string;
  readonly password: string;
}

/** The logged-in user's connection, as one request sees it. Its statements are cancelled if the client goes away. */
export interface RequestConnection extends Pick<Turn, 'query'> {
  readonly user: string;
  /** `stop` cancels the statements too, and leaves the request to be answered. */
  take<Result>(work: (turn: Turn) => Promise<Result>, stop?: AbortSignal): Promise<Result>;
  close(): Promise<void>;
}

export interface Login {
  /** Sets the session's cookie, and returns the token that must come with it. */
  startSession(request: FastifyRequest, reply: FastifyReply, credentials: Credentials): Promise<string>;
  endSession(request: FastifyRequest, reply: FastifyReply): Promise<void>;
  readonly requireSession: onRequestHookHandler;
  /** Takes HTTP Basic as well. */
  readonly requireLogin: onRequestHookHandler;
  sessionCount(): number;
}

const connections = new WeakMap<FastifyRequest, RequestConnection>();

export function connectionOf(request: FastifyRequest): RequestConnection {
  const connection = connections.get(request);
  if (!connection) throw new Error('the route is not behind a login');
  return connection;
}

function attach(request: FastifyRequest, reply: FastifyReply, session: Session): void {
  if (request.socket.destroyed) throw new Refusal('the client has gone', { sqlstate: SqlState.queryCanceled });
  const { connection } = session;
  const gone = new AbortController();
  session.hold();
  reply.raw.once('close', () => {
    gone.abort();
    session.release();
  });
  connections.set(request, {
    user: connection.user,
    take: (work, stop) => connection.take(stop ? AbortSignal.any([gone.signal, stop]) : gone.signal, work),
    query: (text, values) => connection.take(gone.signal, (turn) => turn.query(text, values)),
    close: () => connection.close(),
  });
}

/** Browsers send a cookie to every port of a host, so two servers on one host need two names. */
function cookieName(request: FastifyRequest): string {
  return `pacsql_${request.socket.localPort}`;
}

export async function addLogin(app: FastifyInstance, proxy: RunningProxy, limits: HttpLimits): Promise<Login> {
  await app.register(cookie);
  await app.register(rateLimit, { global: false });
  const attempts = app.createRateLimit({ max: limits.failedLogins, timeWindow: 60_000 });
  const browsers = new SessionStore(limits, limits.sessionLifetimeMs);
  const apiClients = new SessionStore(limits, limits.apiLoginMs);
  const apiLoginsUnderWay = new Map<string, Promise<Session>>();
  app.addHook('onClose', () => Promise.all([browsers.close(), apiClients.close()]));

  async function checkAttempts(request: FastifyRequest, reply: FastifyReply, increment: boolean): Promise<void> {
    const limit = await attempts(request, { increment });
    if (limit.isAllowed || !limit.isExceeded) return;
    reply.header('retry-after', limit.ttlInSeconds);
    throw new Refusal('too many failed logins', {
      sqlstate: SqlState.configurationLimitExceeded,
      hint: `Try again in ${limit.ttlInSeconds} seconds.`,
    });
  }

  async function connect(request: FastifyRequest, reply: FastifyReply, given: Credentials): Promise<UserConnection> {
    const { user, password } = given;
    await checkAttempts(request, reply, true);
    // A zero byte would end the name early and turn the rest into startup parameters.
    if (user === '' || (user + password).includes('\0')) {
      throw new Refusal('invalid user name or password', { sqlstate: HttpSqlState.invalidAuthorization });
    }
    const login = await proxy
      .login({ user, password, peerAddress: peerAddress(request), application_name: 'pacsql http' })
      .catch((error: unknown) => {
        // The driver gives up by itself when it is asked for a password and has none.
        if (isSqlError(error) || password !== '') throw error;
        throw new Refusal('a password is required', { sqlstate: HttpSqlState.invalidAuthorization });
      });
    await attempts(request, { refund: true });
    return new UserConnection(user, login, limits);
  }

  function apiSession(request: FastifyRequest, reply: FastifyReply, given: Credentials): Session | Promise<Session> {
    const key = apiClients.keyOf(peerAddress(request), given.user, given.password);
    const known = apiClients.find(key) ?? apiLoginsUnderWay.get(key);
    if (known) return known;
    const underWay = connect(request, reply, given)
      .then((connection) => apiClients.add(key, connection))
      .finally(() => apiLoginsUnderWay.delete(key));
    apiLoginsUnderWay.set(key, underWay);
    return underWay;
  }

  await app.register(basicAuth, {
    authenticate: { realm: 'pacsql' },
    async validate(user, password, request, reply) {
      // Checked before the store is, or guesses at a password that is in use would be unlimited.
      await checkAttempts(request, reply, false);
      attach(request, reply, await apiSession(request, reply, { user, password }));
    },
  });

  const requireSession: onRequestHookHandler = (request, reply, done) => {
    const secrets = [request.cookies[cookieName(request)] ?? '', String(request.headers[TOKEN_HEADER])];
    const session = browsers.find(browsers.keyOf(...secrets));
    if (!session) throw new Refusal('you are not logged in', { sqlstate: HttpSqlState.invalidAuthorization });
    attach(request, reply, session);
    done();
  };

  return {
    // A session takes two secrets. Scripts cannot read the cookie; other ports of this host never see the token.
    async startSession(request, reply, credentials) {
      const id = randomBytes(32).toString('base64url');
      const token = randomBytes(32).toString('base64url');
      attach(request, reply, browsers.add(browsers.keyOf(id, token), await connect(request, reply, credentials)));
      const secure = request.protocol === 'https' || request.headers.origin?.startsWith('https:');
      reply.setCookie(cookieName(request), id, { path: '/', httpOnly: true, sameSite: 'strict', secure });
      return token;
    },
    async endSession(request, reply) {
      reply.clearCookie(cookieName(request), { path: '/' });
      await connectionOf(request).close();
    },
    requireSession,
    requireLogin(request, reply, done) {
      (TOKEN_HEADER in request.headers ? requireSession : app.basicAuth).call(this, request, reply, done);
    },
    sessionCount: () => browsers.size + apiClients.size,
  };
}
