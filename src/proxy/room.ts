import type { CatalogConnections } from '../catalog/connections.js';
import { Lane } from '../catalog/lane.js';
import { Refusal } from '../sql/refusal.js';
import { ConnectionState } from '../wire/protocol.js';
import { SERVER_SLOTS } from './survey.js';

/** The share of the server's connections that a client of the proxy never takes from the last free ones. */
const KEPT_FREE = 0.1;

// Another role's backend_type is hidden. Workers and senders count too, which errs towards the application.
const SPARE = `
  SELECT floor(${SERVER_SLOTS} * ${1 - KEPT_FREE})::int - count(*)::int AS spare
  FROM pg_stat_activity WHERE datid IS NOT NULL AND usesysid IS NOT NULL`;

/** With its own connections a proxy takes half of the server's, or on a very small server a quarter for clients. */
export function shareOf(slots: number, ownConnections: number): number {
  return Math.max(1, Math.floor(slots / 4), Math.floor(slots / 2) - ownConnections);
}

/** Decides whether one more client may have an upstream connection. */
export class Room {
  /** Clients that have one, or are logging in: PostgreSQL spends a slot on those too. */
  private taken = 0;
  private entering = 0;
  private readonly spare?: Lane<void, number>;

  /** With `server`, it also stops where the application and other proxies have left little. */
  constructor(
    private readonly limit: number,
    server?: CatalogConnections,
  ) {
    this.spare =
      server &&
      new Lane(() =>
        server.use(async (client, promptly) => (await promptly(client.query<{ spare: number }>(SPARE))).rows[0]!.spare),
      );
  }

  /** Runs `logIn` if there is room, and keeps the place until `gone` aborts. */
  async enter<T>(gone: AbortSignal, logIn: () => Promise<T>): Promise<T> {
    const spare = (await this.spare?.join()) ?? Infinity;
    if (this.taken >= this.limit) {
      throw tooManyClients(`This proxy serves at most ${this.limit} connections.`, 'raise --max-connections');
    }
    if (spare <= this.entering) {
      throw tooManyClients(
        'The database server has few connections left, and pacsql leaves those to other programs.',
        'raise max_connections',
      );
    }
    const leave = (): void => void this.taken--;
    this.taken++;
    this.entering++;
    try {
      const login = await logIn();
      if (gone.aborted) leave();
      else gone.addEventListener('abort', leave, { once: true });
      return login;
    } catch (error) {
      leave();
      throw error;
    } finally {
      this.entering--;
    }
  }
}

function tooManyClients(detail: string, remedy: string): Refusal {
  return new Refusal('sorry, too many clients already', {
    sqlstate: ConnectionState.tooManyConnections,
    detail,
    hint: `Close a connection that you do not need, or ask the DBA to ${remedy}.`,
  });
}
