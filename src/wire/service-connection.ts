import { setTimeout as sleep } from 'node:timers/promises';
import { serialize } from 'pg-protocol';
import { Refusal } from '../sql/refusal.js';
import { allRows, type Field } from '../sql/values.js';
import { abortable } from './abortable.js';
import { withoutProcessIds } from './backend.js';
import { UpstreamConnection } from './connection.js';
import { Exchange } from './exchange.js';
import { Link, SWALLOW } from './link.js';
import { upstreamLost } from './protocol.js';
import { type Backend, PREPARE_SPACE_LIMIT } from './service-limits.js';
import { hangUp } from './socket.js';
import type { Target } from './target.js';

/** After this much of a result, other clients get a turn. */
const YIELD_AFTER_BYTES = 16 * 1024;
const SURVEY_MS = 10_000;
const CANCEL_INTERVAL_MS = 100;

const SERVICE_SETTINGS = {
  application_name: 'pacsql measure',
  search_path: 'pg_catalog',
  row_security: 'on',
  lock_timeout: '5s',
  idle_in_transaction_session_timeout: '0',
  tcp_keepalives_idle: '60',
  // Or where a scan stopped would be where anybody's next scan of that table starts.
  synchronize_seqscans: 'off',
  jit: 'off',
  join_collapse_limit: '16',
  from_collapse_limit: '16',
};

export interface ServiceConnection extends Backend {
  readonly upstream: UpstreamConnection;
  readonly link: Link;
  readonly workMemMb: number;
}

const TRY_TEMP_FILE_LIMIT = `SELECT set_config('temp_file_limit', '0', true)`;
const SURVEY = `
  SELECT json_build_object(
    'pid', pg_backend_pid(),
    'mayHaveCitus', current_setting('citus.version', true) IS NOT NULL,
    'statementTimeout', (SELECT setting::int4 FROM pg_settings WHERE name = 'statement_timeout'),
    'tempFileLimit', (SELECT setting::int4 FROM pg_settings WHERE name = 'temp_file_limit'))`;

export async function connect(target: Target, workMemMb: number): Promise<ServiceConnection> {
  const upstream = await UpstreamConnection.openOwn(target, { ...SERVICE_SETTINGS, work_mem: `${workMemMb}MB` });
  const { socket, reader } = upstream;
  // Notices can quote rows, so nothing is passed on.
  const link = new Link(
    { write: (bytes) => socket.write(bytes), pass: () => undefined, censor: withoutProcessIds },
    reader,
  );
  socket.on('close', () => link.close());
  socket.on('data', (chunk: Buffer) => {
    try {
      link.receive(chunk.subarray(0, YIELD_AFTER_BYTES));
    } catch {
      socket.destroy();
    }
    if (chunk.length < YIELD_AFTER_BYTES) return;
    socket.pause();
    if (chunk.length > YIELD_AFTER_BYTES) socket.unshift(chunk.subarray(YIELD_AFTER_BYTES));
    setImmediate(() => socket.resume());
  });
  socket.resume();
  try {
    return { upstream, link, workMemMb, ...(await abortable(survey(link), AbortSignal.timeout(SURVEY_MS))) };
  } catch (error) {
    socket.destroy();
    throw error instanceof Refusal ? error : upstreamLost();
  }
}

async function survey(link: Link): Promise<Backend> {
  const refused = new Set<string>();
  const attempt = (sql: string): void =>
    link.send(serialize.query(sql), { ...SWALLOW, onError: () => void refused.add(sql) });
  // Some systems cannot watch a socket. A query there outlives its proxy until the time limit.
  attempt(`SET client_connection_check_interval = '1s'`);
  attempt(TRY_TEMP_FILE_LIMIT);
  attempt(PREPARE_SPACE_LIMIT);
  const [[json] = []] = await queryAlone(link, SURVEY);
  return { ...(JSON.parse(String(json)) as Backend), maySetTempFileLimit: !refused.has(TRY_TEMP_FILE_LIMIT) };
}

/** Runs a statement in a transaction of its own. */
export function queryAlone(link: Link, sql: string): Promise<Field[][]> {
  const rows = allRows(new Exchange(link), { sql, parameters: [] });
  link.send(serialize.sync(), SWALLOW);
  link.flush();
  return rows;
}

/** Stops its work and closes it. The server forks for each cancel, so as many are sent whether or not it is at work. */
export async function abandon(connection: ServiceConnection): Promise<void> {
  // A cancel that arrives between two statements is ignored, so one may not be enough.
  await Promise.all([connection.upstream.cancel(), sleep(CANCEL_INTERVAL_MS)]);
  await connection.upstream.cancel();
  disconnect(connection);
}

export function disconnect({ upstream, link }: ServiceConnection): void {
  if (upstream.socket.writable) upstream.socket.write(serialize.end());
  link.close();
  hangUp(upstream.socket);
}
