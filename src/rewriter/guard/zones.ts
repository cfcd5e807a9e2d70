import { Refusal, SqlState } from '../../sql/refusal.js';

/**
 * A zone that is written as a rule, such as `EST5EDT`, makes up its own abbreviations. PostgreSQL 18 looks for those
 * first when it reads a time, so a short one would change what `T`, `Z`, `AM` or `PM` means in a private text.
 */
export function checkTimeZone(zone: string): void {
  const [names = ''] = zone.split(',');
  if (!/\d/.test(names) || !/(?<![a-z])[a-z]{1,2}(?![a-z])/i.test(names)) return;
  throw new Refusal(`time zone "${zone}" cannot be used with private rows`, {
    sqlstate: SqlState.invalidParameterValue,
    detail: 'It has an abbreviation of under three letters.',
    hint: "Set a named zone or an offset, as in SET TIME ZONE 'Europe/Paris' or SET TIME ZONE -5.",
  });
}
