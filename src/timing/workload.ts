/** The work that a walk through a plan has noted. */
import type { PlanNode } from './plan-node.js';
import { PER_BYTE_CLEARED, PER_COLLISION, PER_FILE, PER_ROW_SPILLED } from './rates.js';
import type { Reserve } from './reserves.js';
import { least, NONE, type Rows } from './rows.js';
import type { Scale } from './scale.js';
import type { Sources } from './sources.js';

export interface Runs extends Rows {
  /** Every run may meet one unit's rows, and not only the runs that this unit causes. */
  readonly isShared?: boolean;
}

/** How the executor comes to a node. */
export interface Context {
  /** How often it is run. */
  readonly runs: Runs;
  /** It may have few rows or none, however broad the answer is. */
  readonly optional: boolean;
  /** Whether it runs at all, or to its end, may turn on one unit. */
  readonly skippable: boolean;
  /** One unit may decide whether a node above runs, and with it what every other unit's rows would cause here. */
  readonly isSwitched?: boolean;
}

export interface Load extends Rows {
  readonly perRow: number;
  /** The analyst's expressions may be worked out on these rows. */
  readonly evaluates: boolean;
  readonly skippable: boolean;
}

export class Workload {
  readonly loads: Load[] = [];
  /** The memory that is reserved only if one unit asks for it. */
  swayedBytes = 0;

  constructor(
    private readonly scale: Scale,
    private readonly sources: Sources,
  ) {}

  /** A hash table of distinct values compares each new one with those in its bucket. */
  build(rows: Rows, source: PlanNode, context: Context): void {
    const compared = { all: (rows.all * this.sources.fullestBucket(rows, source)) / 2, unit: 0 };
    this.note(this.inAll(compared, context.runs), PER_COLLISION, context, false);
  }

  /** `spilled` are the rows of one run that could each start a file. */
  reserve({ bytes, files }: Reserve, context: Context, copies = 1, spilled = NONE): void {
    this.note(context.runs, PER_BYTE_CLEARED * bytes, context, false);
    this.note(this.inAll(least(spilled, files), context.runs), PER_FILE, context, false);
    if (context.skippable || context.runs.unit > 0) this.swayedBytes += bytes * copies;
  }

  /** Any batch may be read back only for one unit, and each of that unit's rows may start a file. */
  spill(rows: Rows, longBytes: number, context: Context): void {
    const { all, unit } = this.inAll(rows, context.runs);
    const perRow = PER_ROW_SPILLED + PER_BYTE_CLEARED * longBytes;
    this.note({ all, unit: context.runs.unit > 0 ? unit : 0 }, perRow, { ...context, skippable: true }, false);
    this.note({ all: unit, unit }, PER_FILE, context, false);
  }

  /** A query gains by sending one unit's rows to the full bucket, or else everybody's where one unit can switch that on. */
  probe(rows: Rows, bucket: number, context: Context, evaluates = false): Rows {
    const { all, unit } = this.inAll(rows, context.runs);
    const compared = { all: (context.isSwitched ? all : unit || all) * bucket, unit: unit * bucket };
    this.note(compared, PER_COLLISION, unit > 0 ? { ...context, skippable: false } : context, evaluates);
    return compared;
  }

  /** The rows of all runs together. A run that one unit causes is wholly on its account. */
  inAll(rows: Rows, runs: Runs): Rows {
    const met = Math.min(runs.all * rows.unit, Math.max(rows.unit, this.scale.joined.unit));
    const caused = Math.max(runs.unit * rows.all, runs.isShared ? runs.all * rows.unit : 0);
    return { all: runs.all * rows.all, unit: runs.unit > 0 ? caused : met };
  }

  capped({ all, unit }: Rows): Rows {
    return { all: Math.min(all, this.scale.joined.all), unit: Math.min(unit, this.scale.joined.unit) };
  }

  note(rows: Rows, perRow: number, { runs, skippable, isSwitched = false }: Context, evaluates: boolean): void {
    this.loads.push({ ...rows, perRow, evaluates, skippable: isSwitched || (skippable && runs.unit === 0) });
  }
}
