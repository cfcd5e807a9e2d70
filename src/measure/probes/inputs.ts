import type { Input, Measurement } from '../model.js';
import { sourceColumn } from './probe.js';

/** An int8 holds any number of this many digits. */
const INT8_DIGITS = 18;
const INT4_DIGITS = 9;

type Digits = Pick<Extract<Input, { kind: 'number' }>, 'scale' | 'precision'>;

export function inputAt({ inputs }: Measurement, index: number): Input {
  const input = inputs[index];
  if (!input) throw new RangeError(`the measurement has no input ${index}`);
  return input;
}

export function mayBeNull(input: Input): boolean {
  return input.nullable || (input.kind === 'number' && input.maybeNaN);
}

/** The most decimal places that its values have, if known. */
export function scaleOf(input: Input): number | undefined {
  if (input.kind === 'opaque') return undefined;
  return input.type === 'int4' || input.type === 'int8' ? 0 : input.scale;
}

/** A filter that leaves out NaN. Unlike `nullif`, postgres_fdw can send it to a shard. */
export function notNaN(...inputs: readonly Input[]): string | undefined {
  const tests = inputs.flatMap((input) =>
    input.kind === 'number' && input.maybeNaN ? `${sourceColumn(input)} <> 'NaN'` : [],
  );
  return tests.length > 0 ? [...new Set(tests)].join(' AND ') : undefined;
}

/** True on the rows where an input has a value. */
export function presentSql(input: Input): string {
  return notNaN(input) ?? `num_nulls(${sourceColumn(input)}) = 0`;
}

function descaled(sql: string, input: Input): string {
  return input.kind === 'number' && (input.factor ?? 1) !== 1 ? `(${sql} / ${input.factor}::float8)` : sql;
}

export function floatSql(input: Input): string {
  return descaled(`${sourceColumn(input)}::float8`, input);
}

/** A short decimal times 10^scale, as an int8; undefined for any other. */
function wholeSql({ scale = -1, precision = Infinity }: Digits, sql: string): string | undefined {
  if (scale < 0 || Math.max(scale, precision) > INT8_DIGITS) return undefined;
  return `${scale === 0 ? sql : `(${sql} * ${10n ** BigInt(scale)})`}::int8`;
}

/** The same as a float8. Postgres casts numeric to float8 through text, so the way through an integer is quicker. */
export function wholeFloatSql(digits: Digits, sql: string): string | undefined {
  const whole = wholeSql(digits, sql);
  return whole && `${whole}::float8`;
}

/** Spells a sum over those of a unit's rows that meet a condition. */
export type Sum = (value: string, condition?: string) => string;

/** Values of a usual size are put on this grid and added as integers, which is far quicker than as numerics. */
const FLOAT_STEPS = 2 ** 36;
const USUAL_FLOATS = [2 ** -4, 2 ** 26] as const;

function twoTierSum(value: string, isQuick: string, steps: number, sum: Sum): string {
  // Under a FILTER, the planner would cast a constant even if it did not fit.
  const onGrid = `CASE WHEN ${isQuick} THEN (${value}${steps === 1 ? '' : ` * ${steps}::float8`})::int8 END`;
  const quick = `${sum(onGrid)}::float8 / ${steps}::float8`;
  const slow = sum(`(${value})::numeric`, `NOT (${isQuick})`);
  return `CASE WHEN ${slow} IS NULL THEN ${quick} ELSE coalesce(${quick}, 0) + ${slow}::float8 END`;
}

/** Adding floats rounds differently in each order of the rows, which other units can change. This does not. */
export function exactFloatSum(value: string, sum: Sum): string {
  const [least, most] = USUAL_FLOATS;
  const isUsual = `(abs(${value}) BETWEEN ${least}::float8 AND ${most}::float8 OR ${value} = 0)`;
  return twoTierSum(value, isUsual, FLOAT_STEPS, sum);
}

/** A unit's total of an input, as a float8 that does not depend on the order of its rows. */
export function exactSum(input: Input, sum: Sum): string {
  const column = sourceColumn(input);
  if (input.kind === 'opaque' || input.type === 'int4' || input.type === 'int8') return `${sum(column)}::float8`;
  if (input.type === 'float8') {
    if (input.factor === undefined) return exactFloatSum(column, sum);
    const fits = (input.precision ?? Infinity) <= INT8_DIGITS;
    const total = fits
      ? `${sum(`${column}::int8`)}::float8`
      : twoTierSum(column, `abs(${column}) < 1e18::float8`, 1, sum);
    return descaled(total, input);
  }
  const whole = wholeSql(input, column);
  if (whole === undefined) return `${sum(column)}::float8`;
  const short = input.precision! <= INT4_DIGITS ? `${whole}::int4` : whole;
  return descaled(`${sum(short)}::float8`, { ...input, factor: 10 ** input.scale! });
}

/** An input as a float8, by the quickest way. */
export function quickFloatSql(input: Input): string {
  const whole = input.kind === 'number' && input.type === 'numeric' && wholeFloatSql(input, sourceColumn(input));
  return whole ? descaled(whole, { ...input, factor: 10 ** input.scale! }) : floatSql(input);
}
