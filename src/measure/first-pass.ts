/** The pass that decides which groups are shown, and tallies their lanes. */
import type { Group, Mechanism } from '../mechanisms/mechanism.js';
import type { Tally } from '../mechanisms/tally.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { allRows, copyFields, type Field, type Statement } from '../sql/values.js';
import type { Plan } from './plan.js';
import type { Prober } from './prober.js';
import { readMask } from './probes/hash.js';
import { allGroups, positions, sourceColumn, type Printer } from './probes/probe.js';
import { readTotals, totalsSql } from './probes/totals.js';
import { bestSliced } from './slices.js';
import type { Shown } from './stages/stage.js';
import { TallySink, talliesFor } from './tally-sink.js';

/** Limits on what one aggregation releases, which bound the memory it takes. */
const MOST_GROUPS = 250_000;
const MOST_CELLS = 1_000_000;

const FALSE = Buffer.of(0);

export interface FirstPass {
  readonly plan: Plan;
  readonly mechanism: Mechanism;
  /** Groups with fewer units are never shown. */
  readonly fewestUnits: number;
  /** Every key that may be shown, if keys need no selecting. */
  readonly publicKeys: string | undefined;
  /** Takes the number of units that reach each tier, and gives the most groups that a unit may count in. */
  readonly limitGroups?: (reaching: readonly (number | undefined)[]) => number;
}

interface Measured {
  readonly key: readonly Field[];
  readonly tallies: readonly Tally[];
  units: number;
}

export function firstProbe(
  { plan, fewestUnits }: Pick<FirstPass, 'plan' | 'fewestUnits'>,
  slices: number = 1,
): Printer {
  return (probe) => totalsSql(probe, allGroups(probe), { lanes: plan.lanes, centred: [], fewestUnits, slices });
}

function mostGroups(plan: Plan): number {
  return Math.min(MOST_GROUPS, Math.floor(MOST_CELLS / plan.slots.length));
}

function tooManyGroups(): Refusal {
  return new Refusal('too many groups in a private result', {
    sqlstate: SqlState.programLimitExceeded,
    detail: `One aggregation releases at most ${MOST_GROUPS} groups and ${MOST_CELLS} cells.`,
    hint: 'Group by coarser keys, filter the rows, or ask for fewer aggregates.',
  });
}

/** Calls `onGroup` for each group in order of its key. Only the group being read is held. */
async function measureGroups(prober: Prober, pass: FirstPass, onGroup: (measured: Measured) => void): Promise<void> {
  const { measurement, masks, groupLimit } = prober.options;
  const width = measurement.keys.length;
  const sliced = (slices: number): Statement => prober.statement(firstProbe(pass, slices));
  const statement = measurement.unit.columns.length > 0 ? await bestSliced(prober.runner, sliced) : sliced(1);
  const reaching: number[] = [];
  let current: Measured | undefined;
  await prober.runner.stream(statement, (row) => {
    const units = row.float8(width + 1);
    if (groupLimit === 'choose') {
      const tier = row.int4(width);
      if (row.holds(row.width - 1, FALSE)) return void (reaching[tier] = units);
      if (2 ** tier > pass.limitGroups!(reaching)) return;
    }
    if (!current?.key.every((part, index) => row.holds(index, part))) {
      if (current) onGroup(current);
      current = { key: copyFields(row, width), tallies: talliesFor(pass.plan.lanes), units: 0 };
    }
    current.units += units;
    readTotals(row, width + 2, readMask(masks, row, width), units, current.tallies);
  });
  pass.limitGroups?.(reaching);
  if (current) onGroup(current);
}

async function readPublicKeys(
  { runner, parameters, options }: Prober,
  select: string,
  most: number,
): Promise<Field[][]> {
  const keys = options.measurement.keys.map(sourceColumn);
  const sql = `SELECT DISTINCT ${keys.join(', ')} FROM (${select}) AS source ORDER BY ${positions(keys.length)}`;
  const rows = await allRows(runner, { sql: `${sql} LIMIT ${most + 1}`, parameters });
  if (rows.length > most) throw tooManyGroups();
  return rows;
}

/** Equal exactly for equal keys. */
export function nameOf(key: readonly Field[]): string {
  return key.map((part) => part?.toString('base64') ?? '-').join();
}

/** Gives the shown groups in order of their keys, having called `see` on each. */
export async function runFirstPass(
  prober: Prober,
  pass: FirstPass,
  see: (shown: Shown, tallies: readonly Tally[]) => void,
): Promise<Shown[]> {
  const { plan, mechanism, publicKeys } = pass;
  const { pacer } = prober;
  const groups: Shown[] = [];
  const sink = new TallySink(mechanism, plan.lanes, see);
  const show = (key: readonly Field[], group: Group | undefined, tallies: readonly Tally[]): void => {
    if (!group) return;
    const shown = { key, group, cells: [] };
    if (groups.push(shown) > mostGroups(plan)) throw tooManyGroups();
    sink.add(shown, tallies);
  };

  const grouped = prober.options.measurement.keys.length > 0;
  if (grouped && publicKeys === undefined) {
    await measureGroups(prober, pass, ({ key, units, tallies }) =>
      pacer.run(() => show(key, mechanism.select(units), tallies)),
    );
    await pacer.drain();
  } else {
    const keys = grouped ? await readPublicKeys(prober, publicKeys!, mostGroups(plan)) : [[]];
    const found = new Map<string, readonly Tally[] | undefined>();
    await pacer.each(keys, (key) => found.set(nameOf(key), undefined));
    if (plan.lanes.length > 0 || pass.limitGroups) {
      await measureGroups(prober, pass, ({ key, tallies }) => {
        if (found.has(nameOf(key))) found.set(nameOf(key), tallies);
      });
    }
    await pacer.each(keys, (key) => show(key, mechanism.open(), found.get(nameOf(key)) ?? talliesFor(plan.lanes)));
  }
  await sink.close(pacer);
  return groups;
}
