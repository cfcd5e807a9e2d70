/**
 * Bounds follow the size of the values, not their spread, so their noise would swamp an average of birth years, and any
 * square. Such aggregates first release a rough mean, and measure deviations from it in a further pass.
 */
import { clamp, clampCell, median, stretched, type Cell } from '../mechanisms/cell.js';
import { dpTotals } from '../mechanisms/dp/totals.js';
import type { Output } from '../mechanisms/pipeline/last-step.js';
import {
  clippingOf,
  concentrationOf,
  isHeavyTailed,
  rangeOf,
  type Shape,
  UNCLIPPED,
} from '../mechanisms/pipeline/shape.js';
import { SKETCH_WEIGHT, type Sketched } from '../mechanisms/pipeline/sketch.js';
import { Weight } from '../mechanisms/pipeline/weights.js';
import { sigmaAt } from '../mechanisms/primitives/gaussian.js';
import { Batches, type Decide, type FirstBatch } from './batches.js';
import { isExact, type Job, type Shown } from './job.js';
import { Lanes, type GivenBounds, type MeasuredLane } from './lanes.js';
import type { Measurement } from './model.js';
import { inputsOf, recipeFor, type Moment, type Recipe } from './moment-cells.js';
import { inputAt, scaleOf } from './probes/inputs.js';
import type { ProbeSql } from './probes/probe.js';
import { totalsReader, totalsSql } from './probes/totals.js';
import { perUnitDeviations } from './probes/unit-totals.js';
import type { Mean, Slotted } from './schedule.js';

/** The histograms of a centred pass get this part of the usual price. */
const SKETCH_SCALE = 0.6;
/** Of two looks at the centres and two centred passes, without their last step. */
export const CENTRING_WEIGHT = 2 * (Weight.centre + SKETCH_SCALE * SKETCH_WEIGHT);

const CENTRE_ACCURACY = 0.015;
/** Values are much alike if this share of the units' means is within a factor of four. */
const ALIKE = 0.85;
/** The error from bounds that is worth a further pass, where a unit has one row and where it may have several. */
const WORTH_A_PASS = { oneRow: 0.0005, several: 0.005 };
/** A group needs this many times the noise of a rough mean, or its deviations are too few to bound. */
const WORTH_CENTRING = 20;
/** A coarse input has this few digits before the point, or is seen to be a whole number up to this. */
const COARSE = { digits: 3, wholeUpTo: 16 };
/** About this many units could differ from all the rest unseen. */
const UNSEEN_UNITS = 300;
/** A centre whose error is over this share of the mean deviation is found again. */
const ROUGH = 0.4;
/** No input is larger, and no centre may be, or their squares could overflow. Likewise for the smallest. */
const LARGEST = 1e60;
/** A value this many standard errors outside its range shows that the range is wrong. */
const FAR_OUTSIDE = 3;

export interface Centring {
  /** Spreads, and averages that their bounds would swamp. */
  readonly centred: readonly Slotted<Moment>[];
  /** The other averages. Where the values are much alike, they ask for a small error. */
  readonly direct: readonly Slotted<Mean>[];
}

/**
 * Whether an input is a flag, a score or the like. Most units may share one value there, and bounds on the deviations
 * from it would clip away the few that a rate is about. So it is never centred.
 */
export function isCoarse(
  { measurement, schedule, terms }: Job,
  position: number,
  groups: readonly Sketched[],
): boolean {
  const input = inputAt(measurement, position);
  const scale = scaleOf(input);
  if (isExact(terms) || input.kind !== 'number' || scale === undefined) return false;
  const { values } = schedule.means.get(position)!;
  const top = Math.max(...groups.flatMap(({ shapes }) => rangeOf(shapes[values]!).map(Math.abs)));
  return (input.precision ?? Infinity) - scale <= COARSE.digits || (scale === 0 && top <= COARSE.wholeUpTo);
}

export function chooseCentring(job: Job, { groups }: FirstBatch): Centring {
  const { schedule, terms, measurement, given, lastStep } = job;
  const worth = measurement.unit.oneRowEach ? WORTH_A_PASS.oneRow : WORTH_A_PASS.several;
  const typical = (of: (group: Sketched) => number): number => median(groups.map(of).filter(Number.isFinite)) ?? NaN;
  const centred: Slotted<Moment>[] = [];
  const direct: Slotted<Mean>[] = [];
  for (const moment of schedule.moments) {
    const mean = schedule.means.get(inputsOf(moment)[0])!;
    const isAlike = typical(({ shapes }) => concentrationOf(shapes[mean.values]!, shapes[mean.over!]!)) > ALIKE;
    const floorError = (group: Sketched): number =>
      lastStep.floorError(terms, schedule.lanes[mean.lane]!, group, mean.lane);
    const isLarge = typical(({ weight }) => weight) > WORTH_CENTRING * sigmaAt(terms, Weight.centre * terms.portion);
    const isSwamped =
      isAlike &&
      isLarge &&
      !isCoarse(job, inputsOf(moment)[0], groups) &&
      given.sum === null &&
      terms.fewestUnits !== null &&
      typical(floorError) > worth;
    if (isSwamped || moment.kind !== 'avg') centred.push(moment);
    else direct.push({ ...mean, slot: moment.slot, accuracy: isAlike ? worth / 2 : undefined });
  }
  return { centred, direct };
}

/** Releases a rough mean of each input, as a move from the group's centre so far. */
export function centreFinder(
  { terms, lastStep }: Job,
  lanes: readonly MeasuredLane[],
  means: ReadonlyMap<number, Output>,
  { sample }: FirstBatch,
): ReturnType<Decide> {
  const step = terms.noise === 'off' ? lastStep : dpTotals(CENTRE_ACCURACY);
  const answers = step.start({
    terms,
    lanes,
    outputs: [...means.values()],
    sample,
    rho: Weight.centre * terms.portion,
  });
  return ({ centres }, sketched) => {
    const cells = answers.cellsOf(sketched);
    [...means.keys()].forEach((input, index) => {
      const move = cells[index];
      if (!move) return;
      const value = clamp(move.value + (centres.get(input)?.value ?? 0), -LARGEST, LARGEST);
      centres.set(input, { ...move, value: Math.abs(value) < 1 / LARGEST ? 0 : value });
    });
  };
}

/** Keeps an average within the released bounds of its values, unless it shows that they missed something. */
export function withinRange(cell: Cell | null, values: Shape): Cell | null {
  if (!cell || cell.stderr === 0 || values.length === 0) return cell;
  const range = rangeOf(values);
  const outside = Math.max(range[0] - cell.value, cell.value - range[1]);
  if (outside > FAR_OUTSIDE * cell.stderr) return cell;
  const { value, low } = clampCell(cell, ...range);
  // An unseen tail may lie past the far edge of the range, but not past zero.
  return { ...cell, value, low: range[0] === 0 ? low : Math.min(value, cell.low), high: Math.max(value, cell.high) };
}

/**
 * Allows for what centred bounds may have clipped. A heavy tail's spread may be any amount larger. Where the deviations
 * are all alike, most units share one value, and a few others could be anywhere in the range.
 */
function withUnseen(cell: Cell, { kind }: Moment, values: Shape, deviations: Shape, weight: number): Cell {
  if (cell.stderr === 0) return cell;
  const isShared = concentrationOf(deviations, []) > ALIKE;
  if (kind === 'variance' || kind === 'stddev')
    return isShared || isHeavyTailed(values) ? { ...cell, high: Infinity } : cell;
  if (kind !== 'avg' || !isShared) return cell;
  const [low, high] = rangeOf(values).map(
    (edge) => Math.abs(edge - cell.value) * Math.min(1, UNSEEN_UNITS / weight),
  ) as [number, number];
  return { ...stretched(cell, low, high), stderr: Math.hypot(cell.stderr, (low + high) / 4) };
}

interface CentredPass {
  readonly lanes: readonly MeasuredLane[];
  readonly outputs: readonly Output[];
  /** The mean deviation of each centred input. */
  readonly means: ReadonlyMap<number, Output>;
  readonly recipes: readonly Slotted<{ readonly moment: Moment; readonly recipe: Recipe }>[];
  probe(groups: readonly Shown[]): ProbeSql;
}

export function centredPass(
  measurement: Measurement,
  given: GivenBounds,
  moments: readonly Slotted<Moment>[],
  countsRows: boolean,
): CentredPass {
  const centred = [...new Set(moments.flatMap(inputsOf))];
  const lanes = new Lanes(measurement, given);
  const outputs: Output[] = [];
  const place = (output: Output): number => {
    const known = outputs.findIndex(({ lane, over }) => lane === output.lane && over === output.over);
    return known < 0 ? outputs.push(output) - 1 : known;
  };
  const rowsOf = (input: number): number => lanes.add({ kind: 'count', input });
  const means = new Map<number, Output>();
  const wants = {
    mean(inputs: readonly number[], counted: number): number {
      const output = { lane: lanes.add({ kind: 'moment', inputs }), over: rowsOf(counted), isMean: true };
      if (inputs.length === 1) means.set(inputs[0]!, output);
      return place(output);
    },
    rows: (counted: number): number | undefined => (countsRows ? place({ lane: rowsOf(counted) }) : undefined),
  };
  const recipes = moments.map((moment) => ({ moment, slot: moment.slot, recipe: recipeFor(moment, wants) }));
  return {
    lanes: lanes.all,
    outputs,
    means,
    recipes,
    probe: (groups) => (probe) => {
      const values = centred.map((input) => groups.map((group) => group.centres.get(input)?.value ?? 0));
      const units = perUnitDeviations(probe, lanes.all, { groups, centred, values });
      return totalsSql(probe, { lanes: lanes.all, keys: ['k0'], slices: [units] });
    },
  };
}

function isRough({ means }: CentredPass, groups: readonly Shown[], first: FirstBatch): boolean {
  return [...means].some(([input, { lane, over = lane }]) => {
    const shares = first.groups.map(({ shapes }, index) => {
      const [deviations, rows] = [lane, over].map((position) => clippingOf(shapes[position]!, UNCLIPPED).kept);
      return ((groups[index]!.centres.get(input)?.stderr ?? 0) * rows!) / deviations!;
    });
    return (median(shares.filter(Number.isFinite)) ?? 0) > ROUGH;
  });
}

/** Fills the cells of some moments. If the centres prove rough, it finds them once more. */
export async function measureCentred(
  job: Job,
  groups: readonly Shown[],
  moments: readonly Slotted<Moment>[],
): Promise<void> {
  const { terms, lastStep } = job;
  const pass = centredPass(job.measurement, job.given, moments, terms.noise === 'off');
  const { lanes, outputs } = pass;
  const answer: Decide = ({ sample, reserved }) => {
    const answers = lastStep.start({ terms, lanes, outputs, sample, rho: job.totalsAllowance(false, reserved) });
    return (shown, sketched) => {
      const centres = new Map([...shown.centres].map(([input, { value }]) => [input, value]));
      const cells = answers.cellsOf(sketched);
      for (const { moment, slot, recipe } of pass.recipes) {
        const [input] = inputsOf(moment);
        const values = shown.shapes.get(job.schedule.means.get(input)!.values)!;
        const deviations = centres.has(input) ? sketched.shapes[pass.means.get(input)!.lane]! : [];
        const bare = recipe({ cells, centres });
        const cell = bare && withUnseen(bare, moment, values, deviations, shown.weight);
        shown.cells[slot] = moment.kind === 'avg' ? withinRange(cell, values) : cell;
      }
    };
  };
  const run = async (decide: Decide): Promise<void> => {
    const prober = job.newPass();
    const statement = await prober.pacer.step(() => prober.statement(pass.probe(groups)));
    const batches = await prober.pacer.step(() => new Batches(job, lanes, groups, decide, SKETCH_SCALE));
    const add = totalsReader(prober.options, lanes, 1);
    await prober.runner.stream(statement, (row) => add(batches.talliesOf(row.int4(0) - 1), row));
    batches.close();
  };
  let again = false;
  await run((first) => {
    again = !isExact(terms) && isRough(pass, groups, first);
    return again
      ? centreFinder(
          job,
          lanes,
          new Map([...pass.means].filter(([input]) => groups.some(({ centres }) => centres.has(input)))),
          first,
        )
      : answer(first);
  });
  if (again) await run(answer);
}
