/** Averages, spreads and correlations, from the means of centred values and of their products. */
import { mapCell, type Cell } from '../mechanisms/cell.js';
import {
  correlation,
  covariance,
  determination,
  forSample,
  intercept,
  slope,
  standardDeviation,
  variance,
} from '../mechanisms/moments.js';
import type { Aggregate } from './model.js';

export type Moment =
  | { readonly kind: 'avg'; readonly input: number }
  | Extract<Aggregate, { kind: 'variance' | 'stddev' | 'covariance' | 'correlation' | 'regression' }>;

export function inputsOf(moment: Moment): readonly [number, ...number[]] {
  return 'inputs' in moment ? moment.inputs : [moment.input];
}

/** One group's cells from the last pass over centred values, and the centres. */
export interface CentredGroup {
  readonly cells: readonly (Cell | null)[];
  readonly centres: ReadonlyMap<number, number>;
}

/** Asks that pass for cells, and gives their positions. */
export interface Wants {
  /** Of one input's deviations, or of the products of two inputs'. */
  mean(inputs: readonly number[], counted: number): number;
  /** Undefined unless the count would be exact. */
  rows(counted: number): number | undefined;
}

export type Recipe = (group: CentredGroup) => Cell | null;

/** Null if any part is. */
function combined(parts: readonly Recipe[], combine: (...cells: Cell[]) => Cell | null): Recipe {
  return (group) => {
    const cells = parts.map((part) => part(group));
    return cells.every((cell) => cell !== null) ? combine(...cells) : null;
  };
}

export function recipeFor(moment: Moment, wants: Wants): Recipe {
  const [first, second = first] = inputsOf(moment);
  const mean = (...inputs: number[]): Recipe => {
    const position = wants.mean(inputs, first);
    return ({ cells }) => cells[position] ?? null;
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
  const rows = moment.sample ? wants.rows(first) : undefined;
  return (group) => {
    const population = joint(group);
    const cell = population && forSample(population, group.cells[rows ?? -1]?.value);
    return cell && moment.kind === 'stddev' ? standardDeviation(cell) : cell;
  };
}
