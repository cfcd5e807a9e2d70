import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { createSecureContext } from 'node:tls';
import { pino, type Logger } from 'pino';
import { CatalogCache } from '../catalog/cache.js';
import { createEngine } from '../engine/engine.js';
import { Ledger } from '../ledger/ledger.js';
import { createReleases } from '../release/releases.js';
import { loadParser } from '../sql/parse.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { Padding } from '../timing/padding.js';
import type { RandomSource } from '../mechanisms/random.js';
import type { Wait } from '../timing/wait.js';
import { readViewCommand } from '../views/commands.js';
import { ServicePool, type PoolUse } from '../wire/service-pool.js';
import { isLoopback } from '../wire/socket.js';
import { parseTarget } from '../wire/target.js';
import { Clients, type ConnectionCounts } from './clients.js';
import { newCounters, type Counters } from './counters.js';
import { logInLocally, type LocalConnection, type LocalLogin } from './in-process.js';
import { resolveLimits, type Limits } from './limits.js';
import { CATALOG_POOL, LEDGER_POOL, discardIdle, logLoss, openPool } from './pools.js';
import { Readings } from './readings.js';
import { Room, shareOf } from './room.js';
import type { Services } from './services.js';
import { surveyUpstream } from './survey.js';
import { Workers } from './workers.js';

export interface ProxyOptions {
  /** The service URL that `pacsql init` prints. */
  readonly upstream: string;
  /** 127.0.0.1 by default. */
  readonly host?: string;
  /** 6432 by default; 0 takes any free port. */
  readonly port?: number;
  /** The certificate chain and private key, in PEM. */
  readonly tls?: { readonly cert: string | Buffer; readonly key: string | Buffer };
  /** Serves clients on other hosts without TLS. */
  readonly allowPlaintext?: boolean;
  /** The service URL of a read replica, on which to measure private queries. */
  readonly replica?: string;
  readonly logger?: Logger;
  readonly limits?: Partial<Limits>;
  /** How a private query waits out its padding. Tests replace it; anything but a true wait lets timing leak. */
  readonly wait?: Wait;
  /** What the padding draws from. Tests seed it; a known seed lets timing leak. */
  readonly paddingRandom?: RandomSource;
}

export interface ProxyStats extends Readonly<Counters> {
  readonly connections: ConnectionCounts;
  readonly servicePool: PoolUse;
}

export interface RunningProxy {
  readonly port: number;
  readonly database: string;
  readonly limits: Limits;
  readonly catalog: Pick<CatalogCache, 'fresh'>;
  /** Whether the proxy takes clients and upstream answers. */
  ready(): Promise<boolean>;
  stats(): ProxyStats;
  login(login: LocalLogin): Promise<LocalConnection>;
  /** Stops listening, lets open transactions finish for up to `limits.shutdownMs`, and closes every connection. */
  close(): Promise<void>;
}

/** A balancer's probe commonly waits one second. */
const READY_WITHIN_MS = 900;
const LOCK_WATCH_CONNECTIONS = 1;

export async function startProxy(options: ProxyOptions): Promise<RunningProxy> {
  const { upstream, tls, port = 6432, allowPlaintext = false, logger = pino({ enabled: false }) } = options;
  const asked = resolveLimits(options.limits);
  const { address: host } = await lookup(options.host ?? '127.0.0.1');
  if (!tls && !allowPlaintext && !isLoopback(host)) throw plaintextBeyondLoopback(host);
  const secureContext = tls && createSecureContext({ cert: tls.cert, key: tls.key });
  const target = parseTarget(upstream);
  const [{ userSuffix, slots }] = await Promise.all([surveyUpstream(upstream), loadParser()]);
  const chosenLimit = options.limits?.connections;
  const limits = { ...asked, connections: limitClients(chosenLimit, asked, slots, logger) };

  const snapshots = new ServicePool(options.replica ?? upstream, {
    size: limits.servicePool,
    workMemMb: limits.workMemMb,
    queryMs: limits.queryMs,
    tempFileMb: limits.tempFileMb,
  });
  const catalogPool = openPool(upstream, CATALOG_POOL, logger);
  const ledgerPool = openPool(upstream, LEDGER_POOL, logger);
  const workers = new Workers();
  const closePools = (): Promise<unknown> =>
    Promise.all([workers.close(), snapshots.close(), catalogPool.end(), ledgerPool.end()]);
  try {
    const catalog = new CatalogCache(catalogPool, {
      onLostConnection: (error) => logLoss(logger, error),
      onReinstalled: () => discardIdle(ledgerPool),
    });
    const { serverEncoding } = await catalog.fresh();
    const releases = createReleases({ pool: ledgerPool, snapshots });
    const commandOf: typeof releases.command = (text, context) =>
      readViewCommand(text, context, { pool: ledgerPool, snapshots }) ?? releases.command(text, context);
    const onOverrun = (role: string): void => logger.warn({ role }, 'a private query overran its deadline');
    const padding = new Padding(snapshots, { onOverrun, wait: options.wait, random: options.paddingRandom });
    const counters = newCounters();
    const ledger = new Ledger(ledgerPool, ({ role, entry }) => {
      counters.suspensions++;
      logger.error({ role, entry }, 'suspended a role: its query failed in a way that a private row could have caused');
    });
    const services: Services = {
      catalog,
      log: ledger.log,
      readings: new Readings(commandOf, workers),
      workers,
      engines: { private: createEngine({ snapshots, padding, ledger, pool: ledgerPool }), release: releases },
      serverEncoding,
      limits,
      counters,
      logger,
    };
    const room = new Room(limits.connections, chosenLimit === undefined ? catalog.connections : undefined);
    const clients = new Clients({ target, userSuffix, room, secureContext, allowPlaintext }, services);
    const server = createServer({ noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 }, (socket) => {
      void clients.accept(socket, { address: socket.remoteAddress ?? '', confidential: false });
    });
    await once(server.listen(port, host), 'listening');
    server.on('error', ({ code }: NodeJS.ErrnoException) => logger.error({ code }, 'cannot accept a connection'));

    let closed: Promise<void> | undefined;
    const close = async (): Promise<void> => {
      server.close();
      await clients.close(limits.shutdownMs);
      await closePools();
    };
    return {
      port: (server.address() as AddressInfo).port,
      database: target.database,
      limits,
      catalog,
      ready: async () => !clients.closing && catalog.isHealthy(READY_WITHIN_MS),
      stats: () => ({ ...structuredClone(services.counters), connections: clients.counts, servicePool: snapshots.use }),
      login: (login) => logInLocally(clients, target.database, login),
      close: () => (closed ??= close()),
    };
  } catch (error) {
    await closePools();
    throw error;
  }
}

/** The DBA's limit stands. Without one, the proxy takes its share of what the server has. */
function limitClients(chosen: number | undefined, limits: Limits, slots: number, logger: Logger): number {
  const own = limits.servicePool + CATALOG_POOL.max + LEDGER_POOL.max + LOCK_WATCH_CONNECTIONS;
  if (chosen === undefined) return Math.min(limits.connections, shareOf(slots, own));
  if (chosen + own >= slots)
    logger.warn({ clients: chosen, own, slots }, "clients can use up the server's connections");
  return chosen;
}

function plaintextBeyondLoopback(host: string): Refusal {
  return new Refusal(`refusing to listen on ${host} without TLS`, {
    sqlstate: SqlState.invalidParameterValue,
    detail: 'Queries and answers would cross the network unencrypted.',
    hint: 'Give --tls-cert and --tls-key, or --allow-plaintext if the network is trusted.',
  });
}
