import { setImmediate as nextTurn } from 'node:timers/promises';

/** Another client's statement can take several turns of the event loop, and waits this long in each. */
const SLICE_MS = 4;

/** Runs small tasks in order, putting off those that would hold up the event loop. */
export class Pacer {
  #queue: ((() => void) | undefined)[] = [];
  #next = 0;
  #deadline: number | undefined;

  run(task: () => void): void {
    this.#queue.push(task);
    this.#work();
  }

  /** Resolves once every task has run. */
  async drain(): Promise<void> {
    while (this.#queue.length > 0) {
      await nextTurn();
      this.#work();
    }
  }

  /** Runs a task for each item, after any that are waiting. */
  async each<Item>(items: Iterable<Item>, task: (item: Item) => void): Promise<void> {
    await this.drain();
    for (const item of items) {
      if (!this.#hasTime()) await nextTurn();
      task(item);
    }
  }

  /** One task that cannot be divided, and its result. */
  async step<Result>(task: () => Result): Promise<Result> {
    await this.drain();
    if (!this.#hasTime()) await nextTurn();
    // Its time counts against the slice that it starts.
    this.#hasTime();
    return task();
  }

  #hasTime(): boolean {
    if (this.#deadline === undefined) {
      this.#deadline = performance.now() + SLICE_MS;
      setImmediate(() => (this.#deadline = undefined));
    }
    return performance.now() < this.#deadline;
  }

  #work(): void {
    while (this.#next < this.#queue.length && this.#hasTime()) {
      const task = this.#queue[this.#next];
      this.#queue[this.#next++] = undefined;
      task?.();
    }
    if (this.#next === this.#queue.length) [this.#queue, this.#next] = [[], 0];
  }
}
