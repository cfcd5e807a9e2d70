import type { Type } from '../../catalog/model.js';
import { nth } from '../plan/build.js';
import { isInteger, isNumber, isType } from '../plan/types.js';
import type { Value } from '../print/value.js';
import { bounded, boundedFloat, integerBetween } from './numbers.js';
import { MAX_ITEM } from './limits.js';
import { short } from './sizes.js';
import { momentInFormat, numberInFormat } from './text-forms.js';
import { asWritten, between, reusing, type Rule, rulesFor, type Site, typeAt, where } from './tools.js';

/** About 1,900 years. Added to any date that `boundedTime` keeps, that is still a date Postgres can hold. */
const MAX_SPAN_SECONDS = 6e10;

export const isTemporal = (type: Type): boolean =>
  isType(type, 'date', 'timestamp', 'timestamptz', 'time', 'timetz', 'interval');

/** An interval's fields can be huge and cancel out, so its length alone does not bound them. */
function spanOf(interval: string): string {
  const fields = Object.entries({ year: 3.2e7, month: 2.7e6, day: 86400, epoch: 1 });
  return `(${fields.map(([field, seconds]) => `abs(date_part('${field}', ${interval})) * ${seconds}`).join(' + ')})`;
}

/** Infinite and extreme values become NULL. */
export function boundedTime(value: Value, type: Type): Value {
  if (isType(type, 'interval')) return where(value, (interval) => `${spanOf(interval)} < ${MAX_SPAN_SECONDS}`);
  if (!isType(type, 'date', 'timestamp', 'timestamptz')) return value;
  return { ...value, sql: between(value, type.name, '0002-01-01 BC', '20000-01-01') };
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
    return `CASE WHEN ${spanOf(interval)} < ${MAX_SPAN_SECONDS} THEN CASE WHEN ${fits} THEN ${interval} ${site.name} ${by} END END`;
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
      max: scale === 0 ? 1e8 : 1e12,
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
  date_trunc: withConstant(0, 2),
  date_bin: withConstant(0),
  timezone: (site) => (site.args.length === 2 ? withConstant(0)(site) : undefined),
  to_char(site) {
    // These number patterns fail on some values.
    if (isNumber(typeAt(site, 0))) site.requireThat(1, `? !~* 'V|RN|TH'`, 'must not use V, RN or TH');
    site.requireThat(1, 'length(?) <= 200', 'must be at most 200 characters long');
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
