import { setImmediate } from 'node:timers/promises';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { tooLarge } from '../refusals.js';

const MAX_COUNTS = 200_000;
/** A count with many conditions is far dearer than one with few. */
const MAX_SECONDS = 60;
const MAX_BUSY_MS = 10;

/** Bounds the proxy's own work on one statement. It lets other clients in, and stops on a cancel or a timeout. */
export class Effort {
  private readonly started = performance.now();
  private resumed = this.started;
  private counts = 0;

  /** `timeout` is in milliseconds, and 0 for none. */
  constructor(
    private readonly signal: AbortSignal,
    private readonly timeout: number,
  ) {}

  /** Refuses now if this many more counts would be too many. */
  check(counts: number): void {
    if (this.counts + counts <= MAX_COUNTS) return;
    throw tooLarge(`the question needs over ${MAX_COUNTS} counts`, 'Group by fewer columns, or narrow it with WHERE.');
  }

  async map<Item, Result>(items: readonly Item[], count: (item: Item) => Result): Promise<Result[]> {
    this.check(items.length);
    this.counts += items.length;
    const results: Result[] = [];
    for (const item of items) {
      if (performance.now() - this.resumed > MAX_BUSY_MS) await this.pause();
      results.push(count(item));
    }
    return results;
  }

  async filter<Item>(items: readonly Item[], keep: (item: Item) => boolean): Promise<Item[]> {
    const kept = await this.map(items, keep);
    return items.filter((_, index) => kept[index]);
  }

  private async pause(): Promise<void> {
    await setImmediate();
    this.signal.throwIfAborted();
    this.resumed = performance.now();
    if (this.resumed - this.started > 1000 * MAX_SECONDS) {
      throw tooLarge(`the question takes over ${MAX_SECONDS} seconds`, 'Use fewer groups or fewer conditions.');
    }
    if (this.timeout > 0 && this.resumed - this.started > this.timeout) {
      throw new Refusal('canceling statement due to statement timeout', { sqlstate: SqlState.queryCanceled });
    }
  }
}
