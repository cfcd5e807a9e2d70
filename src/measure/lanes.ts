import type { Lane } from '../mechanisms/tally.js';
import type { Measurement } from './model.js';
import { inputAt, mayBeNull } from './probes/inputs.js';

/** A number that each unit has in each group. Inputs are positions in the measurement's. */
export type Quantity =
  | { readonly kind: 'count' | 'countUnits'; readonly input?: number | undefined }
  | { readonly kind: 'sum' | 'distinct'; readonly input: number }
  /** The sum of one input's deviations from its centre, or of the products of two inputs' deviations. */
  | { readonly kind: 'moment'; readonly inputs: readonly number[] };

export interface MeasuredLane extends Lane {
  readonly quantity: Quantity;
}

/** Bounds that settings give for a unit's total, in place of ones found from levels. */
export interface GivenBounds {
  readonly sum: number | null;
  readonly count: number | null;
}

/** The one form of all the quantities that are equal for every unit. */
export function canonical(measurement: Measurement, quantity: Quantity): Quantity {
  if (quantity.kind === 'moment') return { kind: 'moment', inputs: quantity.inputs.toSorted((a, b) => a - b) };
  const { kind, input } = quantity;
  if (kind === 'sum' || (kind === 'distinct' && !measurement.unit.oneRowEach)) return { kind, input: quantity.input };
  return {
    kind: kind === 'count' && !measurement.unit.oneRowEach ? 'count' : 'countUnits',
    input: input !== undefined && mayBeNull(inputAt(measurement, input)) ? input : undefined,
  };
}

function laneFor(quantity: Quantity, bounds: GivenBounds): MeasuredLane {
  switch (quantity.kind) {
    case 'countUnits':
      return { quantity, range: quantity.input === undefined ? 'everyone' : 'flag' };
    case 'count':
    case 'distinct':
      return { quantity, range: 'count', bound: bounds.count ?? undefined };
    case 'sum':
      return { quantity, range: 'real', bound: bounds.sum ?? undefined };
    case 'moment':
      return { quantity, range: 'real' };
  }
}

/** The lanes of one pass. Aggregates that need the same quantity share one. */
export class Lanes {
  readonly #positions = new Map<string, number>();
  readonly #lanes: MeasuredLane[] = [];

  constructor(
    private readonly measurement: Measurement,
    private readonly bounds: GivenBounds,
  ) {}

  get all(): readonly MeasuredLane[] {
    return this.#lanes;
  }

  /** Gives the lane's position. `use` says whether its total will be released, or only its bound used. */
  add(wanted: Quantity, use: 'total' | 'bound' = 'total'): number {
    const quantity = canonical(this.measurement, wanted);
    const name = JSON.stringify(quantity);
    const position = this.#positions.get(name) ?? this.#lanes.length;
    const boundOnly = use === 'bound' && (this.#lanes[position]?.boundOnly ?? true);
    this.#positions.set(name, position);
    this.#lanes[position] = { ...laneFor(quantity, this.bounds), boundOnly };
    return position;
  }
}
