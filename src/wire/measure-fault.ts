import { Refusal, SqlState } from '../sql/refusal.js';
import type { UpstreamError } from './backend.js';
import { ConnectionState, Frontend } from './protocol.js';

/** A failure of the measure step that a private row could have caused. That it happened may itself be a leak. */
export class MeasureFault extends Refusal {
  constructor() {
    super('the private query failed on the database server', {
      sqlstate: SqlState.internalError,
      detail: 'The reason is withheld, since it could describe a private row.',
      hint: "The DBA can find it in the server's log.",
    });
  }
}

/** For the failure of a trial that reads nothing private, which is no alarm. */
export const blame =
  (cause: () => Refusal) =>
  (error: unknown): never => {
    throw error instanceof MeasureFault ? cause() : error;
  };

type Failures = Readonly<Record<string, readonly [message: string, hint: string]>>;

const UNREACHABLE = [
  'the database server cannot reach another server that holds these tables',
  'Try again. If it goes on, ask the DBA to run "pacsql check".',
] as const;

export function workerUnreachable(): Refusal {
  return new Refusal(UNREACHABLE[0], { sqlstate: ConnectionState.failure, hint: UNREACHABLE[1] });
}

/** Failures that no row causes, by SQLSTATE or its class. */
const PLAIN: Failures = {
  '57014': ['canceling statement due to statement timeout', 'Ask a lighter question, or raise statement_timeout.'],
  '57': ['the database server ended the query', 'Try again.'],
  '08': UNREACHABLE,
  '55P03': ['a table of this query is locked', 'End any transaction of yours that locks it, or try again later.'],
  '40': ['the query conflicted with other work on the server', 'Try again.'],
  '42501': ['the service role may not read a table of this query', 'Ask the DBA to run "pacsql check".'],
  '53300': ['the database server has no connection to spare', 'Try again later.'],
};

const UNPLANNED = ['the database server cannot plan this query', "The DBA can find why in the server's log."] as const;

/** Bind plans a statement and opens its tables. These classes then speak of the statement or the schema. */
const PLAIN_AT_BIND: Failures = { '0A': UNPLANNED, '42': UNPLANNED, '55': UNPLANNED };

/** Only Parse fails without having looked at data: planning may already run operators on sampled values. */
export function withoutRowData(error: UpstreamError, request: number): Refusal {
  if (request === Frontend.parse || request === Frontend.query) return error;
  const { sqlstate } = error.fields;
  // Citus gives this no SQLSTATE. It comes from the plan's shape, before any shard is read.
  if (error.report.R === 'JobExecutorType') return notColocated();
  // Such a routine reads a parameter, and those are public.
  if (request === Frontend.bind && error.report.R?.endsWith('_recv')) return error;
  const failures = request === Frontend.bind ? { ...PLAIN_AT_BIND, ...PLAIN } : PLAIN;
  const plain = failures[sqlstate] ?? failures[sqlstate.slice(0, 2)];
  if (plain === UNPLANNED && error.message.startsWith('complex joins are only supported')) return notColocated();
  return plain ? new Refusal(plain[0], { sqlstate, hint: plain[1] }) : new MeasureFault();
}

function notColocated(): Refusal {
  return new Refusal('Citus cannot join these tables, since they are not distributed by the columns that join them', {
    sqlstate: SqlState.featureNotSupported,
    hint: 'The DBA can distribute every private table by its privacy key, or make a public one a reference table.',
  });
}
