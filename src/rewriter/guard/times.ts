import type { Type } from '../../catalog/model.js';
import { nth } from '../plan/build.js';
import type { Expr } from '../plan/nodes.js';
import { isConstant } from '../plan/traverse.js';
import { isInteger, isNumber, isType, type Types, withoutLosslessCasts } from '../plan/types.js';
import type { Value } from '../print/value.js';
import { bounded, boundedFloat, integerBetween } from './numbers.js';
import { MAX_ITEM } from './limits.js';
import { short } from './sizes.js';
import { momentInFormat, numberInFormat } from './text-forms.js';
import { asWritten, between, reusing, type Rule, rulesFor, type Site, typeAt, where } from './tools.js';

/** About 1,900 years. Added to any date that `boundedTime` keeps, that is still a date Postgres can hold. */
const MAX_SPAN_SECONDS = 6e10;

const [EARLIEST, LATEST] = ['0002-01-01 BC', '20000-01-01'];

export const isMomentType = (type: Type): boolean => isType(type, 'date', 'timestamp', 'timestamptz');

export const isTemporal = (type: Type): boolean =>
  isType(type, 'date', 'timestamp', 'timestamptz', 'time', 'timetz', 'interval');

/** An interval's fields can be huge and cancel out, so its length alone does not bound them. */
function spanOf(interval: string): string {
  const fields = Object.entries({ year: 3.2e7, month: 2.7e6, day: 86400 }).map(
    ([field, seconds]) => `abs(date_part('${field}', ${withoutHours(interval)})) * ${seconds}`,
  );
  return `(${fields.join(' + ')} + abs(date_part('epoch', ${interval})))`;
}

export const isOrdinarySpan = (interval: string): string => `${spanOf(interval)} < ${MAX_SPAN_SECONDS}`;

/** PostgreSQL 14 fails to take any field of an interval whose hours do not fit in an int4, or to print it. */
const withoutHours = (interval: string): string => `CAST(${interval} AS interval day)`;
const MAX_PRINTED_SECONDS = 2 ** 31 * 3600 - 1;

export const mayFailToPrint = (type: Type, { catalog }: Types): boolean =>
  isType(type, 'interval') && catalog.serverVersion < 150000;

export function printable(value: Value, type: Type, types: Types): Value {
  const hours = (each: string): string => `date_part('epoch', ${each}) - date_part('epoch', ${withoutHours(each)})`;
  return mayFailToPrint(type, types) ? where(value, (each) => `abs(${hours(each)}) < ${MAX_PRINTED_SECONDS}`) : value;
}

/** Infinite and extreme values become NULL. */
export function boundedTime(value: Value, type: Type): Value {
  if (isType(type, 'interval')) return where(value, isOrdinarySpan);
  return isMomentType(type) ? { ...value, sql: between(value, type.name, EARLIEST, LATEST) } : value;
}

/** For a date or a timestamp. Extreme values become NULL, and infinite ones stay. */
export function ordinaryOrInfinite(sql: string, type: string): string {
  const isKept = (moment: string): string =>
    `${moment} > '${EARLIEST}'::${type} AND ${moment} < '${LATEST}'::${type} OR NOT isfinite(${moment})`;
  return where({ sql, max: Infinity, finite: false }, isKept).sql;
}

/** The most years by which each step can leave the ordinary range. Postgres fails about 4,700 years below it. */
const DRIFT = { cast: 1, truncation: 1001, shift: 2750 };
const MOST_DRIFT = 3000;

/** Undefined if the value is not known to be within `MOST_DRIFT` years of the ordinary range. */
function driftOf(written: Expr): number | undefined {
  // These have no guard.
  const expr = withoutLosslessCasts(written);
  const name = expr.kind === 'call' ? (expr.operator?.name ?? expr.routine.name) : '';
  const after = (step: number, position: number): number => step + (driftOf(nth(expr.args, position)) ?? 0);
  const drift = /^(timezone|[+-])$/.test(name)
    ? DRIFT.shift
    : name === 'date_trunc'
      ? after(DRIFT.truncation, 1)
      : expr.kind === 'cast' && isMomentType(nth(expr.args, 0).type)
        ? after(DRIFT.cast, 0)
        : Infinity;
  return drift <= MOST_DRIFT && !isConstant(expr) ? drift : undefined;
}

/** For a cast or `date_trunc`, which pass infinity on. It must stay apart from NULL, as it does in a comparison. */
export function boundedMoment(value: Value, expr: Expr): Value {
  return driftOf(expr) === undefined ? { ...value, sql: ordinaryOrInfinite(value.sql, expr.type.name) } : value;
}

const boundedArgs = (site: Site): Value[] =>
  site.args.map((arg, position) => {
    const type = typeAt(site, position);
    return isNumber(type) ? bounded(arg, type) : boundedTime(arg, type);
  });

const onBounded: Rule = (site) =>
  site.call.args.every((arg) => isTemporal(arg.type)) ? site.spell(boundedArgs(site)) : undefined;

/** The unit, zone, format or stride must be a constant, since a bad one is an error. */
const withConstant =
  (...positions: number[]): Rule =>
  (site) => {
    site.requireConstant(...positions.filter((position) => position < site.args.length));
    return site.spell(boundedArgs(site));
  };

const truncating: Rule = (site) => {
  if (!isMomentType(typeAt(site, 1))) return withConstant(0)(site);
  site.requireConstant(...[0, 2].filter((position) => position < site.args.length));
  return site.spell(site.args.with(1, boundedMoment(nth(site.args, 1), nth(site.call.args, 1))));
};

const shift: Rule = (site) => {
  if (!site.call.args.some((arg) => isTemporal(arg.type))) return undefined;
  const days = (arg: Value, position: number): Value =>
    isInteger(typeAt(site, position)) ? integerBetween(arg, -1e6, 1e6) : arg;
  return site.spell(boundedArgs(site).map(days));
};

const scaling: Rule = (site) => {
  if (!isType(site.call.type, 'interval')) return undefined;
  const at = site.call.args.findIndex((arg) => isType(arg.type, 'interval'));
  const factor = boundedFloat(nth(site.args, 1 - at));
  const operands = [nth(site.args, at), site.name === '/' ? { ...factor, sql: `NULLIF(${factor.sql}, 0)` } : factor];
  const sql = reusing(operands, (interval, by) => {
    const fits = `${spanOf(interval)} ${site.name} abs(${by}) < ${MAX_SPAN_SECONDS}`;
    return `CASE WHEN ${isOrdinarySpan(interval)} THEN CASE WHEN ${fits} THEN ${interval} ${site.name} ${by} END END`;
  });
  return { sql, max: Infinity, finite: false };
};

const field: Rule = (site) => {
  const value = withConstant(0)(site);
  const unit = nth(site.call.args, 0);
  const name = unit.kind === 'literal' ? (unit.text ?? '').toLowerCase() : 'julian';
  const scale = /^j/.test(name) ? undefined : /^(ep|s|ms|us|mi[cl])/.test(name) ? 6 : 0;
  return (
    value && {
      ...value,
      // A zone's offset can fill an int4.
      max: scale === 0 && !name.startsWith('timezone') ? 1e8 : 1e12,
      scale: isType(site.call.type, 'numeric') || scale === 0 ? scale : undefined,
      finite: true,
    }
  );
};

function dateOf(fields: readonly Value[]): string {
  const parts = [9999, 12, 31].map((highest, position) => integerBetween(nth(fields, position), 1, highest));
  return reusing(parts, (year, month, day) => {
    const date = `(make_date(${year}, ${month}, 1) + (${day} - 1))`;
    return `CASE WHEN date_part('month', ${date}) = ${month} THEN ${date} END`;
  });
}

function timeOf(fields: readonly Value[]): string {
  const whole = [23, 59].map((highest, position) => integerBetween(nth(fields, position), 0, highest));
  const seconds = where(nth(fields, 2), (each) => `${each} BETWEEN 0 AND 60`);
  return `make_time(${[...whole, seconds].map(({ sql }) => sql).join(', ')})`;
}

const fromFields =
  (make: (fields: readonly Value[]) => string): Rule =>
  (site) =>
    site.call.names ? undefined : { sql: make(site.args), max: Infinity, finite: false };

const inFormat: Rule = (site) => {
  const format = nth(site.call.args, 1);
  const sql = format.kind === 'literal' && momentInFormat(nth(site.args, 0).sql, format.text ?? '');
  return sql ? { sql: `${sql}::${site.call.type.name}`, max: Infinity, finite: false } : undefined;
};

export const TIME_RULES: Record<string, Rule> = {
  ...rulesFor('+ -', shift),
  ...rulesFor('* /', scaling),
  ...rulesFor('extract date_part', field),
  ...rulesFor('age overlaps justify_days justify_hours justify_interval', onBounded),
  isfinite: asWritten,
  date_trunc: truncating,
  date_bin: withConstant(0),
  timezone(site) {
    if (site.args.length !== 2) return undefined;
    const value = withConstant(0)(site);
    // A timetz keeps its offset. A huge one is slow to convert again, and its text cannot be read back.
    const isNear = `COALESCE(abs(date_part('timezone', timezone(?, timetz '00:00Z'))) < 15 * 3600, true)`;
    if (isType(site.call.type, 'timetz')) site.requireThat(0, isNear, 'must be under 15 hours from UTC');
    return value;
  },
  to_char(site) {
    // These number patterns fail on some values.
    if (isNumber(typeAt(site, 0))) site.requireThat(1, `? !~* 'V|RN|TH'`, 'must not use V, RN or TH');
    site.requireThat(1, 'length(?) <= 200', 'must be at most 200 characters long');
    // A locale's name for one month or day can be too long.
    const everyDay = `SELECT count(to_char(day, ?)) FROM generate_series(timestamp '2001-01-01', '2001-12-31', '1 day') day`;
    if (isTemporal(typeAt(site, 0)))
      site.requireThat(1, `CASE WHEN ? ~* 'TM' THEN (${everyDay}) > 0 ELSE true END`, 'must be valid');
    const value = withConstant(1)(site);
    return value && { ...value, max: 4000 };
  },
  to_date: inFormat,
  to_timestamp: (site) =>
    site.args.length === 1 ? site.spell([between(nth(site.args, 0), 'float8', -6e10, 5e11)]) : inFormat(site),
  to_number(site) {
    const format = nth(site.call.args, 1);
    const sql = format.kind === 'literal' && numberInFormat(short(nth(site.args, 0), MAX_ITEM).sql, format.text ?? '');
    if (!sql) return undefined;
    const isUsual = `? !~* '[GD]' OR to_char(1000.5, 'FM9G999D9') = '1,000.5'`;
    site.requireThat(1, isUsual, 'may have G and D only where lc_numeric makes them a comma and a point');
    return { sql, max: 1e100, finite: true };
  },
  make_date: fromFields(dateOf),
  make_time: fromFields(timeOf),
  make_timestamp: fromFields((fields) => `(${dateOf(fields.slice(0, 3))} + ${timeOf(fields.slice(3))})`),
  make_interval: (site) =>
    site.spell(
      site.args.map((arg, position) =>
        isInteger(typeAt(site, position)) ? integerBetween(arg, -1e8, 1e8) : boundedFloat(arg, MAX_SPAN_SECONDS),
      ),
    ),
};
