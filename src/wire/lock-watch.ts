import { setTimeout as sleep } from 'node:timers/promises';
import { abortable } from './abortable.js';
import { connect, disconnect, queryAlone, type ServiceConnection } from './service-connection.js';
import type { Target } from './target.js';

const INTERVAL_MS = 500;
const ANSWER_WITHIN_MS = 5000;

const BLOCKERS = `
  SELECT DISTINCT unnest(pg_blocking_pids(pid)) FROM pg_locks WHERE locktype = 'relation' AND NOT granted`;

/** Tells long-running backends when somebody waits for a table that they have locked. It connects only while there are some. */
export class LockWatch {
  private readonly watched = new Map<number, { readonly since: number; readonly onBlocking: () => void }>();
  private running?: Promise<void>;
  private readonly closing = new AbortController();

  constructor(private readonly target: Target) {}

  /** Gives the way to stop watching. */
  watch(pid: number, onBlocking: () => void): () => void {
    this.watched.set(pid, { since: performance.now(), onBlocking });
    this.running ??= this.poll();
    return () => this.watched.delete(pid);
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.running;
  }

  private async poll(): Promise<void> {
    const { signal } = this.closing;
    let connection: ServiceConnection | undefined;
    const drop = (): void => {
      if (connection) disconnect(connection);
      connection = undefined;
    };
    do {
      try {
        await sleep(INTERVAL_MS, undefined, { signal });
        if (![...this.watched.values()].some(({ since }) => performance.now() - since >= INTERVAL_MS / 2)) continue;
        connection ??= await connect(this.target, 4);
        const rows = await abortable(queryAlone(connection.link, BLOCKERS), AbortSignal.timeout(ANSWER_WITHIN_MS));
        for (const [pid] of rows) this.watched.get(pid?.readInt32BE() ?? 0)?.onBlocking();
      } catch {
        // The next round connects afresh. The time limit still binds meanwhile.
        drop();
      }
    } while (this.watched.size > 0 && !signal.aborted);
    drop();
    this.running = undefined;
  }
}
