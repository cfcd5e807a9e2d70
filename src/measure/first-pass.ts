/** The pass that counts the units, selects the groups and tallies their lanes, in one statement. */
import { type Amounts, KeySelector, lightestGroup, type Selected } from '../mechanisms/pipeline/keys.js';
import { countUnits, type Size } from '../mechanisms/pipeline/size.js';
import { seal, sumOf, type Exact } from '../mechanisms/primitives/exact.js';
import { Tally } from '../mechanisms/primitives/tally.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { copyFields, float8Field, TypeOid, type Field, type Row, type Statement } from '../sql/values.js';
import { Batches, type Decide } from './batches.js';
import { type Job, Shown } from './job.js';
import { knownKeys } from './known-keys.js';
import type { MeasuredLane } from './lanes.js';
import type { KeySet } from './model.js';
import type { Prober } from './prober.js';
import type { ProbeSql } from './probes/probe.js';
import { Section, selectingSql, slicedTotals, totalsReader, totalsSql } from './probes/totals.js';
import { streamSliced } from './slices.js';

/** Limits on what one aggregation releases, which bound the memory it takes. */
const MOST_GROUPS = 250_000;
const MOST_CELLS = 1_000_000;

export interface FirstPass extends Omit<Selected<never>, 'groups'> {
  readonly size: Size;
  /** In order of their keys. */
  readonly groups: readonly Shown[];
  readonly selected?: KeySet | undefined;
}

export function firstProbe(lanes: readonly MeasuredLane[], lightest: number = 1, slices: number = 1): ProbeSql {
  return (probe) => {
    const totals = slicedTotals(probe, lanes, slices);
    if (totals.keys.length === 0) return totalsSql(probe, totals);
    const least = { type: TypeOid.float8, format: 'binary', value: float8Field(lightest) } as const;
    return selectingSql(probe, totals, lightest > 0 ? probe.bind('lightest', least) : undefined);
  };
}

async function read({ schedule }: Job, prober: Prober, lightest: number, onRow: (row: Row) => void): Promise<void> {
  const sliced = (slices: number): Statement => prober.statement(firstProbe(schedule.lanes, lightest, slices));
  const hasUnits = prober.options.measurement.unit.columns.length > 0;
  await (hasUnits ? streamSliced(prober, sliced, onRow) : prober.runner.stream(sliced(1), onRow));
}

/** Equal exactly for equal keys. */
export function nameOf(key: readonly Field[]): string {
  return key.map((part) => part?.toString('base64') ?? '-').join();
}

function tooManyGroups(): Refusal {
  return new Refusal('too many groups in a private result', {
    sqlstate: SqlState.programLimitExceeded,
    detail: `One aggregation releases at most ${MOST_GROUPS} groups and ${MOST_CELLS} cells.`,
    hint: 'Group by coarser keys, filter the rows, or ask for fewer aggregates.',
  });
}

function noDelta(): Refusal {
  return new Refusal('cannot select group keys with a privacy budget whose delta is 0', {
    sqlstate: SqlState.configurationLimitExceeded,
    hint: 'Group by a column of a small public table, or ask a DBA for a budget with DELTA above 0.',
  });
}

async function readWhole(job: Job, prober: Prober, decide: Decide): Promise<FirstPass> {
  const { lanes } = job.schedule;
  const tallies = lanes.map(() => new Tally());
  const add = totalsReader(prober.options, lanes, 0);
  let units = seal(0);
  await read(job, prober, 0, (row) => {
    units = sumOf([units, seal(row.float8(1))]);
    add(tallies, row);
  });
  const size = countUnits(job.terms, units, job.mayRecount);
  const groups = size.isShown ? [new Shown([], size.units)] : [];
  if (size.isShown && lanes.length > 0) new Batches(job, lanes, groups, decide).close([tallies]);
  return { size, groups, hidden: 0, few: 0, threshold: 0 };
}

/** Takes the rows of the first two sections, and then says which groups are shown. */
interface KeyReader {
  start(row: Row): void;
  add(row: Row): void;
  select(): FirstPass;
}

function keyReader(job: Job, known: readonly (readonly Field[])[] | undefined, lightest: number): KeyReader {
  const { terms, measurement, schedule } = job;
  const width = measurement.keys.length;
  const most = Math.min(MOST_GROUPS, Math.floor(MOST_CELLS / schedule.slots.length));
  const remembered = known ? undefined : job.remembered;
  const listed = known ?? remembered?.groups.map(({ key }) => key) ?? [];
  const found = new Map<string, Amounts>(listed.map((key) => [nameOf(key), [seal(0), seal(0)]]));
  let started: { size: Size; units: Exact; selector: KeySelector<readonly Field[]> };
  return {
    start(row: Row): void {
      const units = seal(row.float8(width + 2));
      const size = countUnits(terms, units);
      const items = known ? { publicCount: known.length } : { lightest };
      started = { size, units, selector: new KeySelector(terms, size, items, most, remembered !== undefined) };
    },
    add(row: Row): void {
      const [weight, mass] = [seal(row.float8(width + 1)), seal(row.float8(width + 2))];
      const name = found.size > 0 ? nameOf(copyFields(row, width)) : '';
      if (found.has(name)) found.set(name, [weight, mass]);
      if (!known) started.selector.offer(weight, mass, () => copyFields(row, width));
    },
    select(): FirstPass {
      const { size, units, selector } = started;
      for (const key of known ?? []) selector.offer(...found.get(nameOf(key))!, () => key);
      const recalled = remembered && selector.recall(remembered, units, [...found.values()]);
      const outcome = recalled ?? selector.select(units);
      const { groups, ...rest } = outcome;
      if (groups.length > most) throw tooManyGroups();
      const isNew = !known && !recalled && terms.noise !== 'off' && terms.fewestUnits !== null;
      return {
        size,
        ...rest,
        selected: isNew ? outcome : undefined,
        groups: groups.map(({ key, weight }) => new Shown(key, weight)),
      };
    },
  };
}

/** Gives the position, among the shown groups, of the group whose first row this is. */
type PlaceOf = (row: Row) => number | undefined;

function byName(groups: readonly Shown[], width: number): PlaceOf {
  const places = new Map(groups.map(({ key }, index) => [nameOf(key), index]));
  return (row) => places.get(nameOf(copyFields(row, width)));
}

/** For groups that were selected from these rows, and so come in their order. */
function inTurn(groups: readonly Shown[]): PlaceOf {
  let next = 0;
  return (row) => (groups[next]?.key.every((part, index) => row.holds(index, part)) ? next++ : undefined);
}

async function readGroups(job: Job, prober: Prober, decide: Decide): Promise<FirstPass> {
  const { terms, measurement, schedule } = job;
  const width = measurement.keys.length;
  const selects = terms.noise !== 'off' && terms.fewestUnits !== null;
  const known = selects ? await knownKeys(prober) : undefined;
  if (selects && !known && terms.account.limit.delta === 0) throw noDelta();
  // The mass of a known or remembered group is needed however light it is.
  const lightest = known || job.remembered ? 0 : lightestGroup(terms);
  const keys = keyReader(job, known, lightest);
  const add = totalsReader(prober.options, schedule.lanes, width);

  let selected: { pass: FirstPass; placeOf: PlaceOf; batches: Batches | undefined } | undefined;
  const select = (): NonNullable<typeof selected> => {
    const pass = keys.select();
    const hasCells = pass.groups.length > 0 && schedule.lanes.length > 0;
    const placeOf = known || (job.remembered && !pass.selected) ? byName(pass.groups, width) : inTurn(pass.groups);
    return { pass, placeOf, batches: hasCells ? new Batches(job, schedule.lanes, pass.groups, decide) : undefined };
  };
  let current: { key: readonly Field[]; tallies: readonly Tally[] | undefined } | undefined;
  await read(job, prober, lightest, (row) => {
    const section = row.int4(row.width - 1);
    if (section === Section.size) return keys.start(row);
    if (section === Section.groups) return keys.add(row);
    const { placeOf, batches } = (selected ??= select());
    if (!current?.key.every((part, index) => row.holds(index, part))) {
      const key = copyFields(row, width);
      const place = placeOf(row);
      current = { key, tallies: place === undefined ? undefined : batches?.talliesOf(place) };
    }
    if (current.tallies) add(current.tallies, row);
  });
  const { pass, batches } = selected ?? select();
  batches?.close();
  return pass;
}

export function runFirstPass(job: Job, decide: Decide): Promise<FirstPass> {
  return (job.measurement.keys.length > 0 ? readGroups : readWhole)(job, job.newPass(), decide);
}
