import { statementEntry } from '../ledger/entries.js';
import { logChange, reasonOf } from '../ledger/log.js';
import { MAX_QUERY_BYTES } from '../sql/parse.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { allRows } from '../sql/values.js';
import { UpstreamError } from '../wire/backend.js';
import { decodeSql, type RawSql } from '../wire/frontend.js';
import { TransactionStatus } from '../wire/protocol.js';
import type { Channel } from './channel.js';
import type { Route } from './route.js';
import type { Services } from './services.js';

/** Text that is not SQL, a cancel, and trouble with the server: none of these is a decision about the statement. */
const NOT_A_DECISION = new RegExp(`^(${SqlState.syntaxError}|${SqlState.characterNotInRepertoire}|55P03|08...|57...)$`);

function needsEntry(error: unknown, { log }: Services): error is Refusal {
  if (!(error instanceof Refusal) || error instanceof UpstreamError) return false;
  return !NOT_A_DECISION.test(error.fields.sqlstate) && !log.has(error);
}

/** To be awaited before `channel.refuse`, with no reply owed. The statement is refused even if this fails. */
export async function logRefusal(channel: Channel, error: unknown, sql: RawSql | undefined): Promise<void> {
  const { services, user, logger } = channel;
  if (sql === undefined || sql.length > MAX_QUERY_BYTES || !needsEntry(error, services)) return;
  try {
    await services.log.write(statementEntry(user, await roleOf(channel), decodeSql(sql)), 'refused', reasonOf(error));
  } catch {
    logger.warn({ sqlstate: error.fields.sqlstate }, 'could not log a refusal');
  }
}

/** A transaction that has failed cannot be asked. */
async function roleOf({ link, exchange, user }: Channel): Promise<string> {
  if (link.halted || link.status === TransactionStatus.failed) return user;
  return String((await allRows(exchange, { sql: 'SELECT current_user', parameters: [] }))[0]?.[0]);
}

/** For a role that has proved who it is, and is then turned away. */
export async function logRefusedLogin(services: Services, user: string, error: unknown): Promise<void> {
  if (!needsEntry(error, services)) return;
  await services.log
    .write(statementEntry(user, user, '-- logging in'), 'refused', reasonOf(error))
    .catch(() => services.logger.warn({ sqlstate: error.fields.sqlstate }, 'could not log a refusal'));
}

/** Durably, before the statement is sent. If it cannot be logged it does not run. */
export async function logExactRead({ services }: Channel, route: Route): Promise<void> {
  if (route.kind === 'forward' && route.exact) await services.log.write(route.exact, 'exact');
}

/** In the client's own transaction, so the entry stands or falls with the change. */
export function logChangeOn({ exchange }: Channel, text: string): Promise<void> {
  return exchange.stream({ sql: logChange(text), parameters: [] }, () => undefined);
}
