import { InvalidArgumentError, Option } from 'commander';
import { Refusal, SqlState } from '../sql/refusal.js';
import { ENCODE_PASSWORD } from './failure.js';

/** An option that can also be given in the environment: `--http-port` is `PACSQL_HTTP_PORT`. */
export function flag(syntax: string, description: string): Option {
  const option = new Option(syntax, description);
  return option.env(`PACSQL_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

/** Takes an optional value, since commander would read a plain switch's variable as on even when it says `false`. */
export function switchFlag(name: string, description: string): Option {
  return flag(`${name} [on|off]`, description).argParser((text) => {
    if (/^(on|true|yes|1)$/i.test(text)) return true;
    if (/^(off|false|no|0|)$/i.test(text)) return false;
    throw new InvalidArgumentError('Use on or off.');
  });
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Use a whole number from ${least} to ${most}.`);
  };
}

export function portFlag(name: string, description: string): Option {
  return flag(`${name} <port>`, description).argParser(wholeNumber(0, 65_535));
}

/** May be repeated, and each value may list several, separated by commas outside quotes and parentheses. */
export function listFlag(syntax: string, description: string): Option {
  return flag(syntax, `${description} (repeat, or separate with commas)`).argParser<string[]>((text, earlier = []) => [
    ...earlier,
    ...(text.match(/(?:"[^"]*"|\([^)]*\)|[^,])+/g) ?? []).map((item) => item.trim()),
  ]);
}

export function urlFlag(name: string, description: string): Option {
  return flag(`${name} <url>`, description).argParser((text) => {
    // Not an InvalidArgumentError, whose message would repeat the value and any password in it.
    if (!/^postgres(ql)?:\/\//.test(text)) {
      throw new Error(`${name} must be a URL such as postgres://user:password@host:5432/database`);
    }
    if (!hasRawPassword(text)) return text;
    throw new Refusal(`the URL in ${name} has a character that must be percent-encoded`, {
      sqlstate: SqlState.invalidParameterValue,
      hint: ENCODE_PASSWORD,
    });
  });
}

/** A raw /, # or ? ends the login early, and a piece of the password would be looked up as the host. */
function hasRawPassword(url: string): boolean {
  const [, login = '', rest = ''] = /^\w+:\/\/([^/?#]*)(.*)/s.exec(url) ?? [];
  const withoutParameters = rest.replace(/[?&][a-z_]+=[^&]*/g, '');
  return withoutParameters.includes('@') || /%(?![\da-f]{2})/i.test(login);
}

export function logLevelFlag(level: string): Option {
  return flag('--log-level <level>', 'least severe log line to write')
    .choices(['debug', 'info', 'warn', 'error', 'silent'])
    .default(level);
}
