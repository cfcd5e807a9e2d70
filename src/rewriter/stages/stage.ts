import type { Measurement } from '../../measure/model.js';
import type { PrivacyMode } from '../../settings/model.js';
import { citextAsText } from '../guard/spelling.js';
import { cannotGuard } from '../guard/tools.js';
import { filter, form, ref } from '../plan/build.js';
import { flatten } from '../plan/join-block.js';
import { publicRowsFor } from '../plan/public-rows.js';
import type { Expr, Plan, PlanOf, Measure } from '../plan/nodes.js';
import { columnsRead, ownExprs, partsOf, subplansOf } from '../plan/traverse.js';
import { isCitext, type Types } from '../plan/types.js';
import { type Item, numbered } from '../print/block.js';
import type { Dialect } from '../print/dialect.js';
import type { RowPrinter } from '../print/expressions.js';
import { Printer } from '../print/printer.js';
import { type FanOut, fanOutsOf, type FrequencyQuestion, MAX_FAN_OUT } from '../privacy/growth.js';
import { workOf } from '../work/work.js';
import { type CellPlace, Cells, type PassFraction } from './cells.js';
import { extentOf, mostSent } from './extent.js';
import { joinKeysOf } from './join-keys.js';
import { joinTreeOf } from './join-tree.js';
import { carrierOf } from './key-carrier.js';
import { isOnOneServer, type SpelledInputs, spellLocally } from './local-inputs.js';
import type { Stage } from './model.js';
import { forBlindPlanner } from './opaque.js';
import { withShuffles } from './shuffles.js';
import { unitColumnsOf, unitIdentityOf } from './unit-identity.js';
import { withWideRanges } from './wide-ranges.js';

export interface PrintedStage extends Omit<Stage, 'bindings'> {
  /** For each output of the measure. */
  readonly places: readonly CellPlace[];
}

export interface StageContext {
  readonly dialect: Dialect;
  readonly mode: PrivacyMode;
  /** The planner is to see none of the query's constants. */
  readonly opaque: boolean;
  readonly types: Types;
  readonly passFraction: PassFraction;
  /** Gives the SQL for a secret int8. */
  readonly secret: () => string;
}

/** Prints everything that the service connection runs for one measure. */
export function printStage(
  measure: Measure,
  { dialect, mode, opaque, types, passFraction, secret }: StageContext,
): PrintedStage {
  const rows = filter(measure.input, measure.wanted ? [measure.wanted] : []);
  const keys = measure.keys.map(({ expr }) => expr);
  const unitColumns = unitColumnsOf(measure.unit).map((column) => ref(column));
  const unit = unitIdentityOf(rows, measure.unit, keys);
  const measured: PlanOf<'aggregate'> = { ...measure, kind: 'aggregate', input: rows };
  const joinKeys = joinKeysOf(measured);
  const shuffled = opaque ? withShuffles(rows, secret, types) : rows;
  const printing = opaque ? forBlindPlanner(withWideRanges(dialect, measured), measured, joinKeys) : dialect;
  const select: Printer['select'] = (...args) => new Printer(printing).select(...args);
  // The groups are the same, and no text is slow to compare. But another server would not be asked to make them.
  const hasBytewiseKeys = isOnOneServer(types.catalog);
  const keyItems = (row: RowPrinter): Item[] =>
    keys.map((key, index) => {
      if (key.type.element !== 0)
        throw cannotGuard('grouping by an array', key.location, 'Use array_to_string, or unnest it.');
      const { sql } = row.releasedKey(key);
      const grouped = hasBytewiseKeys && key.type.collation !== 0 ? `((${sql}) COLLATE "C")` : sql;
      return { sql: carrierOf(key.type, types).pack(grouped), name: `k${index + 1}` };
    });

  const fanOuts = fanOutsOf(measured, opaque ? joinKeys.acrossUnits : new Set());
  let printed: { cells: Cells; places: CellPlace[]; local?: SpelledInputs; others: string[] } | undefined;
  const selected = select(shuffled, [...ownExprs(measure), ...unitColumns], (row) => {
    const cells = new Cells(rows, row, passFraction);
    const places = measure.outputs.map((output) => cells.place(output));
    const local = isOnOneServer(types.catalog) ? spellLocally(cells, row) : undefined;
    const unitItems = unitColumns.map((column, index) => ({
      sql: isCitext(column.type) ? citextAsText(row.sql(column)) : row.sql(column),
      name: `u${index + 1}`,
    }));
    const others = [...keyItems(row), ...unitItems];
    printed = { cells, places, local, others: others.map(({ name }) => name) };
    return [...others, ...(local ?? cells).items];
  });
  const { cells, places, local, others } = printed as NonNullable<typeof printed>;

  const maxFrequency = (plan: Plan, columns: readonly Expr[]): string => {
    const present = filter(
      plan,
      columns.map((column) => form('is not null', types.bool, [column])),
    );
    const values = select(present, columns, (row) => numbered(columns.map((column) => row.value(column))));
    if (columns.length === 0)
      return `SELECT count(*) FROM (SELECT FROM (${values}) every_row LIMIT ${MAX_FAN_OUT + 1}) some_rows`;
    const counts = `SELECT count(*) AS n FROM (${values}) every_row GROUP BY ${columns.map((_, index) => `c${index + 1}`).join(', ')}`;
    return `SELECT COALESCE(max(n), 0) FROM (${counts}) counts`;
  };
  const spelled = (fanOut: FanOut<FrequencyQuestion>): FanOut<string> => {
    if (typeof fanOut === 'number' || 'rowsOf' in fanOut) return fanOut;
    if ('frequency' in fanOut) return { frequency: maxFrequency(fanOut.frequency.plan, fanOut.frequency.by) };
    return { combine: fanOut.combine, terms: fanOut.terms.map(spelled) };
  };

  const keyRows = keys.length === 0 ? undefined : publicKeyRows(rows, keys);
  const measurement: Measurement = {
    source: local?.source(selected, others) ?? selected,
    keys: keys.map(({ type }, index) => {
      const { oid, array } = carrierOf(type, types).type;
      return { column: `k${index + 1}`, type: { oid, array } };
    }),
    unit,
    inputs: (local ?? cells).inputs,
    aggregates: cells.aggregates,
    publicKeys: keyRows && select(keyRows, keys, keyItems),
    joins:
      mode === 'dp_elastic' && subplansOf(measure).length === 0
        ? joinTreeOf(rows, (scan, by) =>
            maxFrequency(
              scan,
              by.map((column) => ref(column)),
            ),
          )
        : undefined,
  };
  return {
    measurement,
    places,
    fanOuts: fanOuts.map(spelled),
    work: workOf({ ...measured, input: shuffled }, dialect, hasBytewiseKeys),
    extent: { ...extentOf(measured, types.catalog), mostSent: mostSent(measurement), ...joinKeys.risks },
  };
}

function publicKeyRows(rows: Plan, keys: readonly Expr[]): Plan | undefined {
  const isPlain = keys.flatMap(partsOf).every((part) => part.kind !== 'subquery');
  const read = keys.flatMap(columnsRead);
  return isPlain && read.length > 0 ? publicRowsFor(flatten(rows), read) : undefined;
}
