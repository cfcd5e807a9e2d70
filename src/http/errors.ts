import type { FastifyError, FastifyInstance } from 'fastify';
import pg from 'pg';
import { Refusal, SqlState, type RefusalFields } from '../sql/refusal.js';
import type { ErrorBody } from './model.js';

export const HttpSqlState = {
  connectionFailure: '08006',
  protocolViolation: '08P01',
  invalidAuthorization: '28000',
  tooManyConnections: '53300',
} as const;

/** By SQLSTATE, or else by its two-character class. */
const STATUS: Readonly<Record<string, number>> = {
  [SqlState.insufficientPrivilege]: 403,
  [SqlState.undefinedTable]: 404,
  [SqlState.undefinedObject]: 404,
  [SqlState.configurationLimitExceeded]: 429,
  [SqlState.queryCanceled]: 400,
  [HttpSqlState.protocolViolation]: 400,
  '08': 503,
  '28': 401,
  '53': 503,
  '57': 503,
  XX: 500,
};

const ERROR_SCHEMA = {
  $id: 'Error',
  type: 'object',
  required: ['error'],
  properties: {
    error: {
      type: 'object',
      required: ['message', 'sqlstate'],
      properties: {
        message: { type: 'string' },
        sqlstate: { type: 'string' },
        detail: { type: 'string' },
        hint: { type: 'string' },
        position: { type: 'integer' },
      },
    },
  },
};

export function connectionLost(): Refusal {
  return new Refusal('the connection to the database was lost', {
    sqlstate: HttpSqlState.connectionFailure,
    hint: 'Try again once the database is back.',
  });
}

export function isSqlError(error: unknown): error is Refusal | pg.DatabaseError {
  return error instanceof Refusal || error instanceof pg.DatabaseError;
}

/** What a client may be told. Anything but a refusal or a Postgres error is a fault of ours, and stays in the log. */
export function errorOf(error: unknown): ErrorBody {
  if (error instanceof Refusal) {
    const { sqlstate, detail, hint }: RefusalFields = error.fields;
    return { message: error.message, sqlstate, detail, hint };
  }
  if (error instanceof pg.DatabaseError) {
    const { message, code: sqlstate = SqlState.internalError, detail, hint, position } = error;
    return { message, sqlstate, detail, hint, position: position === undefined ? undefined : Number(position) };
  }
  return { message: 'internal error', sqlstate: SqlState.internalError, hint: "See the server's log." };
}

/** Gives every failure, Fastify's own included, the shape of a Postgres error. */
export function answerErrors(app: FastifyInstance): void {
  app.addSchema(ERROR_SCHEMA);

  app.setNotFoundHandler(() => {
    throw new Refusal('no such page', { sqlstate: SqlState.undefinedObject, hint: 'See /api/openapi.json.' });
  });

  app.setErrorHandler((error: FastifyError, request, reply) => {
    if (isSqlError(error)) {
      const body = errorOf(error);
      return reply.code(STATUS[body.sqlstate] ?? STATUS[body.sqlstate.slice(0, 2)] ?? 400).send({ error: body });
    }
    const status = error.statusCode ?? 500;
    if (status >= 500) {
      request.log.error({ err: error, route: request.routeOptions.url }, 'HTTP request failed');
      return reply.code(500).send({ error: errorOf(error) });
    }
    const sqlstate = status === 401 ? HttpSqlState.invalidAuthorization : HttpSqlState.protocolViolation;
    return reply.code(status).send({ error: { message: error.message, sqlstate } });
  });
}
