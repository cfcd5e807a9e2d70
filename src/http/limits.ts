const MEGABYTE = 1024 * 1024;
const MINUTE = 60_000;

export interface HttpLimits {
  readonly bodyBytes: number;
  /** Failed logins from one address in a minute. */
  readonly failedLogins: number;
  /** Browser sessions, and as many again for API clients. Each holds one connection through the proxy. */
  readonly sessions: number;
  readonly sessionsPerRole: number;
  readonly sessionIdleMs: number;
  readonly sessionLifetimeMs: number;
  /** How long an API client's connection is reused before its password is checked again. */
  readonly apiLoginMs: number;
  /** Requests that may wait for one connection. */
  readonly waitingRequests: number;
  /** Statements in one script. */
  readonly statements: number;
  /** A statement that returns more than this is cancelled. */
  readonly resultRows: number;
  readonly resultBytes: number;
  /** The console is sent this much of each result. */
  readonly shownRows: number;
  readonly shownCharacters: number;
}

export const DEFAULT_HTTP_LIMITS: HttpLimits = {
  bodyBytes: MEGABYTE,
  failedLogins: 20,
  sessions: 50,
  sessionsPerRole: 5,
  sessionIdleMs: 30 * MINUTE,
  sessionLifetimeMs: 12 * 60 * MINUTE,
  apiLoginMs: MINUTE,
  waitingRequests: 64,
  statements: 50,
  resultRows: 100_000,
  resultBytes: 64 * MEGABYTE,
  shownRows: 5000,
  shownCharacters: 2_000_000,
};
