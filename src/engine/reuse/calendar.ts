/** Dates and times as readings of a calendar, so that months can give years, and a range of days can pick months. */
import type { Term } from '../../rewriter/cubes/model.js';
import { nth } from '../../rewriter/plan/build.js';

export const GRAINS = ['day', 'week', 'month', 'quarter', 'year'] as const;
export type Grain = (typeof GRAINS)[number];

/**
 * With a grain, the term is the start of that period around the local date of `base`. Without one it is some moment
 * of that date.
 */
export interface Reading {
  readonly base: Term;
  readonly grain?: Grain;
}

const WITHIN_A_DAY = ['hour', 'minute', 'second'];
const FIELDS: Readonly<Record<string, Grain>> = {
  ...Object.fromEntries(GRAINS.map((grain) => [grain, grain])),
  isoyear: 'week',
  dow: 'day',
  isodow: 'day',
  doy: 'day',
};
const FORMATS: readonly (readonly [Grain, RegExp])[] = [
  ['year', /^(YYYY|[-/ ])+$/],
  ['quarter', /^(YYYY|"Q"|Q|[-/ ])+$/],
  ['month', /^(YYYY|MM|Month|Mon|[-/ ])+$/],
  ['day', /^(YYYY|MM|Month|Mon|DD|[-/ ])+$/],
];

export const isMoment = ({ type }: Term): boolean => ['date', 'timestamp', 'timestamptz'].includes(type.name);
const textOf = (term: Term | undefined): string => term?.constant?.literals?.[0] ?? '';

/** Whether each period of `fine` lies within one of `coarse`. */
export function fitsIn(fine: Grain = 'day', coarse: Grain): boolean {
  return fine === coarse || (fine !== 'week' && GRAINS.indexOf(fine) < GRAINS.indexOf(coarse));
}

export function readingOf(term: Term): Reading | undefined {
  if (!isMoment(term)) return undefined;
  const { name, args, type } = term;
  const from = args.at(-1);
  const inner = from && readingOf(from);
  const own = { base: term, grain: type.name === 'date' ? 'day' : undefined } as const;
  if (!inner) return own;
  if (args.length === 1 && (name === 'cast' || name === 'date')) {
    // A time that the clocks skip can move to the next day.
    const mayMove = type.name === 'timestamptz' && from.type.name === 'timestamp' && !inner.grain;
    return mayMove ? own : { base: inner.base, grain: inner.grain ?? own.grain };
  }
  if (name !== 'date_trunc' || args.length !== 2) return own;
  const unit = textOf(args[0]).toLowerCase();
  const grain = GRAINS.find((each) => each === unit);
  if (grain) return { base: fitsIn(inner.grain, grain) ? inner.base : from, grain };
  return type.name === 'timestamp' ? (withinDay(term) ?? own) : own;
}

/**
 * The reading of what a term cuts to an hour or less. With a time zone the two may have different dates, since clocks
 * have been changed at a minute past midnight. `keepsDate` tells from the term's value that they do not.
 */
export function withinDay({ name, args: [unit, moment, zone] }: Term): Reading | undefined {
  const isCut = name === 'date_trunc' && !zone && WITHIN_A_DAY.includes(textOf(unit).toLowerCase());
  const inner = isCut ? readingOf(moment!) : undefined;
  return inner?.grain ? undefined : inner;
}

/** The fields that tell one period from every other. */
const TELLING: Readonly<Record<Grain, readonly string[]>> = {
  day: ['year', 'month', 'day'],
  week: ['isoyear', 'week'],
  month: ['year', 'month'],
  quarter: ['year', 'quarter'],
  year: ['year'],
};
const PATTERNS = Object.entries({ year: /YYYY/, quarter: /(?<!")Q|Q(?!")/, month: /MM|Mon/, day: /(?<!D)DD(?!D)/ });

export const tellApart = (fields: readonly string[], grain: Grain): boolean =>
  TELLING[grain].every((field) => fields.includes(field));

interface Shown {
  readonly moment: Term;
  /** The longest period throughout which the term is the same. */
  readonly grain: Grain;
  readonly fields: readonly string[];
}

/** For a term that shows no more of one argument than its period. */
export function periodShown({ name, args }: Term): Shown | undefined {
  if (args.length !== 2) return undefined;
  const [first, second] = [nth(args, 0), nth(args, 1)];
  if (name === 'to_char') {
    const format = textOf(second);
    const [grain] = FORMATS.find(([, pattern]) => pattern.test(format)) ?? [];
    return (
      grain && {
        moment: first,
        grain,
        fields: PATTERNS.flatMap(([field, pattern]) => (pattern.test(format) ? field : [])),
      }
    );
  }
  const field = textOf(first).toLowerCase();
  const isField = (name === 'extract' || name === 'date_part') && Object.hasOwn(FIELDS, field);
  return isField ? { moment: second, grain: FIELDS[field]!, fields: [field] } : undefined;
}

/** The client's search path may hold other operators of the same name. */
export const apply = (left: string, operator: string, right: string): string =>
  `(${left} OPERATOR(pg_catalog.${operator}) ${right})`;
const span = (text: string): string => `'${text}'::pg_catalog.interval`;

const offset = (moment: string): string => `pg_catalog.date_part('timezone', ${moment})`;

/** In these, `start` is SQL for a timestamp without time zone at which a period begins. */
export const nextPeriod = (start: string, grain: Grain): string =>
  apply(start, '+', span(grain === 'quarter' ? '3 months' : `1 ${grain}`));

/** No value of the type that falls in the period is earlier. */
export function earliest(start: string, type: string): string {
  const first = `${start}::pg_catalog.${type}`;
  if (type !== 'timestamptz') return first;
  // Where the clocks go back, midnight can come twice, and the cast gives the second.
  const before = apply(first, '-', span('3 hours'));
  return `CASE WHEN ${apply(offset(first), '=', offset(before))} THEN ${first} ELSE ${before} END`;
}

export const justBefore = (moment: string): string => apply(moment, '-', span('1 microsecond'));

/** SQL that is true unless, in the hour from a timestamptz, both the offset and the date change. */
export function keepsDate(moment: string): string {
  const later = justBefore(apply(moment, '+', span('1 hour')));
  const differs = (part: (sql: string) => string): string => apply(part(moment), '<>', part(later));
  return `((${differs(offset)} AND ${differs((sql) => `${sql}::pg_catalog.date`)}) IS NOT TRUE)`;
}

/** No value of the type that falls in the period is later. */
export function latest(start: string, grain: Grain, type: string): string {
  const end = `${nextPeriod(start, grain)}::pg_catalog.${type === 'date' ? 'timestamp' : type}`;
  return `${justBefore(end)}::pg_catalog.${type}`;
}

const MIRRORED: Readonly<Record<string, string>> = { '<': '>', '<=': '>=', '>': '<', '>=': '<=', '=': '=', '<>': '<>' };

export interface Bound {
  readonly value: Term;
  readonly operator: string;
  readonly limit: Term;
}

/** A comparison of some value with a constant, turned so that the constant is on the right. */
export function boundOf({ name = '', args }: Term): Bound | undefined {
  const [left, right] = args;
  if (!left || !right || !Object.hasOwn(MIRRORED, name)) return undefined;
  if (right.constant) return { value: left, operator: name, limit: right };
  return left.constant && { value: right, operator: MIRRORED[name]!, limit: left };
}
