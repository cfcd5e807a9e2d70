import { nth } from '../plan/build.js';
import type { Value } from './value.js';

/** Repeating longer SQL than this would let nested guards grow exponentially. */
export const MAX_REPEATED = 250;

/** No SQL holds a NUL. Postgres writes the subject of BETWEEN out twice. */
const STAND_IN = /\0(\d+) *\0( BETWEEN)?/g;

/** Counts how many times a piece of SQL writes out each value that it is made from. */
export class Copies<Whole> {
  private readonly counts = new Map<Whole, readonly number[]>();

  /** `spell` gets stand-ins for the values, so that they can be told from each other and from the SQL around them. */
  counting(whole: Whole, values: readonly Value[], spell: (standIns: readonly Value[]) => Value): Value {
    const spelled = spell(
      values.map((value, index) => {
        const length = Math.min(value.sql.length, MAX_REPEATED + 1);
        return { ...value, sql: `${`\0${index}`.padEnd(length - 1)}\0` };
      }),
    );
    const counts = values.map(() => 0);
    const sql = spelled.sql.replace(STAND_IN, (_, digits: string, between: string = '') => {
      const index = Number(digits);
      counts[index] = nth(counts, index) + (between ? 2 : 1);
      return nth(values, index).sql + between;
    });
    this.counts.set(
      whole,
      counts.map((count, index) => Math.max(count, this.of(whole, index))),
    );
    return { ...spelled, sql };
  }

  /** The most, if it was spelled several times. */
  of(whole: Whole, index = 0): number {
    return this.counts.get(whole)?.[index] ?? 1;
  }
}
