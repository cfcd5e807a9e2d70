import { duplexPair } from 'node:stream';
import pg from 'pg';
import { uint32 } from '../wire/fields.js';
import type { Clients } from './clients.js';

export interface LocalLogin extends Pick<pg.ClientConfig, 'types' | 'application_name' | 'statement_timeout'> {
  readonly user: string;
  readonly password: string;
  /** The IP address of the person on whose behalf this process connects. */
  readonly peerAddress: string;
}

export interface LocalConnection {
  readonly client: pg.Client;
  /** Stops the statement that is running, if any. */
  cancel(): Promise<void>;
}

/** Connects node-postgres to the proxy without a socket, under the same rules as a client at `peerAddress`. */
export async function logInLocally(clients: Clients, database: string, login: LocalLogin): Promise<LocalConnection> {
  const { peerAddress, user, password, ...config } = login;
  const [near, far] = duplexPair();
  near.on('close', () => far.destroy());
  far.on('close', () => near.destroy());
  near.on('end', () => near.destroy());
  const stream = Object.assign(near, {
    setNoDelay: () => undefined,
    connect: () => process.nextTick(() => near.emit('connect')),
  });
  const client = new pg.Client({ ...config, stream: () => stream, ssl: false, database, password: () => password });
  // Left to itself, node-postgres fills whatever is empty from this process's environment.
  const startup = { user, database, application_name: config.application_name ?? '' };
  Object.assign(client, { user, binary: false, getStartupConf: () => withTimeout(startup, config.statement_timeout) });
  client.on('error', () => undefined);
  void clients.accept(far, { address: peerAddress, confidential: true });
  try {
    await client.connect();
  } catch (error) {
    near.destroy();
    throw error;
  }
  const { processID, secretKey } = client as unknown as { processID: number; secretKey: number };
  return { client, cancel: () => clients.cancel({ processId: processID, secret: uint32(secretKey >>> 0) }) };
}

function withTimeout(startup: Record<string, string>, timeout: number | false | undefined): Record<string, string> {
  return timeout ? { ...startup, statement_timeout: String(timeout) } : startup;
}
