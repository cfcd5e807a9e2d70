import type { Value } from '../../src/http/model.js';

const LOCALE = 'en';
const WHOLE = new Intl.NumberFormat(LOCALE, { maximumFractionDigits: 0 });
const FOUR_DIGITS = new Intl.NumberFormat(LOCALE, { maximumSignificantDigits: 4 });
const COMPACT = new Intl.NumberFormat(LOCALE, { notation: 'compact', maximumSignificantDigits: 3 });
const PERCENT = new Intl.NumberFormat(LOCALE, { style: 'percent', maximumSignificantDigits: 2 });
const SHARE = new Intl.NumberFormat(LOCALE, { style: 'percent', maximumFractionDigits: 1 });
const MOMENT = new Intl.DateTimeFormat(LOCALE, { dateStyle: 'medium', timeStyle: 'short', hourCycle: 'h23' });

/** Undefined for NULL, NaN, infinities and anything else that cannot be drawn. */
export function numberOf(value: Value | undefined): number | undefined {
  const number = value ? Number(value) : NaN;
  return Number.isFinite(number) ? number : undefined;
}

/** Reads ISO 8601 as Postgres and JSON write it. A time without a zone is taken as UTC. */
export function timeOf(value: Value | undefined): Date | undefined {
  const match = /^(\d{4}-\d\d)(-\d\d)?(?:[ T](\d\d:\d\d:\d\d(?:\.\d+)?)(?:Z|([+-]\d\d)(:\d\d)?)?)?$/.exec(value ?? '');
  if (!match) return undefined;
  const [, month, day = '-01', time = '00:00:00', hours = '+00', minutes = ':00'] = match;
  const date = new Date(`${month}${day}T${time}${hours}${minutes}`);
  return Number.isNaN(date.getTime()) ? undefined : date;
}

/** Short enough to read at a glance: whole numbers from a thousand up, four digits below. */
export function rounded(number: number): string {
  if (number !== 0 && Math.abs(number) < 1e-4) return Number(number.toPrecision(3)).toExponential();
  return (Math.abs(number) >= 1000 ? WHOLE : FOUR_DIGITS).format(number);
}

/** For a value that may not be a number. */
export function roundedValue(value: Value | undefined): string {
  const number = numberOf(value);
  return number === undefined ? (value ?? '–') : rounded(number);
}

/** Groups the digits of a decimal without passing through a float, so that none is lost. */
export function grouped(decimal: string): string {
  return decimal.replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));
}

/** Enough to show the narrowest interval's width to two digits. Further ones are noise. */
export function decimalsFor(intervals: readonly (readonly [Value, Value])[]): number | undefined {
  const widths = intervals
    .map(([low, high]) => (numberOf(high) ?? NaN) - (numberOf(low) ?? NaN))
    .filter((width) => width > 0);
  return widths.length === 0 ? undefined : Math.max(0, 1 - Math.floor(Math.log10(Math.min(...widths))));
}

/** Never adds decimals, so a count stays whole. */
export function fixed(decimal: string, decimals: number | undefined): string {
  const given = /^-?\d+\.(\d+)$/.exec(decimal)?.[1]?.length ?? 0;
  if (decimals === undefined || given <= decimals) return decimal;
  return Number(decimal).toFixed(Math.min(decimals, 100));
}

export function compact(number: number): string {
  return COMPACT.format(number);
}

export function percent(share: number): string {
  return PERCENT.format(share);
}

/** Of a budget, where 99.96% must not read as all of it, nor 0.04% as none. */
export function share(part: number): string {
  return SHARE.format(part > 0 && part < 1 ? Math.min(0.999, Math.max(0.001, part)) : part);
}

/** An interval as Postgres prints it, in words. */
export function duration(interval: string): string {
  const units = (...counts: string[]): string =>
    ['hour', 'minute', 'second']
      .flatMap((unit, index) => (Number(counts[index]) ? plural(Number(counts[index]), unit) : []))
      .join(' ');
  return interval
    .replace(/\bmon(?=s?\b)/, 'month')
    .replace(/(\d+):(\d\d):(\d\d)$/, (_, ...counts: string[]) => units(...counts));
}

export function every(interval: string): string {
  return `every ${duration(interval).replace(/^1 (\w+)$/, '$1')}`;
}

/** An end that is undefined is open. */
export function range(low: string | undefined, high: string | undefined): string {
  if (low === undefined) return high === undefined ? 'unknown' : `at most ${high}`;
  return high === undefined ? `at least ${low}` : `${low} to ${high}`;
}

export function moment(value: Value | undefined): string {
  const time = timeOf(value);
  return time ? MOMENT.format(time) : (value ?? '–');
}

export function plural(count: number, noun: string): string {
  return `${WHOLE.format(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}
