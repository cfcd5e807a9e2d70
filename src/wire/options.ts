import { badUrl, parseUrl, type UrlOptions } from './url.js';

/** Each of libpq's options that pacsql honours, and the variable that stands in for it. */
const HONOURED: Readonly<Record<string, string | undefined>> = {
  host: 'PGHOST',
  hostaddr: 'PGHOSTADDR',
  port: 'PGPORT',
  dbname: 'PGDATABASE',
  user: 'PGUSER',
  password: 'PGPASSWORD',
  passfile: 'PGPASSFILE',
  require_auth: 'PGREQUIREAUTH',
  channel_binding: 'PGCHANNELBINDING',
  connect_timeout: 'PGCONNECT_TIMEOUT',
  options: 'PGOPTIONS',
  application_name: 'PGAPPNAME',
  fallback_application_name: undefined,
  keepalives: undefined,
  keepalives_idle: undefined,
  sslmode: 'PGSSLMODE',
  sslnegotiation: 'PGSSLNEGOTIATION',
  sslcert: 'PGSSLCERT',
  sslkey: 'PGSSLKEY',
  sslpassword: undefined,
  sslcertmode: 'PGSSLCERTMODE',
  sslrootcert: 'PGSSLROOTCERT',
  sslcrl: 'PGSSLCRL',
  sslsni: 'PGSSLSNI',
  ssl_min_protocol_version: 'PGSSLMINPROTOCOLVERSION',
  ssl_max_protocol_version: 'PGSSLMAXPROTOCOLVERSION',
  target_session_attrs: 'PGTARGETSESSIONATTRS',
};

/** The rest of them, and the values that ask for nothing but what pacsql does anyway. */
const FIXED: Readonly<Record<string, readonly [variable: string | undefined, ...values: string[]]>> = {
  client_encoding: ['PGCLIENTENCODING', 'UTF8', 'UTF-8', 'auto'],
  gssencmode: ['PGGSSENCMODE', 'disable', 'prefer'],
  gssdelegation: ['PGGSSDELEGATION', '0'],
  gsslib: ['PGGSSLIB'],
  krbsrvname: ['PGKRBSRVNAME'],
  keepalives_interval: [undefined, '0'],
  keepalives_count: [undefined, '0'],
  tcp_user_timeout: [undefined, '0'],
  load_balance_hosts: ['PGLOADBALANCEHOSTS', 'disable'],
  min_protocol_version: ['PGMINPROTOCOLVERSION', '3.0'],
  max_protocol_version: ['PGMAXPROTOCOLVERSION', '3.0'],
  oauth_issuer: [undefined],
  oauth_client_id: [undefined],
  oauth_client_secret: [undefined],
  oauth_scope: [undefined],
  replication: [undefined, 'false', 'off', 'no', '0'],
  requirepeer: ['PGREQUIREPEER'],
  scram_client_key: [undefined],
  scram_server_key: [undefined],
  service: ['PGSERVICE'],
  sslcompression: ['PGSSLCOMPRESSION', '0'],
  sslcrldir: ['PGSSLCRLDIR'],
  sslkeylogfile: [undefined],
};

/** Variables that have no option, and the setting that each gives a session. */
const SETTING_VARIABLES = { PGDATESTYLE: 'datestyle', PGTZ: 'timezone', PGGEQO: 'geqo' };

const VARIABLES = new Map([
  ...Object.entries(HONOURED),
  ...Object.entries(FIXED).map(([name, [variable]]) => [name, variable] as const),
]);

/** What a URL and the environment ask of a connection. Nothing that libpq would act on is passed over. */
export class ConnectionOptions {
  private readonly written: UrlOptions;

  constructor(
    url: string,
    readonly env: NodeJS.ProcessEnv,
  ) {
    this.written = parseUrl(url);
    for (const name of this.written.keys()) if (!VARIABLES.has(name)) throw unknownOption(name, url);
    for (const [name, [, ...values]] of Object.entries(FIXED)) {
      const value = this.text(name)?.toLowerCase();
      if (value === undefined || values.some((allowed) => allowed.toLowerCase() === value)) continue;
      throw badUrl(
        `pacsql does not support ${values.length > 0 ? 'this value of ' : ''}${this.source(name)}.`,
        `Leave it out${values.length > 0 ? `, or set it to ${values[0]}` : ''}.`,
      );
    }
  }

  /** Undefined if it is absent or empty. An empty value in the URL still hides the variable. */
  text(name: string): string | undefined {
    return this.given(name) || undefined;
  }

  choice<const Choice extends string>(name: string, choices: readonly Choice[]): Choice | undefined {
    const value = this.given(name);
    if (value === undefined || choices.includes(value as Choice)) return value as Choice | undefined;
    throw badUrl(`pacsql does not support this value of ${this.source(name)}.`, `Use one of ${choices.join(', ')}.`);
  }

  integer(name: string, least: number, most: number): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    if (/^\s*[+-]?\d+\s*$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw badUrl(`${this.source(name)} must be a whole number from ${least} to ${most}.`);
  }

  /** For the startup packet. */
  settings(): Record<string, string> {
    const variables = Object.entries(SETTING_VARIABLES).map(([variable, name]) => [name, this.env[variable]]);
    const given = variables.filter(([, value]) => value?.toLowerCase() !== 'default');
    const entries = [...given, ['options', this.text('options')]];
    return Object.fromEntries(entries.filter(([, value]) => value)) as Record<string, string>;
  }

  /** Names an option so that its reader can find where it was set. */
  source(name: string): string {
    const variable = VARIABLES.get(name);
    const isInherited = !this.written.has(name) && variable !== undefined && this.env[variable] !== undefined;
    return isInherited ? `${name} (from ${variable} in the environment)` : name;
  }

  private given(name: string): string | undefined {
    const value = this.written.get(name) ?? this.env[VARIABLES.get(name) ?? ''];
    return name === 'sslmode' && this.env.PGREQUIRESSL?.startsWith('1') ? (value ?? 'require') : value;
  }
}

function unknownOption(name: string, url: string): Error {
  // A raw / and ? in a password make the rest of it look like parameters.
  const isSafe = /^[\w.-]+$/.test(name) && !url.slice(url.indexOf('?')).includes('@');
  return badUrl(
    `${isSafe ? `"${name}"` : 'One of its parameters'} is not a connection option of PostgreSQL.`,
    'Correct its spelling, or leave it out.',
  );
}

/** For commands that start a server of their own, to which nothing in the caller's environment applies. */
export function forgetConnectionVariables(): void {
  for (const variable of [...VARIABLES.values(), ...Object.keys(SETTING_VARIABLES), 'PGREQUIRESSL']) {
    if (variable) delete process.env[variable];
  }
}
