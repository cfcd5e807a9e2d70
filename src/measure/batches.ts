import { BATCH, Sketcher, type Sketched } from '../mechanisms/pipeline/sketch.js';
import { Tally } from '../mechanisms/primitives/tally.js';
import type { Job, Shown } from './job.js';
import type { MeasuredLane } from './lanes.js';
import { overlaps } from './probes/probe.js';

export interface FirstBatch {
  readonly groups: readonly Sketched[];
  /** The same, or none if there are further batches, which may be unlike it. */
  readonly sample: readonly Sketched[];
  /** The rho that further batches may need. */
  readonly reserved: number;
}

/** Chooses prices from the first batch, and gives what is then done with each group. */
export type Decide = (first: FirstBatch) => (shown: Shown, sketched: Sketched) => void;

/** Gathers the tallies of one pass, and hands them on a batch at a time, so that memory does not grow with groups. */
export class Batches {
  readonly #sketcher: Sketcher;
  #from = 0;
  #tallies: (readonly Tally[] | undefined)[] = [];
  #handle: ReturnType<Decide> | undefined;

  /** `scale` is the part of the usual price that the histograms get. */
  constructor(
    { terms, lastStep, measurement, accuracy }: Job,
    private readonly lanes: readonly MeasuredLane[],
    private readonly groups: readonly Shown[],
    private readonly decide: Decide,
    scale: number = 1,
  ) {
    this.#sketcher = new Sketcher(terms, {
      lanes,
      // With no threshold, a noised weight can be negative.
      weights: groups.map(({ weight }) => Math.max(weight, 1)),
      overlapping: overlaps(measurement),
      resolution: (weight) => lastStep.resolution(terms, weight),
      needsEveryShape: accuracy > 0,
      scale,
    });
  }

  /** Groups must come in order, but for those of one batch. */
  talliesOf(index: number): readonly Tally[] {
    while (index >= this.#from + BATCH) this.#flush();
    if (index < this.#from) throw new Error('the rows of a probe are out of order');
    return (this.#tallies[index - this.#from] ??= this.lanes.map(() => new Tally()));
  }

  /** `tallies` are those of the last batch, if they were gathered elsewhere. */
  close(tallies: (readonly Tally[] | undefined)[] = this.#tallies): void {
    this.#tallies = tallies;
    while (this.#from < this.groups.length) this.#flush();
  }

  #flush(): void {
    const shown = this.groups.slice(this.#from, this.#from + BATCH);
    const groups = this.#sketcher.sketch(
      shown.map(({ weight }, index) => ({ weight, tallies: this.talliesOf(this.#from + index) })),
    );
    const rest =
      this.groups.length > BATCH ? { sample: [], reserved: this.#sketcher.unpaid } : { sample: groups, reserved: 0 };
    const handle = (this.#handle ??= this.decide({ groups, ...rest }));
    shown.forEach((group, index) => handle(group, groups[index]!));
    this.#from += BATCH;
    this.#tallies = [];
  }
}
