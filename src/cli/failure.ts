interface Explained {
  readonly sqlstate?: string;
  readonly detail?: string;
  readonly hint?: string;
}

const UNREACHABLE = 'Check that PostgreSQL is running at the host and port in the URL.';

/** By SQLSTATE or system error code, for errors that come with no hint. */
const HINTS_BY_CODE: Readonly<Record<string, string>> = {
  ECONNREFUSED: UNREACHABLE,
  '08006': UNREACHABLE,
  ENOTFOUND: 'Check the host name.',
  EADDRINUSE: 'Something else listens there. Choose another port with --port or --http-port.',
  '28P01': 'Check the user and password in --upstream. Percent-encode any @, / or # in them.',
};

/** An error as psql would print it, with no stack trace. */
export function describeFailure(error: unknown): string {
  // Node reports a host with several addresses as one error for each.
  if (error instanceof AggregateError && !error.message) return describeFailure(error.errors[0]);
  if (!(error instanceof Error)) return `error: ${String(error)}\n`;
  const { fields, code = '' } = error as { fields?: Explained; code?: string };
  const { detail, hint = HINTS_BY_CODE[fields?.sqlstate ?? code] } = fields ?? (error as Explained);
  const lines = Object.entries({ error: error.message, detail, hint }).filter(([, text]) => text);
  return lines.map(([label, text]) => `${label}: ${text}\n`).join('');
}
