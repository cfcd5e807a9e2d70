import { unreachable } from '../sql/refusal.js';
import { canonical, Lanes, type MeasuredLane } from './lanes.js';
import type { Aggregate, Measurement, Quantile } from './model.js';
import { distinctStage } from './stages/distinct.js';
import type { Moment } from './stages/moment-cells.js';
import { momentStage, type MomentOptions } from './stages/moments.js';
import { extremeStage, quantileStage } from './stages/order.js';
import type { Slotted, Stage } from './stages/stage.js';
import { totalStage } from './stages/totals.js';

/** How a measurement's aggregates will be measured. It depends on the statement and the settings alone. */
export interface Plan {
  /** Of the first pass. */
  readonly lanes: readonly MeasuredLane[];
  readonly stages: readonly Stage[];
  /** The cell of each aggregate. Equal aggregates share one, so asking twice does not average the noise away. */
  readonly slots: readonly number[];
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

export function planMeasurement(measurement: Measurement, options: MomentOptions): Plan {
  const unique = new Map<string, Slotted<Aggregate>>();
  const slots = measurement.aggregates.map((aggregate) => {
    const name = JSON.stringify(identity(measurement, aggregate));
    const slotted = unique.get(name) ?? { ...aggregate, slot: unique.size };
    unique.set(name, slotted);
    return slotted.slot;
  });

  const lanes = new Lanes(measurement, options.bounds);
  const stages: Stage[] = [];
  const moments: Slotted<Moment>[] = [];
  const quantiles = new Map<number, Slotted<Quantile>[]>();
  for (const aggregate of unique.values()) {
    switch (aggregate.kind) {
      case 'count':
      case 'countUnits':
      case 'sum':
      case 'ratio':
        stages.push(totalStage(aggregate, measurement, lanes));
        break;
      case 'countDistinct':
        stages.push(distinctStage(aggregate, measurement, lanes));
        break;
      case 'min':
      case 'max':
        stages.push(extremeStage({ ...aggregate, kind: aggregate.kind }, measurement, options.guarded));
        break;
      case 'quantile':
        quantiles.set(aggregate.input, [...(quantiles.get(aggregate.input) ?? []), aggregate]);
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
  if (moments.length > 0) stages.push(momentStage(moments, measurement, lanes, options));
  for (const [input, ranks] of quantiles) stages.push(quantileStage(input, ranks, measurement, lanes, options.guarded));
  return { lanes: lanes.all, stages, slots };
}
