import type { Lane } from '../mechanisms/pipeline/shape.js';
import type { Measurement } from './model.js';
import { inputAt, mayBeNull } from './probes/inputs.js';
import { overlaps } from './probes/probe.js';

/** A number that each unit has in each group. Inputs are positions in the measurement's. */
export type Quantity =
  | { readonly kind: 'count' | 'countUnits'; readonly input?: number | undefined }
  | { readonly kind: 'sum' | 'mean' | 'distinct'; readonly input: number }
  /** The sum of one input's deviations from its centre, or of the products of two inputs' deviations. */
  | { readonly kind: 'moment'; readonly inputs: readonly number[] };

export interface MeasuredLane extends Lane {
  readonly quantity: Quantity;
  /** What a setting holds each unit's total to, in each group. */
  readonly clamp: number | undefined;
}

/** Bounds that settings give for a unit's total, and for its number of groups. */
export interface GivenBounds {
  readonly sum: number | null;
  readonly count: number | null;
  readonly groups: number | null;
}

/** The one form of all the quantities that are equal for every unit. */
export function canonical(measurement: Measurement, quantity: Quantity): Quantity {
  if (quantity.kind === 'moment') return { kind: 'moment', inputs: quantity.inputs.toSorted((a, b) => a - b) };
  const { kind, input } = quantity;
  if (kind === 'mean') return { kind: measurement.unit.oneRowEach ? 'sum' : kind, input: quantity.input };
  if (kind === 'sum' || (kind === 'distinct' && !measurement.unit.oneRowEach)) return { kind, input: quantity.input };
  return {
    kind: kind === 'count' && !measurement.unit.oneRowEach ? 'count' : 'countUnits',
    input: input !== undefined && mayBeNull(inputAt(measurement, input)) ? input : undefined,
  };
}

function rangeOf(quantity: Quantity): Lane['range'] {
  if (quantity.kind === 'countUnits') return quantity.input === undefined ? 'everyone' : 'flag';
  return quantity.kind === 'count' || quantity.kind === 'distinct' ? 'count' : 'real';
}

/** The lanes of one pass. Aggregates that need the same quantity share one. */
export class Lanes {
  readonly #positions = new Map<string, number>();
  readonly #lanes: MeasuredLane[] = [];

  constructor(
    private readonly measurement: Measurement,
    private readonly given: GivenBounds,
  ) {}

  get all(): readonly MeasuredLane[] {
    return this.#lanes;
  }

  /** Gives the lane's position. */
  add(wanted: Quantity): number {
    const quantity = canonical(this.measurement, wanted);
    const name = JSON.stringify(quantity);
    const position = this.#positions.get(name) ?? this.#lanes.push(this.#laneFor(quantity)) - 1;
    this.#positions.set(name, position);
    return position;
  }

  #laneFor(quantity: Quantity): MeasuredLane {
    const { given, measurement } = this;
    const range = rangeOf(quantity);
    const clamp = (range === 'count' ? given.count : quantity.kind === 'sum' ? given.sum : null) ?? undefined;
    const each = quantity.kind === 'countUnits' ? 1 : clamp;
    const groups = overlaps(measurement) ? given.groups : 1;
    return {
      quantity,
      range,
      clamp,
      isRough: quantity.kind === 'mean',
      bound: each === undefined || groups === null ? undefined : each * Math.sqrt(groups),
    };
  }
}
