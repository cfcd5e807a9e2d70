/** Averages, spreads and correlations, from the means of centred values and of their products. */
import { mapCell, type Cell } from '../../mechanisms/cell.js';
import type { Group } from '../../mechanisms/mechanism.js';
import {
  correlation,
  covariance,
  determination,
  forSample,
  intercept,
  slope,
  standardDeviation,
  variance,
} from '../../mechanisms/moments.js';
import type { Tally } from '../../mechanisms/tally.js';
import type { Lanes } from '../lanes.js';
import type { Aggregate } from '../model.js';

export type Moment =
  | { readonly kind: 'avg'; readonly input: number }
  | Extract<Aggregate, { kind: 'variance' | 'stddev' | 'covariance' | 'correlation' | 'regression' }>;

export function inputsOf(moment: Moment): readonly [number, ...number[]] {
  return 'inputs' in moment ? moment.inputs : [moment.input];
}

/** One group's second pass. Each mean is released once, whichever aggregates need it. */
export class CentredGroup {
  readonly #means = new Map<number, Cell | null>();

  constructor(
    private readonly group: Group,
    private readonly tallies: readonly Tally[],
    readonly centres: ReadonlyMap<number, number>,
  ) {}

  mean(sum: number, count: number): Cell | null {
    if (!this.#means.has(sum)) this.#means.set(sum, this.group.ratio(this.tallies[sum]!, this.tallies[count]!));
    return this.#means.get(sum) ?? null;
  }

  rows(count: number): number | undefined {
    return this.group.exactTotal(this.tallies[count]!);
  }
}

export type Recipe = (group: CentredGroup) => Cell | null;

/** Null if any part is. */
function combined(parts: readonly Recipe[], combine: (...cells: Cell[]) => Cell | null): Recipe {
  return (group) => {
    const cells = parts.map((part) => part(group));
    return cells.every((cell) => cell !== null) ? combine(...cells) : null;
  };
}

/** Adds the lanes that an aggregate needs to the second pass. */
export function recipeFor(moment: Moment, lanes: Lanes): Recipe {
  const [first, second = first] = inputsOf(moment);
  const count = lanes.add({ kind: 'count', input: first });
  const mean = (...inputs: number[]): Recipe => {
    const sum = lanes.add({ kind: 'moment', inputs });
    return (group) => group.mean(sum, count);
  };
  const average = (input: number): Recipe => {
    const deviation = mean(input);
    return (group) => {
      const cell = deviation(group);
      return cell && mapCell(cell, (value) => value + (group.centres.get(input) ?? 0));
    };
  };
  const spread = (one: number, other: number): Recipe =>
    combined([mean(one, other), mean(one), mean(other)], one === other ? variance : covariance);
  if (moment.kind === 'avg') return average(first);

  const joint = spread(first, second);
  const allSpreads = (): Recipe[] => [joint, spread(first, first), spread(second, second)];
  if (moment.kind === 'correlation') return combined(allSpreads(), correlation);
  if (moment.kind === 'regression') {
    if (moment.part === 'r2') return combined(allSpreads(), determination);
    const ofSlope = combined([joint, spread(second, second)], slope);
    return moment.part === 'slope' ? ofSlope : combined([ofSlope, average(first), average(second)], intercept);
  }
  return (group) => {
    const population = joint(group);
    const cell = population && moment.sample ? forSample(population, group.rows(count)) : population;
    return cell && moment.kind === 'stddev' ? standardDeviation(cell) : cell;
  };
}
