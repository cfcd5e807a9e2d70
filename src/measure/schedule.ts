/** How a measurement's aggregates will be measured. It depends on the statement and the settings alone. */
import type { Cell } from '../mechanisms/cell.js';
import type { Output } from '../mechanisms/pipeline/last-step.js';
import { unreachable } from '../sql/refusal.js';
import { asCount, atScale, nonNegative } from './domain.js';
import { canonical, Lanes, type GivenBounds, type MeasuredLane } from './lanes.js';
import type { Additive, Aggregate, Measurement, Quantile } from './model.js';
import { inputsOf, type Moment } from './moment-cells.js';
import { inputAt, scaleOf } from './probes/inputs.js';

/** An aggregate, and the cell that it fills. */
export type Slotted<Aggregate> = Aggregate & { readonly slot: number };

/** A count, a sum or a ratio of two, which the first pass is enough for. */
export interface Total {
  readonly output: Output;
  readonly toDomain: (cell: Cell | null) => Cell | null;
}

/** An input that has a further pass of its own. */
export interface Followed {
  readonly input: number;
  /** The lane of the first pass that bounds a unit's rows or values. */
  readonly lane: number;
}

/** `values` is the lane of the units' own means. */
export interface Mean extends Output {
  readonly values: number;
}

export interface Schedule {
  /** The cell of each aggregate. Equal aggregates share one, so asking twice does not average the noise away. */
  readonly slots: readonly number[];
  /** Of the first pass. */
  readonly lanes: readonly MeasuredLane[];
  readonly totals: readonly Slotted<Total>[];
  readonly moments: readonly Slotted<Moment>[];
  /** The mean of each input of a moment, from the first pass. */
  readonly means: ReadonlyMap<number, Mean>;
  readonly extremes: readonly Slotted<{ readonly kind: 'min' | 'max'; readonly input: number }>[];
  /** All the quantiles of one input share their passes. */
  readonly quantiles: readonly (Followed & { readonly ranks: readonly Slotted<Quantile>[] })[];
  readonly distincts: readonly Slotted<Followed>[];
}

function identity(measurement: Measurement, aggregate: Aggregate): unknown {
  switch (aggregate.kind) {
    case 'count':
    case 'countUnits':
    case 'sum':
      return canonical(measurement, aggregate);
    case 'ratio':
      return [aggregate.numerator, aggregate.denominator].map((part) => canonical(measurement, part));
    default:
      return Object.entries(aggregate).sort();
  }
}

function totalOf(
  total: Additive | Extract<Aggregate, { kind: 'ratio' }>,
  measurement: Measurement,
  lanes: Lanes,
): Total {
  if (total.kind === 'ratio') {
    const { numerator, denominator } = total;
    const isMean = denominator.kind !== 'sum' && [undefined, numerator.input].includes(denominator.input);
    const signed = numerator.kind === 'sum' || denominator.kind === 'sum';
    const output = { lane: lanes.add(numerator), over: lanes.add(denominator), isMean };
    return { output, toDomain: signed ? (cell) => cell : nonNegative };
  }
  const output = { lane: lanes.add(total) };
  if (total.kind !== 'sum') return { output, toDomain: asCount };
  const scale = scaleOf(inputAt(measurement, total.input));
  return { output, toDomain: (cell) => atScale(cell, scale) };
}

export function scheduleOf(measurement: Measurement, given: GivenBounds): Schedule {
  const unique = new Map<string, Slotted<Aggregate>>();
  const slots = measurement.aggregates.map((aggregate) => {
    const name = JSON.stringify(identity(measurement, aggregate));
    const slotted = unique.get(name) ?? { ...aggregate, slot: unique.size };
    unique.set(name, slotted);
    return slotted.slot;
  });

  const lanes = new Lanes(measurement, given);
  const totals: Slotted<Total>[] = [];
  const moments: Slotted<Moment>[] = [];
  const extremes: Schedule['extremes'][number][] = [];
  const distincts: Slotted<Followed>[] = [];
  const ranks = new Map<number, Slotted<Quantile>[]>();
  for (const aggregate of unique.values()) {
    switch (aggregate.kind) {
      case 'count':
      case 'countUnits':
      case 'sum':
      case 'ratio':
        totals.push({ ...totalOf(aggregate, measurement, lanes), slot: aggregate.slot });
        break;
      case 'countDistinct':
        distincts.push({ ...aggregate, lane: lanes.add({ kind: 'distinct', input: aggregate.input }) });
        break;
      case 'min':
      case 'max':
        extremes.push({ ...aggregate, kind: aggregate.kind });
        break;
      case 'quantile':
        ranks.set(aggregate.input, [...(ranks.get(aggregate.input) ?? []), aggregate]);
        break;
      case 'avg':
        moments.push({ ...aggregate, kind: 'avg' });
        break;
      case 'variance':
      case 'stddev':
      case 'covariance':
      case 'correlation':
      case 'regression':
        moments.push(aggregate);
        break;
      default:
        unreachable(aggregate);
    }
  }
  const rowsOf = (input: number): number => lanes.add({ kind: 'count', input });
  const meanOf = (input: number): Mean => ({
    values: lanes.add({ kind: 'mean', input }),
    lane: lanes.add({ kind: 'sum', input }),
    over: rowsOf(input),
    isMean: true,
  });
  const means = new Map(moments.flatMap(inputsOf).map((input) => [input, meanOf(input)]));
  const quantiles = [...ranks].map(([input, own]) => ({ input, lane: rowsOf(input), ranks: own }));
  return { slots, lanes: lanes.all, totals, moments, means, extremes, quantiles, distincts };
}
