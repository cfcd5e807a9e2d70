import { createHmac, randomBytes } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { Refusal } from '../sql/refusal.js';
import type { UserConnection } from './connection.js';
import { HttpSqlState } from './errors.js';
import type { HttpLimits } from './limits.js';

/** A connection that outlives its place in the store until the last request has let go of it. */
export class Session {
  private holders = 0;
  private retired = false;

  constructor(
    readonly connection: UserConnection,
    readonly expiresAt: number,
  ) {}

  hold(): void {
    this.holders += 1;
  }

  release(): void {
    this.holders -= 1;
    this.closeIfUnused();
  }

  retire(): void {
    this.retired = true;
    this.closeIfUnused();
  }

  private closeIfUnused(): void {
    if (this.retired && this.holders === 0) void this.connection.close();
  }
}

/** Logged-in connections, found by the secrets that a client presents. The secrets themselves are not kept. */
export class SessionStore {
  private readonly hashKey = randomBytes(32);
  private readonly sessions: LRUCache<string, Session>;

  constructor(
    private readonly limits: HttpLimits,
    private readonly lifetimeMs: number,
  ) {
    this.sessions = new LRUCache({
      max: limits.sessions,
      ttl: Math.min(limits.sessionIdleMs, lifetimeMs),
      ttlAutopurge: true,
      updateAgeOnGet: true,
      dispose: (session) => session.retire(),
    });
  }

  get size(): number {
    return this.sessions.size;
  }

  keyOf(...secrets: readonly string[]): string {
    return createHmac('sha256', this.hashKey).update(JSON.stringify(secrets)).digest('base64');
  }

  find(key: string): Session | undefined {
    const session = this.sessions.get(key);
    if (session && isLive(session)) return session;
    this.sessions.delete(key);
    return undefined;
  }

  /** Makes room at the cost of the same role's least used session, never of another role's. */
  add(key: string, connection: UserConnection): Session {
    const own: string[] = [];
    for (const [otherKey, other] of [...this.sessions.entries()]) {
      if (!isLive(other)) this.sessions.delete(otherKey);
      else if (other.connection.user === connection.user) own.push(otherKey);
    }
    for (const surplus of own.slice(this.limits.sessionsPerRole - 1)) this.sessions.delete(surplus);
    if (this.sessions.size >= this.limits.sessions) {
      void connection.close();
      throw new Refusal('too many users are logged in', {
        sqlstate: HttpSqlState.tooManyConnections,
        hint: 'Try again later.',
      });
    }
    const session = new Session(connection, Date.now() + this.lifetimeMs);
    this.sessions.set(key, session);
    return session;
  }

  async close(): Promise<void> {
    const closing = [...this.sessions.values()].map((session) => session.connection.close());
    this.sessions.clear();
    await Promise.all(closing);
  }
}

function isLive(session: Session): boolean {
  return session.connection.isOpen && Date.now() < session.expiresAt;
}
