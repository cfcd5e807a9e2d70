import type { Mechanism } from '../mechanisms/mechanism.js';
import { Tally, type Lane } from '../mechanisms/tally.js';
import type { Pacer } from './pacer.js';
import type { Shown } from './stages/stage.js';

export function talliesFor(lanes: readonly Lane[]): Tally[] {
  return lanes.map((lane) => new Tally(lane));
}

/** Hands each group's tallies on at once, or holds them until the end if the mechanism pools all groups' levels. */
export class TallySink {
  readonly #held: { readonly shown: Shown; readonly tallies: readonly Tally[] }[] = [];
  readonly #levels: readonly Map<number, number>[];

  constructor(
    private readonly mechanism: Mechanism,
    private readonly lanes: readonly Lane[],
    private readonly release: (shown: Shown, tallies: readonly Tally[]) => void,
  ) {
    this.#levels = lanes.map(() => new Map());
  }

  add(shown: Shown, tallies: readonly Tally[]): void {
    if (!this.mechanism.pool) return this.release(shown, tallies);
    tallies.forEach((tally, index) => tally.countLevels(this.#levels[index]));
    this.#held.push({ shown, tallies });
  }

  async close(pacer: Pacer): Promise<void> {
    if (this.#held.length === 0) return;
    this.lanes.forEach((lane, index) => this.mechanism.pool?.(lane, this.#levels[index]!, this.#held.length));
    await pacer.each(this.#held, ({ shown, tallies }) => this.release(shown, tallies));
  }
}
