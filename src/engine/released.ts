import { randomBytes } from 'node:crypto';
import type { Measurement, ReleasedRows } from '../measure/model.js';
import type { Cell } from '../mechanisms/cell.js';
import { nth } from '../rewriter/plan/build.js';
import type { CellPart } from '../rewriter/plan/nodes.js';
import type { Binding, Stage } from '../rewriter/stages/model.js';
import { arrayParameter, elementsOf, float8Array } from '../sql/arrays.js';
import { type Field, type Parameter, TypeOid } from '../sql/values.js';
import { Pacer } from '../wire/pacer.js';
import type { Summary } from './notices.js';

/** What one stage released, as Postgres arrays: one for each key, then one for each part of each cell. */
export type StageArrays = readonly Parameter[];

/** Error bars are free, so they are always kept, and a later question for them gets the same cell. */
const PARTS: readonly CellPart[] = ['value', 'stderr', 'low', 'high'];

/** The open end of an interval is NULL. */
const known = (value = NaN): number | null => (Number.isFinite(value) ? value : null);

export async function toArrays(rows: ReleasedRows, measurement: Measurement): Promise<StageArrays> {
  const pacer = new Pacer();
  const keys = measurement.keys.map((): Field[] => []);
  const parts = measurement.aggregates.map(() => PARTS.map((): (number | null)[] => []));
  await pacer.each(rows, ({ key, cells }) => {
    keys.forEach((column, index) => column.push(key[index] ?? null));
    parts.forEach((columns, index) =>
      columns.forEach((column, part) => column.push(known(cells[index]?.[PARTS[part]!]))),
    );
  });
  const arrays: Parameter[] = [];
  await pacer.each(measurement.keys.entries(), ([index, { type }]) =>
    arrays.push(arrayParameter(type, nth(keys, index))),
  );
  await pacer.each(parts.flat(), (column) => arrays.push(float8Array(column)));
  return arrays;
}

export async function arraysOf(rows: readonly ReleasedRows[], stages: readonly Stage[]): Promise<StageArrays[]> {
  const arrays: StageArrays[] = [];
  for (const [index, { measurement }] of stages.entries()) arrays.push(await toArrays(nth(rows, index), measurement));
  return arrays;
}

export function parametersFor(
  bindings: readonly Binding[],
  stages: readonly Stage[],
  constants: readonly Field[],
  released: readonly StageArrays[],
): Parameter[] {
  return bindings.map((binding) => {
    if ('secret' in binding) return { type: TypeOid.int8, format: 'binary', value: randomBytes(8) };
    if ('constant' in binding)
      return { type: binding.type, format: 'binary', value: constants[binding.constant] ?? null };
    const { measurement } = nth(stages, binding.stage);
    const position =
      'key' in binding
        ? binding.key
        : measurement.keys.length + binding.cell * PARTS.length + PARTS.indexOf(binding.part);
    return nth(nth(released, binding.stage), position);
  });
}

export interface Outcome {
  readonly released: readonly StageArrays[];
  readonly summary: Summary;
}

/** The form in which the ledger stores an outcome: a line of JSON, then each array's type, length and bytes. */
export function packOutcome({ released, summary }: Outcome): Buffer {
  const pieces = released.flat().flatMap(({ type, value }) => {
    const header = Buffer.alloc(8);
    header.writeUInt32BE(type);
    header.writeUInt32BE(value?.length ?? 0, 4);
    return value ? [header, value] : [header];
  });
  return Buffer.concat([Buffer.from(`${JSON.stringify(summary)}\n`), ...pieces]);
}

/** How many keys and cells a stage's rows have. */
export interface Width {
  readonly keys: number;
  readonly cells: number;
}

export const widthOf = ({ measurement }: Stage): Width => ({
  keys: measurement.keys.length,
  cells: measurement.aggregates.length,
});

export function unpackOutcome(packed: Buffer, widths: readonly Width[]): Outcome {
  let offset = packed.indexOf('\n') + 1;
  const summary = JSON.parse(packed.toString('utf8', 0, offset)) as Summary;
  const next = (): Parameter => {
    const [type, length] = [packed.readUInt32BE(offset), packed.readUInt32BE(offset + 4)];
    offset += 8 + length;
    return { type, format: 'binary', value: packed.subarray(offset - length, offset) };
  };
  const released = widths.map(({ keys, cells }) => Array.from({ length: keys + cells * PARTS.length }, next));
  return { released, summary };
}

/** From a cell's parts in their order, where null is an open end. */
export function cellFrom([value, stderr, low, high]: readonly (number | null | undefined)[]): Cell | null {
  if (value === null || value === undefined) return null;
  return { value, stderr: stderr ?? Infinity, low: low ?? -Infinity, high: high ?? Infinity };
}

export function unpackRows(packed: Buffer, widths: readonly Width[]): ReleasedRows[] {
  return unpackOutcome(packed, widths).released.map((arrays, stage) => {
    const { keys, cells } = nth(widths, stage);
    const columns = arrays.map(elementsOf);
    const part = (cell: number, which: number, row: number): number | undefined =>
      columns[keys + cell * PARTS.length + which]?.[row]?.readDoubleBE();
    return Array.from({ length: columns[0]?.length ?? 1 }, (_, row) => ({
      key: columns.slice(0, keys).map((column) => column[row] ?? null),
      cells: Array.from({ length: cells }, (_cell, cell) =>
        cellFrom(PARTS.map((_part, which) => part(cell, which, row))),
      ),
    }));
  });
}
