import { Refusal, SqlState } from '../sql/refusal.js';

/** libpq's connection options, by their keywords. */
export type UrlOptions = Map<string, string>;

/** `detail` must quote no value, and no name that is not known: either may be a piece of a password. */
export function badUrl(detail: string, hint = 'Write it as postgres://user:password@host:port/database.'): Refusal {
  return new Refusal('invalid database URL', { sqlstate: SqlState.invalidParameterValue, detail, hint });
}

const URL_PARTS = /^postgres(?:ql)?:\/\/(?:([^@/:]*)(?::([^@/]*))?@)?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/s;
const HOST_AND_PORT = /^(?:\[([^\]]+)\]|([^:[]*))(?::(.*))?$/s;

/**
 * Reads a URL by libpq's grammar, which is not the web's: `+` and `#` are ordinary characters, a parameter overrides
 * the part before it that means the same, and the last of two wins.
 */
export function parseUrl(url: string): UrlOptions {
  const parts = URL_PARTS.exec(url);
  if (!parts) throw badUrl('It does not start with postgres://.');
  const [, user, password, server = '', dbname, query = ''] = parts;
  // A list is kept whole, to be refused as one in a parameter is.
  const address = server.includes(',') ? [server, server] : HOST_AND_PORT.exec(server);
  if (!address) throw badUrl('Its host is malformed.');
  const options: UrlOptions = new Map();
  const [, bracketed, host = bracketed, port] = address;
  for (const [name, text] of Object.entries({ user, password, host, port, dbname })) {
    if (text) options.set(name, decode(text));
  }
  for (const parameter of query.replace(/&$/, '').match(/[^&]+/g) ?? []) {
    const [name = '', value, extra] = parameter.split('=').map(decode);
    if (value === undefined || extra !== undefined) {
      throw badUrl('Each parameter must be name=value.', 'Inside a value, write = as %3D and & as %26.');
    }
    if (name === 'ssl' && value === 'true') options.set('sslmode', 'require');
    else if (name === 'requiressl') options.set('sslmode', value.startsWith('1') ? 'require' : 'prefer');
    else options.set(name, value);
  }
  return options;
}

function decode(text: string): string {
  if (text.includes('%00')) throw badUrl('It holds %00.');
  try {
    return decodeURIComponent(text);
  } catch {
    throw badUrl('It holds a % that does not start a character in UTF-8.', 'Write % itself as %25.');
  }
}

export function printUrl(options: UrlOptions): string {
  const { user = '', password, host = '', port, dbname = '', ...rest } = Object.fromEntries(options);
  const login = encodeURIComponent(user) + (password ? `:${encodeURIComponent(password)}` : '');
  const server = (host.includes(':') ? `[${host}]` : host) + (port ? `:${port}` : '');
  // Other programs' parsers want a host name before a login.
  const isNamed = /^[\w.:-]+$/.test(host);
  const parameters = isNamed ? Object.entries(rest) : [...options].filter(([name]) => name !== 'dbname');
  const query = parameters.map(([name, value]) => `${name}=${encodeURIComponent(value).replaceAll('%2F', '/')}`);
  const authority = isNamed ? (login && `${login}@`) + server : '';
  return `postgres://${authority}/${encodeURIComponent(dbname)}${query.length > 0 ? `?${query.join('&')}` : ''}`;
}

const CREDENTIALS = ['user', 'password', 'passfile', 'sslcert', 'sslkey', 'sslpassword'];

/** The same server and options, for another login. None of the first login's credentials travels with it. */
export function withLogin(url: string, database: string, user: string, password: string): string {
  const options = parseUrl(url);
  for (const name of CREDENTIALS) options.delete(name);
  if (!options.get('dbname')) options.set('dbname', database);
  options.set('user', user);
  if (password) options.set('password', password);
  return printUrl(options);
}
