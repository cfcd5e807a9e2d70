import { Refusal, SqlState } from '../../sql/refusal.js';

const NAME = '[a-z_/+-]+';
const ABBREVIATION = String.raw`(?:[a-z]{3,6}|<[+-][\d:]{2,8}>)`;
/** Summer time may add an hour, and PostgreSQL cannot read back a moment that is 16 hours from UTC. */
const OFFSET = String.raw`[+-]?(?:0?\d|1[0-4])(?::[0-5]\d){0,2}`;
const RULE = `(?:Etc/)?${ABBREVIATION}?${OFFSET}(?:${ABBREVIATION}(?:${OFFSET})?(?:,[MJ\\d.,/:+-]+)?)?`;
const USUAL_ZONE = new RegExp(`^(?:${NAME}|${RULE})$`, 'i');

/**
 * A zone that is written as a rule, such as `EST5EDT`, makes up its own abbreviations. A short one would change what
 * `T`, `Z`, `AM` or `PM` means in a private text, and a long one fails when it is printed.
 */
export function checkTimeZone(zone: string): void {
  if (USUAL_ZONE.test(zone)) return;
  throw new Refusal(`time zone "${zone}" cannot be used with private rows`, {
    sqlstate: SqlState.invalidParameterValue,
    detail: 'Its abbreviations must have three to six letters, and its offsets be under 15 hours.',
    hint: "Set a named zone or an offset, as in SET TIME ZONE 'Europe/Paris' or SET TIME ZONE -5.",
  });
}
