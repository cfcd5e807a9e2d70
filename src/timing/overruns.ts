/**
 * The bounds are a model, and work that it misses shows in the time of a reply. This keeps an overrun from being used
 * again, and raises the alarm on one that neither a busy server nor a cold cache explains.
 */
import { LRUCache } from 'lru-cache';
import { allRows, type SqlRunner } from '../sql/values.js';
import { MeasureFault } from '../wire/measure-fault.js';

/** The passes of one stage. */
export interface Timed {
  readonly deadlineMs: number;
  readonly spentMs: number;
  /** Of `spentMs`, how long the proxy itself was busy. */
  readonly busyMs: number;
  /** Of its tables; undefined if another server holds some. */
  readonly bytes: number | undefined;
}

/** What a role's recent overruns have brought on it. */
export interface Standing {
  /** Its deadlines are this many times further off. */
  readonly slack: number;
  /** Even its broad queries are held. */
  readonly isAlwaysHeld: boolean;
}

const GOOD: Standing = { slack: 1, isAlwaysHeld: false };
const STANDING_LIFETIME_MS = 600_000;
const STRIKE_LIFETIME_MS = 86_400_000;
const MOST_STRIKES = 3;
/** Any server stalls for this long now and then. */
const HICCUP_MS = 100;
/** A strike needs this much beyond twice the deadline and a read of every table from a slow disk. */
const LEAST_EXCESS_MS = 1000;
const SLOW_BYTES_PER_MS = 20_000;
/** This many times that is enough by itself. */
const GROSS = 5;

/** Takes about `YARDSTICK_MS` on an idle server. */
const YARDSTICK = 'SELECT count(*) FROM (SELECT generate_series(1, 1000000)) numbers';
const YARDSTICK_MS = 30;

export class Overruns {
  private readonly standings = new LRUCache<string, Standing>({ max: 10_000, ttl: STANDING_LIFETIME_MS });
  private readonly strikes = new LRUCache<string, number>({ max: 10_000, ttl: STRIKE_LIFETIME_MS });

  constructor(private readonly onOverrun: (role: string) => void = () => undefined) {}

  standingOf(role: string): Standing {
    return this.standings.get(role) ?? GOOD;
  }

  /** Throws a MeasureFault for a gross overrun, or for the third in a day. `runner` may have been aborted. */
  async judge(role: string, { deadlineMs, spentMs, busyMs, bytes }: Timed, runner: SqlRunner): Promise<void> {
    const before = this.standingOf(role);
    if (spentMs <= deadlineMs * (before.isAlwaysHeld ? before.slack : 1)) return;
    const slowness = await slownessOf(runner);
    const serverMs = spentMs - busyMs;
    const isExplained = bytes === undefined || serverMs <= (deadlineMs + HICCUP_MS) * (slowness ?? 1);
    if (isExplained && spentMs <= deadlineMs * before.slack) return;
    this.onOverrun(role);
    const slack =
      2 * (isExplained ? before.slack : Math.max(before.slack, doubledPast(spentMs, deadlineMs) / deadlineMs));
    this.standings.set(role, { slack, isAlwaysHeld: before.isAlwaysHeld || !isExplained });
    if (isExplained || slowness === undefined) return;

    const excusedMs = (2 * deadlineMs + LEAST_EXCESS_MS) * slowness + bytes / SLOW_BYTES_PER_MS;
    if (serverMs <= excusedMs) return;
    const strikes = (this.strikes.get(role) ?? 0) + 1;
    this.strikes.set(role, strikes, { noUpdateTTL: true });
    if (strikes < MOST_STRIKES && serverMs <= GROSS * excusedMs) return;
    this.strikes.delete(role);
    throw new MeasureFault();
  }
}

/** The first doubling of a deadline that the work has met, so that an overrun shows only its order of magnitude. */
export function doubledPast(spentMs: number, deadlineMs: number): number {
  return spentMs <= deadlineMs ? deadlineMs : deadlineMs * 2 ** Math.ceil(Math.log2(spentMs / deadlineMs));
}

/** How many times slower than an idle one the server is just now, if it can be asked. */
async function slownessOf(runner: SqlRunner): Promise<number | undefined> {
  const start = performance.now();
  return allRows(runner, { sql: YARDSTICK, parameters: [] }).then(
    () => Math.max(1, (performance.now() - start) / YARDSTICK_MS),
    () => undefined,
  );
}
