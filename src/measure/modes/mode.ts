import type { Cost } from '../../mechanisms/cost.js';
import type { SqlRunner } from '../../sql/values.js';
import type { FirstPass } from '../first-pass.js';
import type { Measurement } from '../model.js';
import type { ProbeOptions } from '../probes/probe.js';

/** How one measurement is measured under a mode. */
export interface Setup extends Pick<FirstPass, 'plan' | 'fewestUnits' | 'publicKeys'> {
  readonly probes: Omit<ProbeOptions, 'key'>;
  /** SQL that runs ahead of the probes. */
  readonly preliminaries: readonly string[];
  start(runner: SqlRunner): Promise<Pick<FirstPass, 'mechanism' | 'limitGroups'>>;
}

/** A privacy mode, for one statement. */
export interface Mode {
  setUp(measurement: Measurement): Setup;
  cost(): Cost;
  withheld(): number;
}
