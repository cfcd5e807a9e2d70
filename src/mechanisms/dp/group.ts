import { cellAround, type Cell } from '../cell.js';
import type { Judge, Purpose } from '../bin-search.js';
import type { DistinctCounter, Group } from '../mechanism.js';
import type { Lane, Tally } from '../tally.js';
import { inSteps, type Quantum } from './bounds.js';
import type { Noise } from './noise.js';

/** What the groups of one measurement share. */
export interface Calibration {
  /** Undefined if no bound could be found. */
  quantum(lane: Lane): Quantum | undefined;
  /** For one integer in each group, that a unit moves by at most this much. */
  noise(sensitivity: number): Noise;
  judge(purpose: Purpose): Judge;
}

export function noisedSteps(steps: number, step: number, noise: Noise): Cell | null {
  const value = (steps + noise.draw()) * step;
  if (Number.isNaN(value)) return null;
  return { value, stderr: noise.stderr * step, low: value - noise.margin * step, high: value + noise.margin * step };
}

function halfWidth(cell: Cell): number {
  return (cell.high - cell.low) / 2;
}

export class DpGroup implements Group {
  #units: Cell | null | undefined;

  /** `units` is the noised count that selected the group, if one did. */
  constructor(
    private readonly calibration: Calibration,
    units?: Cell,
  ) {
    this.#units = units;
  }

  total(tally: Tally): Cell | null {
    if (tally.lane.range === 'everyone') return (this.#units ??= this.#noise(tally));
    return tally.once(() => this.#noise(tally));
  }

  /** Null where the denominator cannot be told from zero. */
  ratio(numerator: Tally, denominator: Tally): Cell | null {
    const [above, below] = [this.total(numerator), this.total(denominator)];
    if (!above || !below || (below.low <= 0 && (below.high >= 0 || denominator.lane.range !== 'real'))) return null;
    const value = above.value / below.value;
    const stderr = Math.hypot(above.stderr, value * below.stderr) / Math.abs(below.value);
    const margin = Math.hypot(halfWidth(above), value * halfWidth(below)) / Math.abs(below.value);
    return cellAround(value, stderr, stderr === 0 ? 0 : margin / stderr);
  }

  /** Never swamped: the budget for any centring was planned beforehand. */
  mean(sum: Tally, count: Tally): Cell | null {
    return this.ratio(sum, count);
  }

  exactTotal(): undefined {
    return undefined;
  }

  distinct(values: Tally): DistinctCounter | null {
    const bound = this.#wholeBound(values);
    if (bound === undefined) return null;
    let count = 0;
    return {
      bound,
      add: (_mask, _holders, more) => (count += more),
      release: () => noisedSteps(count, 1, this.calibration.noise(bound)),
    };
  }

  judge(purpose: 'extreme' | 'location'): Judge {
    return this.calibration.judge(purpose);
  }

  quantileJudge(rows: Tally): { judge: Judge; bound: number } | null {
    const bound = this.#wholeBound(rows);
    return bound === undefined ? null : { judge: this.calibration.judge('quantile'), bound };
  }

  rawQuantile(): never {
    throw new Error('values cannot be released under differential privacy');
  }

  #wholeBound({ lane }: Tally): number | undefined {
    const quantum = this.calibration.quantum(lane);
    return quantum && Math.ceil(quantum.bound);
  }

  #noise(tally: Tally): Cell | null {
    if (tally.lane.boundOnly) throw new Error('no budget was planned for the total of this lane');
    const quantum = this.calibration.quantum(tally.lane);
    return quantum
      ? noisedSteps(inSteps(tally, quantum), quantum.step, this.calibration.noise(quantum.sensitivity))
      : null;
  }
}
