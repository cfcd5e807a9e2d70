import { quoteLiteral } from '../../sql/quote.js';
import { patternSql } from './patterns.js';

/** Text from a private row is cast only if it has a form that every supported Postgres is sure to accept. */

const YEAR = '(?!0000)[0-9]{4}';
const LEAP_YEAR = '(?:[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:0[48]|[2468][048]|[13579][26])00)';

/** `zero` pads a one-digit month or day. */
function datesWith(separator: string, zero: string): string {
  const days = [
    `(?:${zero}[1-9]|1[0-2])${separator}(?:${zero}[1-9]|1[0-9]|2[0-8])`,
    `(?:${zero}[13-9]|1[0-2])${separator}(?:29|30)`,
    `(?:${zero}[13578]|1[02])${separator}31`,
  ];
  return `${YEAR}${separator}(?:${days.join('|')})|${LEAP_YEAR}${separator}${zero}2${separator}29`;
}

const DATE = `(?:${[datesWith('-', '0?'), datesWith('/', '0?'), datesWith('', '0')].join('|')})`;
const PAST_THE_HOUR = ':[0-5][0-9](?::[0-5][0-9](?:[.][0-9]{1,9})?)?';
const CLOCK = `(?:[01]?[0-9]|2[0-3])${PAST_THE_HOUR}`;
const HALF_DAY = `(?:0?[1-9]|1[0-2])${PAST_THE_HOUR} ?[aApP][mM]`;
const ZONE = ' ?(?:Z|UTC|[+-](?:0[0-9]|1[0-5])(?::?[0-5][0-9])?)';
const MOMENT = `${DATE}(?:[ T]${CLOCK}(?:${ZONE})?| ${HALF_DAY})?`;

const eitherCase = (words: string): string => words.replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);

export const WHOLE_NUMBER = '[+-]?[0-9]{1,30}';
export const DECIMAL = '[+-]?(?:[0-9]{1,100}(?:[.][0-9]{0,100})?|[.][0-9]{1,100})(?:[eE][+-]?[0-9]{1,2})?';

export const TEXT_FORMS: Readonly<Record<string, string>> = {
  date: MOMENT,
  timestamp: MOMENT,
  timestamptz: MOMENT,
  time: `${CLOCK}|${HALF_DAY}`,
  interval: `[+-]?[0-9]{1,8}(?:[.][0-9]{1,20})? *(?:${eitherCase('sec|second|min|minute|hour|day|week|mon|month|year')})[sS]?|[+-]?[0-9]{1,6}(?:${PAST_THE_HOUR})?`,
  bool: `[01]|${eitherCase('t|tr|tru|true|f|fa|fal|fals|false|y|ye|yes|n|no|on|of|off')}`,
  uuid: '[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}',
};

/** The text, without the space around it, if all of it has that form; else NULL. */
export function matching(sql: string, form: string): string {
  // In the pattern, the space would need a capture, which takes Postgres far longer to find.
  return `substring(btrim(${sql}::text, E' \\t\\r\\n') FROM ${patternSql(`^(?:${form})$`)})`;
}

const MONTHS = 'january february march april may june july august september october november december'.split(' ');

type Field = 'year' | 'month' | 'day' | 'hour' | 'minute' | 'second' | 'fraction' | 'half';

/** `tight` is its pattern in a format with no separators. */
const KEYWORDS: Readonly<Record<string, { field: Field; pattern: string; tight?: string }>> = {
  YYYY: { field: 'year', pattern: '([0-9]{4})' },
  YY: { field: 'year', pattern: '([0-9]{2})' },
  MONTH: { field: 'month', pattern: `(${MONTHS.join('|')}) *` },
  MON: { field: 'month', pattern: `(${MONTHS.map((name) => name.slice(0, 3)).join('|')})` },
  MM: { field: 'month', pattern: '([0-9]{1,2})', tight: '([0-9]{2})' },
  DD: { field: 'day', pattern: '([0-9]{1,2})', tight: '([0-9]{2})' },
  HH24: { field: 'hour', pattern: '([0-9]{1,2})', tight: '([0-9]{2})' },
  HH12: { field: 'hour', pattern: '(0?[1-9]|1[0-2])', tight: '(0[1-9]|1[0-2])' },
  HH: { field: 'hour', pattern: '(0?[1-9]|1[0-2])', tight: '(0[1-9]|1[0-2])' },
  MI: { field: 'minute', pattern: '([0-9]{2})' },
  SS: { field: 'second', pattern: '([0-9]{2})' },
  MS: { field: 'fraction', pattern: '([0-9]{1,3})' },
  US: { field: 'fraction', pattern: '([0-9]{1,6})' },
  AM: { field: 'half', pattern: '([ap]m)' },
  PM: { field: 'half', pattern: '([ap]m)' },
};
const FORMAT_PARTS = new RegExp(`(?:FM)?(?:${Object.keys(KEYWORDS).join('|')})|"[TZ]"|, |[^]`, 'g');
const TOO_MANY_SEPARATORS = /-{4}/;
/** Postgres takes the year with those last two digits that is nearest to 2020. */
const CENTURIES = [...['7', '8', '9'].map((digit) => [`#${digit}`, `19${digit}`] as const), ['#', '20'] as const];

/**
 * Text in a format of those keywords, with punctuation between, put in the ISO form; NULL if it is no moment.
 * Undefined for any other format.
 */
export function momentInFormat(sql: string, format: string): string | undefined {
  const parts = (format.toUpperCase().match(FORMAT_PARTS) ?? []).map((part) => part.replace(/^FM/, ''));
  const fields = parts.flatMap((part) => KEYWORDS[part]?.field ?? []);
  const isPlain = parts.every((part) => part in KEYWORDS || /^("[TZ]"|, |[-/.:, ])$/.test(part));
  const hasHalfDays = parts.includes('HH12') || parts.includes('HH');
  if (!isPlain || !fields.includes('year') || new Set(fields).size < fields.length) return undefined;
  // So there are only so many patterns, all of which Postgres is sure to compile.
  if (TOO_MANY_SEPARATORS.test(parts.map((part) => (part in KEYWORDS ? 'k' : '-')).join(''))) return undefined;
  if (hasHalfDays !== fields.includes('half')) return undefined;

  const patternOf = (part: string): string => {
    const keyword = KEYWORDS[part];
    if (keyword) return (fields.length === parts.length && keyword.tight) || keyword.pattern;
    return part.startsWith('"') ? part.slice(1, -1).toLowerCase() : '[^0-9a-z] *';
  };
  const pattern = parts.map(patternOf).join('');
  const of = (field: Field, otherwise = ''): string =>
    fields.includes(field) ? `\\${fields.indexOf(field) + 1}` : otherwise;
  const date = `${parts.includes('YY') ? '#' : ''}${of('year')}-${of('month', '1')}-${of('day', '1')}`;
  const iso = `${date} ${of('hour', '00')}:${of('minute', '00')}:${of('second', '00')}.${of('fraction', '0')}${of('half')}`;
  // A digit left over would mean that the last field is longer than the format says.
  const whole = `^ *(${pattern.replaceAll('(', '(?:')})(?:[^0-9]|$)`;
  const start = `substring(lower(${sql} COLLATE "C") FROM ${patternSql(whole)})`;
  const names = parts.includes('MONTH') ? MONTHS : parts.includes('MON') ? MONTHS.map((name) => name.slice(0, 3)) : [];
  const swaps = [...names.map((name, index) => [name, `${index + 1}`]), ...(parts.includes('YY') ? CENTURIES : [])];
  const numbered = swaps.reduce(
    (text, [from, to]) => `replace(${text}, '${from}', '${to}')`,
    `regexp_replace(${start}, ${patternSql(pattern)}, ${quoteLiteral(iso)})`,
  );
  return matching(numbered, MOMENT);
}

/** What `to_number` gives for a format of digits, a sign, a dollar sign, separators and a point; NULL for text that does not fit it. */
export function numberInFormat(sql: string, format: string): string | undefined {
  const [, whole, decimals = ''] = /^(?:FM)?[L$]?S?([90][90,G]{0,99})(?:[.D]([90]{1,99}))?$/i.exec(format) ?? [];
  if (whole === undefined) return undefined;
  const digits = whole.replace(/[^90]/g, '').length;
  const bare = digits < whole.length ? `replace(${sql}, ',', '')` : sql;
  const fraction = decimals ? `(?:[.][0-9]{0,${decimals.length}})?` : '';
  const rest = decimals ? '(?:(?<=[.][0-9]+)[0-9]+)?' : '(?:[.][0-9]*)?';
  return `substring(${bare} FROM ${patternSql(`^ *${/[L$]/i.test(format) ? '[$]? *' : ''}([+-]?[0-9]{1,${digits}}${fraction})${rest} *$`)})::numeric`;
}

const ELEMENT_FORMS: Readonly<Record<string, string | undefined>> = {
  int2: '[+-]?[0-9]{1,4}',
  int4: '[+-]?(?:1?[0-9]{1,9})',
  int8: '[+-]?[0-9]{1,18}',
  numeric: DECIMAL,
  float8: DECIMAL,
  uuid: TEXT_FORMS.uuid,
};

/** A pattern for the text of an array whose every element is sure to be read as that type. */
export function arrayForm(element: string): string | undefined {
  const form = ELEMENT_FORMS[element];
  // Numbers may be padded, but not a uuid.
  const item = `(?:NULL|${form}${element === 'uuid' ? '' : `|" *${form} *"`})`;
  return form && patternSql(`^[{]+(?:${item}(?:[}]*,[{]*${item})*)?[}]+$`);
}

/** The form of a one-dimensional array of that type, as somebody may have typed it. */
export function flatArrayForm(element: string): string | undefined {
  const form = ELEMENT_FORMS[element];
  return form && `[{] *(?:(?:NULL|${form})(?: *, *(?:NULL|${form}))* *)?[}]`;
}
