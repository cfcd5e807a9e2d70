/** One measurement from start to end: size, keys, bounds and totals, then any passes that follow from them. */
import { clampCell } from '../mechanisms/cell.js';
import { KEYS_WEIGHT } from '../mechanisms/pipeline/keys.js';
import { SIZE_WEIGHT } from '../mechanisms/pipeline/size.js';
import { SKETCH_WEIGHT } from '../mechanisms/pipeline/sketch.js';
import { Weight } from '../mechanisms/pipeline/weights.js';
import { Pacer } from '../wire/pacer.js';
import type { Decide } from './batches.js';
import {
  centredPass,
  centreFinder,
  CENTRING_WEIGHT,
  chooseCentring,
  isCoarse,
  measureCentred,
  withinRange,
} from './centring.js';
import { distinctProbe, measureDistinct } from './distinct.js';
import { firstProbe, runFirstPass } from './first-pass.js';
import { type Job, Shown } from './job.js';
import type { Finding, ReleasedRows } from './model.js';
import { inputsOf, type Moment } from './moment-cells.js';
import { inputAt } from './probes/inputs.js';
import type { ProbeSql } from './probes/probe.js';
import type { Slotted } from './schedule.js';
import { firstSearchProbe, measureExtreme, measureQuantiles } from './searches.js';

/** The most, in portions, that the searches and distinct counts may spend. They come last. */
export function followingWeight({ schedule }: Pick<Job, 'schedule'>): number {
  const { extremes, quantiles, distincts } = schedule;
  return extremes.length * Weight.extreme + quantiles.length * Weight.quantiles + distincts.length * Weight.distinct;
}

/** The most, in portions, that a measurement may spend, if each last step may spend `totals`. */
export function weightOf(job: Pick<Job, 'measurement' | 'schedule' | 'mayRecount'>, totals: number): number {
  const { measurement, schedule } = job;
  return (
    SIZE_WEIGHT +
    (measurement.keys.length > 0 ? KEYS_WEIGHT : job.mayRecount ? Weight.recount : 0) +
    (schedule.lanes.length > 0 ? SKETCH_WEIGHT : 0) +
    (schedule.totals.length + schedule.moments.length > 0 ? totals : 0) +
    (schedule.moments.length > 0 ? CENTRING_WEIGHT + totals : 0) +
    followingWeight(job)
  );
}

/** The first probe of each pass, leaving out those that depend on what earlier ones find. */
export function probesOf(job: Pick<Job, 'measurement' | 'schedule' | 'given'>, exact: boolean): ProbeSql[] {
  const { measurement, schedule, given } = job;
  const spreads = schedule.moments.filter(({ kind }) => kind !== 'avg');
  return [
    firstProbe(schedule.lanes),
    ...(spreads.length > 0 ? [centredPass(measurement, given, spreads, exact).probe([])] : []),
    ...schedule.distincts.map(({ input }) => distinctProbe(inputAt(measurement, input), exact, [])),
    ...schedule.extremes.map(({ input, kind }) => firstSearchProbe(inputAt(measurement, input), kind, exact)),
    ...schedule.quantiles.map(({ input }) => firstSearchProbe(inputAt(measurement, input), 'rows', exact)),
  ];
}

/** A group that is this many times as large is hardly changed by those that went unnoticed. */
const DWARFS = 5;

export async function runPipeline(job: Job): Promise<Finding & { readonly rows: ReleasedRows }> {
  const { measurement, schedule, terms, lastStep } = job;
  const { lanes, means, quantiles, distincts } = schedule;
  let centred: readonly Slotted<Moment>[] = [];
  let gainInDp: number | undefined;

  const decide: Decide = (first) => {
    const centring = chooseCentring(job, first);
    ({ centred } = centring);
    const lanesToKeep = [
      ...[...quantiles, ...distincts].map(({ lane }) => lane),
      ...centred.map((moment) => means.get(inputsOf(moment)[0])!.values),
    ];
    const inputs = centred.flatMap(inputsOf).filter((input) => !isCoarse(job, input, first.groups));
    const toCentre = new Map(inputs.map((input) => [input, means.get(input)!]));
    const findCentres = inputs.length > 0 ? centreFinder(job, lanes, toCentre, first) : undefined;
    const outputs = [...schedule.totals.map(({ output }) => output), ...centring.direct];
    const request = { terms, lanes, outputs, sample: first.sample };
    const answers =
      outputs.length > 0
        ? lastStep.start({ ...request, rho: job.totalsAllowance(centred.length > 0, first.reserved) })
        : undefined;
    gainInDp = answers?.gainInDp;
    return (shown, sketched) => {
      const { shapes } = sketched;
      for (const lane of lanesToKeep) shown.shapes.set(lane, shapes[lane]!);
      findCentres?.(shown, sketched);
      const cells = answers?.cellsOf(sketched) ?? [];
      schedule.totals.forEach(({ slot, output, toDomain }, index) => {
        const cell = cells[index] ?? null;
        // A count that was seen is not zero. Noise must not make it so, or dividing by it would fail now and then.
        const isSeen =
          output.over === undefined && lanes[output.lane]!.range !== 'real' && shapes[output.lane]!.length > 0;
        shown.cells[slot] = toDomain(cell && isSeen && terms.noise !== 'off' ? clampCell(cell, 1) : cell);
      });
      centring.direct.forEach(({ slot, values }, index) => {
        shown.cells[slot] = withinRange(cells[schedule.totals.length + index] ?? null, shapes[values]!);
      });
    };
  };

  const { size, groups, hidden, few, threshold, selected } = await runFirstPass(job, decide);
  if (groups.length > 0) {
    if (centred.length > 0) await measureCentred(job, groups, centred);
    for (const distinct of distincts) await measureDistinct(job, groups, distinct);
    for (const extreme of schedule.extremes) await measureExtreme(job, groups, extreme);
    for (const ranks of quantiles) await measureQuantiles(job, groups, ranks);
  }
  const shown = groups.length === 0 && measurement.keys.length === 0 ? [new Shown([], 0)] : groups;
  const rows: ReleasedRows[number][] = [];
  await new Pacer().each(shown, ({ key, cells }) =>
    rows.push({ key, cells: schedule.slots.map((slot) => cells[slot] ?? null) }),
  );
  const hiddenShare = hidden === 0 ? 0 : groups.length === 0 ? 1 : Math.min(0.99, hidden / size.units);
  const unseenShare = groups.some(({ weight }) => weight < DWARFS * few) ? Math.min(1, few / size.units) : 0;
  return { rows, isBroad: size.isBroad, hiddenShare, unseenShare, threshold, selected, gainInDp };
}
