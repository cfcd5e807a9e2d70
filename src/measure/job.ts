import type { Cell } from '../mechanisms/cell.js';
import type { LastStep } from '../mechanisms/pipeline/last-step.js';
import type { Shape } from '../mechanisms/pipeline/shape.js';
import type { Terms } from '../mechanisms/primitives/account.js';
import type { Field } from '../sql/values.js';
import type { GivenBounds } from './lanes.js';
import type { KeySet, Measurement } from './model.js';
import type { Prober } from './prober.js';
import type { Schedule } from './schedule.js';

/** One measurement under way. Nothing in it is exact. */
export interface Job {
  readonly measurement: Measurement;
  readonly schedule: Schedule;
  readonly given: GivenBounds;
  /** Whether, if it has no keys, it may pay to show that its answer is broad, which spares it a long wait. */
  readonly mayRecount: boolean;
  readonly terms: Terms;
  /** Released before, for the same rows and keys. */
  readonly remembered?: KeySet | undefined;
  readonly lastStep: LastStep;
  /** The relative error to aim for. 0 spends all that is allowed. */
  readonly accuracy: number;
  /** The most that a last step may spend, given whether another will follow, and what its own pass still needs. */
  totalsAllowance(moreFollow: boolean, reserved: number): number;
  /** Each pass hashes its units with a key of its own. */
  newPass(): Prober;
}

/** A group whose key is shown. The passes fill in its cells, one for each distinct aggregate. */
export class Shown {
  readonly cells: (Cell | null)[] = [];
  #centres: Map<number, Cell> | undefined;
  #shapes: Map<number, Shape> | undefined;

  /** `weight` is noised. */
  constructor(
    readonly key: readonly Field[],
    readonly weight: number,
  ) {}

  /** By input: the latest estimate of its mean. Made on demand, as there may be very many groups. */
  get centres(): Map<number, Cell> {
    return (this.#centres ??= new Map());
  }

  /** By lane of the first pass, for those that later passes read. */
  get shapes(): Map<number, Shape> {
    return (this.#shapes ??= new Map());
  }
}

/** With noise and guards both off, answers are PostgreSQL's own. */
export function isExact({ noise, fewestUnits }: Pick<Terms, 'noise' | 'fewestUnits'>): boolean {
  return noise === 'off' && fewestUnits === null;
}
