import type { Input, Measurement } from '../model.js';
import { sourceColumn } from './probe.js';

/** An int8 holds any number of this many digits. */
const INT8_DIGITS = 18;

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

/**
 * A short decimal times 10^scale, as a float8; undefined for any other. Postgres casts numeric to float8 through text,
 * so the way through an integer is quicker, and sums of the results are exact.
 */
export function wholeFloatSql({ scale = -1, precision = Infinity }: Digits, sql: string): string | undefined {
  if (scale < 0 || Math.max(scale, precision) > INT8_DIGITS) return undefined;
  return `${scale === 0 ? sql : `(${sql} * ${10n ** BigInt(scale)})`}::int8::float8`;
}

export function sumSql(input: Input, sum: (value: string) => string): string {
  const isDecimal = input.kind === 'number' && input.type === 'numeric';
  const whole = isDecimal ? wholeFloatSql(input, sourceColumn(input)) : undefined;
  if (isDecimal && whole) return descaled(sum(whole), { ...input, factor: 10 ** input.scale! });
  return descaled(sum(`${sourceColumn(input)}::float8`), input);
}
