interface Explained {
  readonly sqlstate?: string;
  readonly detail?: string;
  readonly hint?: string;
}

export const ENCODE_PASSWORD = 'In a password, write @ as %40, / as %2F, # as %23, ? as %3F and % as %25.';

const UNREACHABLE = 'Check that PostgreSQL is running at the host and port in the URL.';

/** By SQLSTATE or system error code, for errors that come with no hint. */
const HINTS_BY_CODE: Readonly<Record<string, string>> = {
  ECONNREFUSED: UNREACHABLE,
  '08006': UNREACHABLE,
  ENOTFOUND: 'Check the host name.',
  EADDRINUSE: 'Something else listens there. Choose another port with --port or --http-port.',
  '28P01': `Check the user and password in --upstream. ${ENCODE_PASSWORD}`,
  '3D000': 'Check the database name, which is the last part of the URL.',
};

const NO_PASSWORD = /^no password was given/;

/** An error as psql would print it, with no stack trace. */
export function describeFailure(error: unknown): string {
  // Node reports a host with several addresses as one error for each.
  if (error instanceof AggregateError && !error.message) return describeFailure(error.errors[0]);
  if (!(error instanceof Error)) return `error: ${String(error)}\n`;
  if (NO_PASSWORD.test(error.message)) {
    return 'error: PostgreSQL asks for a password\nhint: Write it in the URL, as in postgres://user:password@host/database, or set PGPASSWORD.\n';
  }
  const { fields, code = '' } = error as { fields?: Explained; code?: string };
  const { detail, hint = HINTS_BY_CODE[fields?.sqlstate ?? code] } = fields ?? (error as Explained);
  const lines = Object.entries({ error: error.message, detail, hint }).filter(([, text]) => text);
  return lines.map(([label, text]) => `${label}: ${text}\n`).join('');
}
