import type { Oid } from '../sql/values.js';
import { decodeColumnTypes, decodeParameterTypes } from '../wire/backend.js';
import { RESERVED } from '../wire/exchange.js';
import { decodeSql, encodeParse, encodeSubject, type Subject } from '../wire/frontend.js';
import { Backend, Frontend } from '../wire/protocol.js';
import type { Channel } from './channel.js';
import { resultTypeChanged } from './errors.js';
import { isCurrent, substituteOf, toPrepared, type Prepared, type Route } from './route.js';

export interface Description {
  readonly parameterTypes: readonly Oid[];
  readonly columnTypes: readonly Oid[];
}

/** Rejects with Postgres's error if there is no such statement or portal. */
export async function describe({ exchange }: Channel, subject: Subject): Promise<Description> {
  const messages = await exchange.ask(encodeSubject(Frontend.describe, subject));
  const parameters = messages.find(([type]) => type === Backend.parameterDescription);
  const columns = messages.find(([type]) => type === Backend.rowDescription);
  return {
    parameterTypes: parameters ? decodeParameterTypes(parameters) : [],
    columnTypes: columns ? decodeColumnTypes(columns) : [],
  };
}

/** A client decodes rows by the description it was once given, so a statement's new route must keep to that. */
export async function checkColumns(channel: Channel, was: Prepared, route: Route, old: Description): Promise<void> {
  const reserved = { type: 'S', name: RESERVED } as const;
  channel.exchange.close(reserved);
  channel.exchange.post(encodeParse(RESERVED, substituteOf(route) ?? decodeSql(was.sql), was.parameterTypes));
  const { columnTypes } = await describe(channel, reserved);
  if (columnTypes.join() !== old.columnTypes.join()) throw resultTypeChanged();
}

/** Routes a prepared statement again and, if the route has changed, has Postgres prepare what the new one needs. */
export async function restate(
  channel: Channel,
  name: string,
  was: Prepared,
  reroute: (text: string, parameterTypes: readonly Oid[]) => Promise<Route>,
): Promise<{ route: Route; statement: Prepared }> {
  const text = decodeSql(was.sql);
  const latest = await reroute(text, was.parameterTypes);
  if (isCurrent(was, latest)) return { route: latest, statement: was };

  // Postgres has inferred the types that the client left open, and the client may have asked for them.
  const subject = { type: 'S', name } as const;
  const description = await describe(channel, subject);
  const { parameterTypes } = description;
  const route = await reroute(text, parameterTypes);
  const statement = toPrepared(was.sql, parameterTypes, route);
  await checkColumns(channel, statement, route, description);
  const confirm = channel.statements.change(name, statement);
  channel.exchange.close(subject);
  try {
    await channel.exchange.ask(encodeParse(name, statement.substitute ?? text, parameterTypes));
    confirm(true);
  } catch (error) {
    confirm(false);
    throw error;
  }
  return { route, statement };
}
