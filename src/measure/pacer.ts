import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 12;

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

  async each<Item>(items: readonly Item[], task: (item: Item, index: number) => void): Promise<void> {
    items.forEach((item, index) => this.#queue.push(() => task(item, index)));
    this.#work();
    await this.drain();
  }

  #work(): void {
    if (this.#deadline === undefined) {
      this.#deadline = performance.now() + SLICE_MS;
      setImmediate(() => (this.#deadline = undefined));
    }
    while (this.#next < this.#queue.length && performance.now() < this.#deadline) {
      const task = this.#queue[this.#next];
      this.#queue[this.#next++] = undefined;
      task?.();
    }
    if (this.#next === this.#queue.length) [this.#queue, this.#next] = [[], 0];
  }
}
