import type pg from 'pg';
import { suspended } from './refusals.js';
import { call } from './routines.js';

export interface Suspension {
  readonly role: string;
  /** The log entry of the query that failed. */
  readonly entry: string;
  /** Every budget that paid for it. */
  readonly payers: readonly number[];
}

export type SuspensionListener = (suspension: Suspension) => void;

/** Suspends roles, and stops what this proxy is running on their budgets. Other proxies learn of it at settlement. */
export class Suspensions {
  private readonly running = new Map<AbortController, readonly number[]>();
  private readonly unrecorded = new Set<Suspension>();

  constructor(
    private readonly pool: pg.Pool,
    private readonly onSuspension: SuspensionListener,
  ) {}

  /** Runs `work` with a signal that also aborts if one of `payers` is suspended. */
  async watch<T>(
    payers: readonly number[],
    signal: AbortSignal | undefined,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const controller = new AbortController();
    const abort = (): void => controller.abort(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    this.running.set(controller, payers);
    try {
      const result = await work(controller.signal);
      controller.signal.throwIfAborted();
      return result;
    } finally {
      this.running.delete(controller);
      signal?.removeEventListener('abort', abort);
    }
  }

  async suspend(suspension: Suspension): Promise<void> {
    this.unrecorded.add(suspension);
    this.onSuspension(suspension);
    for (const [controller, payers] of this.running) {
      if (payers.some((payer) => suspension.payers.includes(payer))) controller.abort(suspended(suspension.role));
    }
    await this.record();
  }

  /** The failure may have taken the database down with it, so this also runs before every query. */
  async record(): Promise<void> {
    for (const suspension of this.unrecorded) {
      await call(this.pool, 'suspend', suspension);
      this.unrecorded.delete(suspension);
    }
  }
}
