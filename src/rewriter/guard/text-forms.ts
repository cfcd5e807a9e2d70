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
  const space = String.raw`[ \t\r\n]*`;
  return `substring(${sql}::text FROM ${patternSql(`^${space}(${form})${space}$`)})`;
}

const FIELDS = ['YYYY', 'MM', 'DD', 'HH24', 'MI', 'SS'];

/**
 * Text in a format of YYYY, MM, DD, HH24, MI and SS with punctuation between, put in the ISO form; NULL if it is no
 * moment. Undefined for any other format.
 */
export function momentInFormat(sql: string, format: string): string | undefined {
  const parts = format.toUpperCase().match(/YYYY|MM|DD|HH24|MI|SS|"T"|[^]/g) ?? [];
  const fields = parts.filter((part) => FIELDS.includes(part));
  const isPlain = parts.every((part) => FIELDS.includes(part) || /^("T"|[-/.: ])$/.test(part));
  if (!isPlain || !fields.includes('YYYY') || new Set(fields).size < fields.length) return undefined;
  const patternOf = (part: string): string => {
    if (!FIELDS.includes(part)) return part === '"T"' ? 'T' : '[^0-9A-Za-z]';
    const mayBeShort = fields.length < parts.length && part !== 'MI' && part !== 'SS';
    return `([0-9]${part === 'YYYY' ? '{4}' : mayBeShort ? '{1,2}' : '{2}'})`;
  };
  const pattern = parts.map(patternOf).join('');
  const [year, month, day, ...clock] = FIELDS.map((field, index) =>
    fields.includes(field) ? `\\${fields.indexOf(field) + 1}` : index < 3 ? '1' : '00',
  );
  const iso = `${year}-${month}-${day} ${clock.join(':')}`;
  const start = `substring(${sql} FROM ${patternSql(`^ *(${pattern.replaceAll('(', '(?:')})`)})`;
  return matching(`regexp_replace(${start}, ${patternSql(pattern)}, ${quoteLiteral(iso)})`, MOMENT);
}

/** What `to_number` gives for a format of digits, a sign, separators and a point; NULL for text that does not fit it. */
export function numberInFormat(sql: string, format: string): string | undefined {
  const [, whole, decimals = ''] = /^(?:FM)?S?([90][90,G]{0,99})(?:[.D]([90]{1,99}))?$/i.exec(format) ?? [];
  if (whole === undefined) return undefined;
  const digits = whole.replace(/[^90]/g, '').length;
  const bare = digits < whole.length ? `replace(${sql}, ',', '')` : sql;
  const fraction = decimals ? `(?:[.][0-9]{0,${decimals.length}})?` : '';
  const rest = decimals ? '(?:(?<=[.][0-9]+)[0-9]+)?' : '(?:[.][0-9]*)?';
  return `substring(${bare} FROM ${patternSql(`^ *([+-]?[0-9]{1,${digits}}${fraction})${rest} *$`)})::numeric`;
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
