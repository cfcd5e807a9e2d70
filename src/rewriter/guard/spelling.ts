import { plain } from '../plan/build.js';
import { hasOneSpelling, isCitext, isFloat, isType, type Types } from '../plan/types.js';
import type { Typed } from '../plan/nodes.js';
import { castSql } from '../print/spell.js';
import type { Value } from '../print/value.js';
import { isOrdinarySpan } from './times.js';
import { cannotGuard, reusing } from './tools.js';

/** An interval's length with a month of 30 days, which is how Postgres compares them. */
export function secondsOf(interval: Value): string {
  return reusing([interval], (each) => `(date_part('epoch', ${each}) - date_part('year', ${each}) * 453600)`);
}

/** Restates a span of time in days and hours, or in months too if the intervals it came from had them. */
export function justified(interval: string, { inMonths }: Pick<Value, 'inMonths'>): string {
  return `${inMonths ? 'justify_interval' : 'justify_hours'}(${interval})`;
}

const withoutMonths = (span: string): string =>
  `${span} + (12 * date_part('year', ${span}) + date_part('month', ${span})) * interval '-1 month +30 days'`;

/** Equal exactly where the values are. Older versions of citext have no seeded hash, as text has. */
export const citextAsText = (sql: string): string => `lower(${sql}::text COLLATE "default")`;

/**
 * Spells equal values alike. Wherever one value stands for several, Postgres keeps the one it met first, and which
 * that is can depend on anyone's rows. Apply it before Postgres chooses: equal results are identical, but an extreme
 * value may become NULL where an equal one does not.
 */
export function canonical(value: Value, typed: Typed & { readonly location?: number }, types: Types): Value {
  const { type, typmod, location } = typed;
  const as = (sql: string): Value => ({ ...value, sql });
  const element = types.elementOf(type) ?? type;
  if (hasOneSpelling(plain(element))) return value;
  // Postgres drops this cast if it agrees that the modifier holds already.
  if (hasOneSpelling({ type: element, typmod })) return as(castSql(value.sql, typed));
  if (isType(type, 'numeric')) {
    return as(
      value.scale !== undefined && Number.isFinite(value.max)
        ? `round(${value.sql}, ${value.scale})`
        : `trim_scale(${value.sql})`,
    );
  }
  if (isCitext(type)) return as(castSql(citextAsText(value.sql), typed));
  if (isType(type, 'bpchar')) return as(`${value.sql}::text::bpchar`);
  if (isType(type, 'interval')) {
    const restated = (span: string): string => justified(value.inMonths ? span : withoutMonths(span), value);
    return as(reusing([value], (span) => `CASE WHEN ${isOrdinarySpan(span)} THEN ${restated(span)} END`));
  }
  if (!isFloat(type)) {
    throw cannotGuard(
      `grouping or picking values of type ${type.display}`,
      location,
      'Cast it to text, or extract a plain value from it, as with ->>.',
    );
  }
  // Adding zero turns -0 into 0, and NaN has many bit patterns.
  const nan = `'NaN'::${type.name}`;
  return as(reusing([value], (x) => `CASE WHEN ${x} = ${nan} THEN ${nan} ELSE ${x} + 0::${type.name} END`));
}
