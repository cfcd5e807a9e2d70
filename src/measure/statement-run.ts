import type { Cell } from '../mechanisms/cell.js';
import { UNLIMITED, type Allowance, type Cost } from '../mechanisms/cost.js';
import { randomFor, type RandomSource } from '../mechanisms/random.js';
import type { Settings } from '../settings/model.js';
import type { Parameter, SqlRunner } from '../sql/values.js';
import { firstProbe, runFirstPass } from './first-pass.js';
import type { Measurement, ReleasedRows } from './model.js';
import { dpMode } from './modes/dp.js';
import type { Mode, Setup } from './modes/mode.js';
import { pacMode } from './modes/pac.js';
import { describeProbe, Prober } from './prober.js';

/** One statement's measurements share one key, one secret world and one running cost. */
export interface StatementRun {
  /** One at a time. It may run several statements on `runner`, which must all see one snapshot. */
  release(measurement: Measurement, parameters: readonly Parameter[], runner: SqlRunner): Promise<ReleasedRows>;
  /** The SQL that would run, leaving out passes that depend on what the earlier ones find. */
  describe(measurement: Measurement): string[];
  cost(): Cost;
  /** `Withheld` flags. */
  readonly withheld: number;
}

export interface RunOptions {
  readonly settings: Settings;
  readonly allowance: Allowance;
  /** Every measurement that the statement will release. */
  readonly measurements: readonly Measurement[];
}

function modeFor({ settings, allowance, measurements }: RunOptions, random: RandomSource): Mode {
  return settings.privacy_mode === 'pac'
    ? pacMode(settings, allowance, random)
    : dpMode(settings, measurements, random);
}

function withoutErrorBars(cell: Cell | null): Cell | null {
  return cell && { value: cell.value, stderr: NaN, low: NaN, high: NaN };
}

async function release(setup: Setup, prober: Prober): Promise<ReleasedRows> {
  const { mechanism, limitGroups } = await setup.start(prober.runner);
  const stages = setup.plan.stages.map((stage) => stage.start());
  const groups = await runFirstPass(prober, { ...setup, mechanism, limitGroups }, (shown, tallies) => {
    for (const stage of stages) stage.see(shown, tallies);
  });
  const later = limitGroups ? prober.with({ groupLimit: limitGroups([]) }) : prober;
  for (const stage of stages) await stage.finish?.(later, mechanism);

  const { errorBars = true } = setup.probes.measurement;
  const rows: ReleasedRows[number][] = [];
  await prober.pacer.each(groups, ({ key, cells }) => {
    const slotted = setup.plan.slots.map((slot) => cells[slot] ?? null);
    rows.push({ key, cells: errorBars ? slotted : slotted.map(withoutErrorBars) });
  });
  return rows;
}

export function startRun(options: RunOptions): StatementRun {
  const random = randomFor(options.settings.privacy_seed);
  const key = Buffer.from(Uint32Array.of(random.uint32(), random.uint32()).buffer);
  const mode = modeFor(options, random);
  return {
    release(measurement, parameters, runner) {
      const setup = mode.setUp(measurement);
      return release(setup, new Prober({ ...setup.probes, key }, parameters, runner));
    },
    describe(measurement) {
      const setup = mode.setUp(measurement);
      const printers = [firstProbe(setup), ...setup.plan.stages.flatMap((stage) => stage.probes)];
      return [...setup.preliminaries, ...printers.map((print) => describeProbe({ ...setup.probes, key }, print))];
    },
    cost: () => mode.cost(),
    get withheld() {
      return mode.withheld();
    },
  };
}

/**
 * What a statement costs before any row is read: the least in PAC mode, and all of it in the DP modes. Throws a
 * Refusal for a measurement that the mode cannot protect.
 */
export function upfrontCost(settings: Settings, measurements: readonly Measurement[]): Cost {
  return startRun({ settings, allowance: UNLIMITED, measurements }).cost();
}
