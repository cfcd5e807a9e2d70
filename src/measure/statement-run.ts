import { dpTotals } from '../mechanisms/dp/totals.js';
import { pacTotals } from '../mechanisms/pac/totals.js';
import type { LastStep } from '../mechanisms/pipeline/last-step.js';
import { Weight } from '../mechanisms/pipeline/weights.js';
import { addPrices, FREE, type Budget, type Price } from '../mechanisms/price.js';
import { Account, type Terms } from '../mechanisms/primitives/account.js';
import { noiselessTotals } from '../mechanisms/primitives/noiseless.js';
import { randomFor, type RandomSource } from '../mechanisms/random.js';
import type { Settings } from '../settings/model.js';
import type { Parameter, SqlRunner } from '../sql/values.js';
import { allowanceOf, type Allowance, type Asker } from './allowance.js';
import { CENTRING_WEIGHT } from './centring.js';
import { byRows, copiesOfOneRow, frequencyQueries, isElastic } from './elastic.js';
import { isExact, type Job } from './job.js';
import type { Finding, JoinTree, KeySet, Measurement, ReleasedRows } from './model.js';
import { Pacer } from '../wire/pacer.js';
import { followingWeight, probesOf, runPipeline, weightOf } from './pipeline.js';
import { describeProbe, Prober } from './prober.js';
import type { ProbeOptions } from './probes/probe.js';
import { scheduleOf } from './schedule.js';

/** In the DP modes, the units that a group needs where the price is chosen, and where `dp_epsilon` fixes it. */
const FEWEST_UNITS = { chosen: 20, fixed: 3 };

export interface RunOptions extends Asker {
  readonly budget: Budget;
  /** Every measurement that the statement will release. */
  readonly measurements: readonly Measurement[];
  /** Keys that every payer has been shown before. */
  readonly remembered?: ReadonlyMap<Measurement, KeySet>;
  /** Draws only zeros, for an admin to see the effect of clipping alone. */
  readonly silent?: boolean;
}

interface Prepared extends Pick<Job, 'measurement' | 'schedule' | 'given' | 'mayRecount'> {
  /** In `dp_elastic` only. */
  readonly joins: JoinTree | undefined;
}

function prepare(original: Measurement, settings: Settings): Prepared {
  const elastic = settings.privacy_mode === 'dp_elastic' ? byRows(original) : undefined;
  const measurement = elastic ?? original;
  const given =
    settings.privacy_mode === 'pac'
      ? { sum: null, count: null, groups: null }
      : { sum: settings.dp_sum_bound, count: settings.dp_count_bound, groups: settings.dp_max_groups_contributed };
  const mayRecount = settings.privacy_timing && (settings.privacy_mode === 'pac' || settings.dp_epsilon === null);
  return { measurement, given, mayRecount, schedule: scheduleOf(measurement, given), joins: elastic?.joins };
}

function wholeWeight(prepared: Prepared, totals: number): number {
  return weightOf(prepared, totals) + (prepared.joins && isElastic(prepared.joins) ? Weight.stability : 0);
}

/** Throws a Refusal for a measurement that the mode cannot protect. */
export function checkProtectable(settings: Settings, measurements: readonly Measurement[]): void {
  if (settings.privacy_mode === 'dp_elastic') measurements.forEach(byRows);
}

/** The measurements of one statement. */
export class StatementRun {
  readonly #prepared: ReadonlyMap<Measurement, Prepared>;
  readonly #allowance: Allowance;
  readonly #accounts = new Map<Measurement, Account>();
  readonly #findings: Finding[] = [];
  #random: RandomSource | undefined;

  constructor(private readonly options: RunOptions) {
    const { settings, budget, measurements } = options;
    this.#prepared = new Map(measurements.map((measurement) => [measurement, prepare(measurement, settings)]));
    this.#allowance = allowanceOf(options, budget, (totals) =>
      [...this.#prepared.values()].reduce((sum, prepared) => sum + wholeWeight(prepared, totals), 0),
    );
  }

  /** With noise or guards off there is no guarantee, and so no price. */
  get #isPriced(): boolean {
    const { noise, fewestUnits } = this.#guards;
    return noise !== 'off' && fewestUnits !== null;
  }

  get ceiling(): Price {
    return this.#isPriced ? this.#allowance.ceiling : FREE;
  }

  get price(): Price {
    return this.#isPriced ? [...this.#accounts.values()].map(({ spent }) => spent).reduce(addPrices, FREE) : FREE;
  }

  /** Of the measurements released so far. */
  get findings(): readonly Finding[] {
    return this.#findings;
  }

  /** Unless the latest measurement is known to have many units. */
  get narrow(): boolean {
    return !this.#findings.at(-1)?.isBroad;
  }

  /** One at a time, and once each. It may run several statements on `runner`, which must all see one snapshot. */
  async measure(
    original: Measurement,
    parameters: readonly Parameter[],
    runner: SqlRunner,
    publicRunner: SqlRunner = runner,
  ): Promise<ReleasedRows> {
    const prepared = this.#prepared.get(original);
    if (!prepared || this.#accounts.has(original)) throw new Error('this measurement has nothing to spend');
    const { settings, budget } = this.options;
    const { ceiling, portion, totals, isFixed } = this.#allowance;
    const rho = wholeWeight(prepared, totals) * portion;
    const account = new Account({ rho, delta: (ceiling.delta * rho) / ceiling.rho });
    this.#accounts.set(original, account);

    const random = (this.#random ??= randomFor(settings.privacy_seed));
    const forUnits: Terms = { ...this.#guards, account, random, order: budget.order, portion, copies: 1 };
    const terms = prepared.joins
      ? { ...forUnits, copies: await copiesOfOneRow(prepared.joins, forUnits, runner) }
      : forUnits;
    const accuracy = isFixed ? 0 : settings.privacy_accuracy;
    const pacer = new Pacer();
    const { rows, ...finding } = await runPipeline({
      ...prepared,
      terms,
      accuracy,
      remembered: this.options.remembered?.get(original),
      lastStep: this.#lastStep(accuracy),
      totalsAllowance(moreFollow, reserved) {
        if (!isFixed) return totals * portion;
        const following = followingWeight(prepared) + (moreFollow ? CENTRING_WEIGHT : 0);
        return (rho - account.spent.rho - reserved - following * portion) / (moreFollow ? 2 : 1);
      },
      newPass: () => {
        const key = Buffer.from(Uint32Array.of(random.uint32(), random.uint32()).buffer);
        return new Prober(this.#probeOptions(prepared, key), parameters, runner, publicRunner, pacer);
      },
    });
    this.#findings.push(finding);
    return rows;
  }

  /** The SQL that would run, leaving out passes that depend on what the earlier ones find. */
  describe(measurement: Measurement): string[] {
    const prepared = prepare(measurement, this.options.settings);
    const options = this.#probeOptions(prepared, Buffer.alloc(8));
    return [
      ...(prepared.joins ? frequencyQueries(prepared.joins) : []),
      ...probesOf(prepared, isExact(this.#guards)).map((probe) => describeProbe(options, probe)),
    ];
  }

  get #guards(): Pick<Terms, 'noise' | 'fewestUnits'> {
    const { settings, silent } = this.options;
    const noise = silent ? 'silent' : 'on';
    if (settings.privacy_mode !== 'pac') {
      return { noise, fewestUnits: this.#allowance.isFixed ? FEWEST_UNITS.fixed : FEWEST_UNITS.chosen };
    }
    return { noise: settings.pac_mi === 0 ? 'off' : noise, fewestUnits: settings.pac_clip_support };
  }

  #lastStep(accuracy: number): LastStep {
    const { privacy_mode: mode, pac_mi: mi, pac_clip_scale: scales } = this.options.settings;
    if (mode !== 'pac') return dpTotals(accuracy);
    return mi === 0 ? noiselessTotals(!scales) : pacTotals({ mi, dropsOutliers: !scales });
  }

  #probeOptions({ measurement, given }: Prepared, key: Buffer): ProbeOptions {
    return {
      measurement,
      key,
      hasWorlds: this.options.settings.privacy_mode === 'pac',
      guarded: this.#guards.fewestUnits !== null,
      groupLimit: given.groups ?? undefined,
    };
  }
}
