import { NO_COST, type Allowance, type Cost } from '../mechanisms/cost.js';
import type { Settings } from '../settings/model.js';
import type { Parameter, SqlRunner } from '../sql/values.js';
import type { Measurement, ReleasedRows } from './model.js';

/** One statement's measurements share one key, one secret world and one running cost. */
export interface StatementRun {
  release(measurement: Measurement, parameters: readonly Parameter[], runner: SqlRunner): Promise<ReleasedRows>;
  /** The SQL that would run. */
  describe(measurement: Measurement): string[];
  cost(): Cost;
  /** Whether the allowance ran out, so that narrow cells were left out. */
  readonly withheld: boolean;
}

export interface RunOptions {
  readonly settings: Settings;
  readonly allowance: Allowance;
  /** Every measurement that the statement will release. */
  readonly measurements: readonly Measurement[];
}

export declare function startRun(options: RunOptions): StatementRun;

export declare function upfrontCost(settings: Settings, measurements: readonly Measurement[]): typeof NO_COST;
