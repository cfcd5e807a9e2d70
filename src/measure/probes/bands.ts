/** A total's band as one small code, and the packing of such codes into grouping keys. */
import { bandOf, type Band } from '../../mechanisms/primitives/tally.js';
import { named } from './probe.js';

const CODE_BITS = 12;
const CODES_PER_WORD = 5;

/** Codes count levels up from these. 0 is for zero and NULL. */
const POSITIVE = 1000;
const NEGATIVE = 3000;

/** The cast rounds to nearest. The nudge outweighs the error of `ln`, so a power of two ends its level. */
function codeSql(magnitude: string, base: number): string {
  return `(ln(${magnitude}) * ${1 / Math.LN2}::float8 + ${base + 0.5 - 1e-11}::float8)::int8`;
}

/** `factor` is positive. */
export function bandSql(total: string, factor: string | undefined): string {
  const scaled = factor === undefined ? total : `${total} * ${factor}`;
  return `CASE WHEN ${total} > 0 THEN ${codeSql(scaled, POSITIVE)} WHEN ${total} < 0 THEN ${codeSql(`-${scaled}`, NEGATIVE)} ELSE 0 END`;
}

export function bandOfCode(code: number): Band {
  if (code === 0) return 0;
  return code < (POSITIVE + NEGATIVE) / 2 ? bandOf(1, code - POSITIVE) : bandOf(-1, code - NEGATIVE);
}

/**
 * Packs codes into int8 columns, and gives the int4 expressions that take each out again. The planner guesses 200
 * values for each computed column, so with fewer of them it sees that grouping by them is worth doing in parallel.
 */
export function pack(codes: readonly string[]): { names: string[]; words: string[]; fields: string[] } {
  const names = named('codes', Math.ceil(codes.length / CODES_PER_WORD));
  const shiftOf = (index: number): number => (index % CODES_PER_WORD) * CODE_BITS;
  const shifted = codes.map((code, index) =>
    shiftOf(index) === 0 ? `${code}::int8` : `(${code} << ${shiftOf(index)})`,
  );
  return {
    names,
    words: names.map(
      (name, word) => `${shifted.slice(word * CODES_PER_WORD, (word + 1) * CODES_PER_WORD).join('\n  | ')} AS ${name}`,
    ),
    fields: codes.map(
      (_, index) => `(${names[Math.floor(index / CODES_PER_WORD)]} >> ${shiftOf(index)} & ${2 ** CODE_BITS - 1})::int4`,
    ),
  };
}
