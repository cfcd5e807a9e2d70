import { DEFAULT_POOL } from '../wire/service-pool.js';

export interface Limits {
  /** Clients at once. Unless it is given, it is lowered to leave others half of the server's connections. */
  readonly connections: number;
  /** Private queries measured at once. Others wait their turn. */
  readonly servicePool: number;
  /** Postgres's `work_mem` for each of them. */
  readonly workMemMb: number;
  /** How long an analyst's may take once it has its turn, padding included. */
  readonly queryMs: number;
  /** Postgres's `temp_file_limit` for an analyst's, where the service login may set that. */
  readonly tempFileMb: number;
  /** From connecting to being logged in. */
  readonly loginMs: number;
  /** How long `close` lets statements and transactions run on. */
  readonly shutdownMs: number;
  /** One message from a client. */
  readonly messageBytes: number;
  /** What the proxy holds for one client's prepared statements, and again for its portals. */
  readonly retainedBytes: number;
}

const MIB = 1024 * 1024;

export const DEFAULT_LIMITS: Limits = {
  connections: 500,
  servicePool: DEFAULT_POOL.size,
  workMemMb: DEFAULT_POOL.workMemMb,
  queryMs: DEFAULT_POOL.queryMs,
  tempFileMb: DEFAULT_POOL.tempFileMb,
  loginMs: 30_000,
  shutdownMs: 10_000,
  messageBytes: 32 * MIB,
  retainedBytes: 64 * MIB,
};

export function resolveLimits(chosen: Partial<Limits> = {}): Limits {
  const entries = Object.entries(DEFAULT_LIMITS).map(([name, fallback]: [string, number]) => {
    const value = chosen[name as keyof Limits] ?? fallback;
    const least = name === 'shutdownMs' ? 0 : 1;
    if (Number.isInteger(value) && value >= least && value < 2 ** 31) return [name, value];
    throw new RangeError(`the limit "${name}" must be a whole number from ${least} to ${2 ** 31 - 1}, got ${value}`);
  });
  return Object.fromEntries(entries) as Limits;
}
