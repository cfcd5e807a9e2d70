import type { Input, Measurement } from '../model.js';
import { sourceColumn } from './probe.js';

/** An int8 holds any number of this many digits. */
const INT8_DIGITS = 18;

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

export function floatSql(input: Input): string {
  return `${sourceColumn(input)}::float8`;
}

/** A float8 sum. Postgres casts numeric to float8 through text, so a short one is quicker, and exact, as an integer. */
export function sumSql(input: Input, sum: (value: string) => string): string {
  if (input.kind === 'number' && input.type === 'numeric') {
    const { scale = -1, precision = Infinity } = input;
    if (scale === 0 && precision <= INT8_DIGITS) return sum(`${sourceColumn(input)}::int8::float8`);
    if (scale > 0 && Math.max(scale, precision) <= INT8_DIGITS) {
      const factor = 10n ** BigInt(scale);
      return `${sum(`(${sourceColumn(input)} * ${factor})::int8::float8`)} / ${factor}::float8`;
    }
  }
  return sum(floatSql(input));
}
