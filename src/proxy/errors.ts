import type { Logger } from 'pino';
import { Refusal, SqlState } from '../sql/refusal.js';
import { UpstreamError } from '../wire/backend.js';
import { notAnswering } from '../wire/pg-config.js';
import { ConnectionState } from '../wire/protocol.js';
import type { Counters } from './counters.js';

/** Errors of node-postgres and the network that mean the server is away. */
const SERVER_AWAY = /^(08...|57P0[1-3]|ECONN\w+|EPIPE|ETIMEDOUT|E\w+UNREACH|ENOTFOUND|EAI_AGAIN)$/;

type Trouble = readonly [code: RegExp, message: string, hint: string];

/** Errors on the proxy's own connections that come from the state of the server. */
const TROUBLES: readonly Trouble[] = [
  [
    /^25006$/,
    'the database is read-only, so pacsql cannot record what a query spends',
    'The DBA can look at default_transaction_read_only, and at whether the disk is full.',
  ],
  [
    /^(3F000|42P01|42883|42704|42501)$/,
    "part of the schema pacsql is missing, or closed to the proxy's login",
    'If a restore is running, try again when it has ended. Otherwise the DBA can run pacsql init.',
  ],
  [/^53300$/, 'the database server has no connection left for the proxy', 'Try again shortly.'],
  [/^53/, 'the database server ran out of resources', 'Try again later.'],
  [/^28/, "PostgreSQL rejects the proxy's service login", 'The DBA can start the proxy with the current service URL.'],
];

/** What the client may be told of `error`. An unexpected one could quote anything, so its text is withheld. */
export function toRefusal(error: unknown, { logger, counters }: { logger: Logger; counters: Counters }): Refusal {
  if (error instanceof Refusal) return error;
  const { name, code, message, stack } = (error ?? {}) as NodeJS.ErrnoException;
  if (SERVER_AWAY.test(code ?? '') || /^Connection terminated|^timeout exceeded when trying/.test(message)) {
    logger.warn({ code }, 'the database server is not answering');
    return notAnswering();
  }
  const trouble = TROUBLES.find(([pattern]) => pattern.test(code ?? ''));
  if (trouble) {
    const [, text, hint] = trouble;
    logger.warn({ code }, text);
    return new Refusal(text, { sqlstate: SqlState.objectNotInPrerequisiteState, hint });
  }
  counters.internalErrors++;
  const frames = stack?.slice(stack.indexOf(message) + String(message).length).trim();
  logger.error({ name, code, frames }, 'internal error');
  logger.trace({ text: message }, 'text of the internal error, which may quote data');
  return new Refusal('internal error in pacsql', {
    sqlstate: SqlState.internalError,
    hint: "The proxy's log says where it happened. Please report it.",
  });
}

/** The same error, for a text that starts `offset` bytes into the client's, or that the client did not send. */
export function relocated(error: unknown, offset: number | undefined): unknown {
  if (!(error instanceof Refusal) || error.fields.location === undefined) return error;
  const location = offset === undefined ? undefined : error.fields.location + offset;
  return new Refusal(error.message, { ...error.fields, location });
}

export async function within<T>(offset: number | undefined, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw relocated(error, offset);
  }
}

export function notSupported(message: string, hint: string): Refusal {
  return new Refusal(message, { sqlstate: SqlState.featureNotSupported, hint });
}

export function canceled(reason: 'user request' | 'statement timeout'): Refusal {
  return new Refusal(`canceling statement due to ${reason}`, { sqlstate: SqlState.queryCanceled });
}

/** Postgres's own error, routine included, since drivers answer it by preparing the statement again. */
export function resultTypeChanged(): Refusal {
  return new UpstreamError({
    C: SqlState.featureNotSupported,
    M: 'cached plan must not change result type',
    R: 'RevalidateCachedQuery',
  });
}

export function shuttingDown(): Refusal {
  return new Refusal('terminating connection because pacsql is shutting down', { sqlstate: ConnectionState.shutdown });
}
