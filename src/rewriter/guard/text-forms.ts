import { quoteLiteral } from '../../sql/quote.js';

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
  const space = String.raw`[ \t\r\n]*`;
  return `substring(${sql}::text FROM ${quoteLiteral(`^${space}(${form})${space}$`)})`;
}

/** What `to_date` gives for a format of YYYY, MM and DD with punctuation between; undefined for any other format. */
export function dateInFormat(sql: string, format: string): string | undefined {
  const parts = format.toUpperCase().match(/YYYY|MM|DD|[-/. ]|[^]/g) ?? [];
  const fields = parts.filter((part) => part.length > 1);
  const isPlain = parts.every((part) => /^(YYYY|MM|DD|[-/. ])$/.test(part));
  if (!isPlain || !fields.includes('YYYY') || new Set(fields).size < fields.length) return undefined;
  const width = fields.length < parts.length ? '{1,2}' : '{2}';
  const pattern = parts
    .map((part) => (part === 'YYYY' ? '([0-9]{4})' : part.length > 1 ? `([0-9]${width})` : '[^0-9A-Za-z]'))
    .join('');
  const iso = ['YYYY', 'MM', 'DD']
    .map((field) => (fields.includes(field) ? `\\${fields.indexOf(field) + 1}` : '1'))
    .join('-');
  const start = `substring(${sql} FROM ${quoteLiteral(`^ *(${pattern.replaceAll('(', '(?:')})`)})`;
  return `${matching(`regexp_replace(${start}, ${quoteLiteral(pattern)}, ${quoteLiteral(iso)})`, DATE)}::date`;
}
