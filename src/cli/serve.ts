import { readFile } from 'node:fs/promises';
import { createSecureContext } from 'node:tls';
import { setFlagsFromString } from 'node:v8';
import type { Logger } from 'pino';
import { serviceLoginName } from '../catalog/names.js';
import { type ProxyOptions, type RunningProxy, startProxy } from '../proxy/server.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { parseTarget } from '../wire/target.js';
import { createLogger, stopRequested } from './lifetime.js';

interface ServeFlags {
  readonly upstream: string;
  readonly replica?: string;
  readonly host: string;
  readonly port: number;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly allowPlaintext?: boolean;
  readonly httpPort?: number;
  readonly httpHost: string;
  readonly httpAllowedHost?: string[];
  readonly maxConnections?: number;
  readonly poolSize: number;
  readonly workMemMb: number;
  readonly queryMs: number;
  readonly tempFileMb: number;
  readonly loginMs: number;
  readonly shutdownMs: number;
  readonly logLevel: string;
}

type Shared = Pick<ProxyOptions, 'tls' | 'allowPlaintext'> & { readonly logger: Logger };

export async function serve(flags: ServeFlags): Promise<void> {
  // V8 would let the heap grow to four times what is live, and so past a gigabyte on the largest results.
  setFlagsFromString('--heap-growing-percent=25');
  const { upstream, replica, host, port, allowPlaintext, workMemMb, queryMs, tempFileMb, loginMs, shutdownMs } = flags;
  const logger = createLogger(flags.logLevel);
  const shared = { tls: await readTls(flags), allowPlaintext, logger };
  const limits = {
    connections: flags.maxConnections,
    servicePool: flags.poolSize,
    workMemMb,
    queryMs,
    tempFileMb,
    loginMs,
    shutdownMs,
  };
  const proxy = await startProxy({ upstream, replica, host, port, limits, ...shared });
  try {
    const { user } = parseTarget(upstream);
    if (!`${user}.`.startsWith(`${serviceLoginName(proxy.database)}.`)) {
      logger.warn({ user }, 'private queries run with the rights of this login; use the URL that pacsql init prints');
    }
    const http = await startConsole(proxy, flags, shared);
    const stopping = stopRequested();
    logger.info(
      { host, port: proxy.port, database: proxy.database, clients: proxy.limits.connections, http: http?.url },
      'pacsql is ready',
    );
    logger.info({ signal: await stopping }, 'shutting down');
    await http?.close();
  } finally {
    await proxy.close();
  }
}

async function readTls({ tlsCert, tlsKey }: ServeFlags): Promise<ProxyOptions['tls']> {
  if (tlsCert === undefined && tlsKey === undefined) return undefined;
  if (tlsCert === undefined || tlsKey === undefined) throw new Error('--tls-cert and --tls-key go together');
  try {
    const tls = { cert: await readFile(tlsCert), key: await readFile(tlsKey) };
    createSecureContext(tls);
    return tls;
  } catch (error) {
    throw new Refusal('cannot use --tls-cert and --tls-key', {
      sqlstate: SqlState.invalidParameterValue,
      detail: (error as Error).message,
      hint: 'They must be readable PEM files: a certificate chain, and its private key with no passphrase.',
    });
  }
}

async function startConsole(
  proxy: RunningProxy,
  flags: ServeFlags,
  shared: Shared,
): Promise<{ readonly url: string; close(): Promise<void> } | undefined> {
  if (flags.httpPort === undefined) return undefined;
  const { startHttp } = await import('../http/server.js');
  return startHttp({
    proxy,
    host: flags.httpHost,
    port: flags.httpPort,
    allowedHosts: flags.httpAllowedHost,
    ...shared,
  });
}
