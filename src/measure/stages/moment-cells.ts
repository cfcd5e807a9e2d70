/** Averages, spreads and correlations, from the means of centred values and of their products. */
import { mapCell, type Cell } from '../../mechanisms/cell.js';
import type { Group } from '../../mechanisms/mechanism.js';
import { correlation, covariance, forSample, standardDeviation, variance } from '../../mechanisms/moments.js';
import type { Tally } from '../../mechanisms/tally.js';
import type { Lanes } from '../lanes.js';
import type { Aggregate } from '../model.js';

export type Moment =
  | { readonly kind: 'avg'; readonly input: number }
  | Extract<Aggregate, { kind: 'variance' | 'stddev' | 'covariance' | 'correlation' }>;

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

/** Adds the lanes that an aggregate needs to the second pass. */
export function recipeFor(moment: Moment, lanes: Lanes): Recipe {
  const [x, y = x] = inputsOf(moment);
  const count = lanes.add({ kind: 'count', input: x });
  const mean = (...inputs: number[]): Recipe => {
    const sum = lanes.add({ kind: 'moment', inputs });
    return (group) => group.mean(sum, count);
  };
  const spread = (one: number, other: number): Recipe => {
    const parts = [mean(one, other), mean(one), mean(other)];
    return (group) => {
      const [product, first, second] = parts.map((part) => part(group));
      if (!product || !first || !second) return null;
      return one === other ? variance(product, first) : covariance(product, first, second);
    };
  };
  if (moment.kind === 'avg') {
    const deviation = mean(x);
    return (group) => {
      const cell = deviation(group);
      return cell && mapCell(cell, (value) => value + (group.centres.get(x) ?? 0));
    };
  }
  const joint = spread(x, y);
  if (moment.kind === 'correlation') {
    const parts = [joint, spread(x, x), spread(y, y)];
    return (group) => {
      const [together, first, second] = parts.map((part) => part(group));
      return together && first && second ? correlation(together, first, second) : null;
    };
  }
  return (group) => {
    const population = joint(group);
    const cell = population && moment.sample ? forSample(population, group.rows(count)) : population;
    return cell && moment.kind === 'stddev' ? standardDeviation(cell) : cell;
  };
}
