import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { type Account, handOver, serverAccount, writePrivateFile } from './account.js';
import { findBinaries } from './binaries.js';
import { startReaper } from './reaper.js';

export interface ScratchOptions {
  /** The folder with the server's binaries, or `embedded`. Defaults to `PACSQL_PG_BIN`, then to a search. */
  readonly binDirectory?: string;
  /** Keeps the cluster in this folder, and reopens it if it is already there. */
  readonly keepIn?: string;
  /** Server settings, over the defaults, which give up durability for speed. */
  readonly settings?: Readonly<Record<string, string | number>>;
  /** `pg_hba.conf` lines, ahead of those that ask every loopback login for a password. */
  readonly hba?: readonly string[];
  /** PEM text. Turns TLS on. */
  readonly tls?: { readonly cert: string; readonly key: string };
}

export interface ScratchServer {
  /** Logs in to the database `postgres` as the superuser. */
  readonly url: string;
  readonly port: number;
  readonly directory: string;
  readonly binDirectory: string;
  /** Ends every server process at once, as a crash would. The data stays. */
  kill(): Promise<void>;
  /** Starts the server again on the same port, whether or not it is running. */
  restart(): Promise<void>;
  /** Stops the server and removes its files, unless they are kept. This also happens when the process ends. */
  stop(): Promise<void>;
}

interface Cluster {
  readonly directory: string;
  readonly binDirectory: string;
  readonly account: Account;
}

const HOST = '127.0.0.1';
const START_ATTEMPTS = 3;
const DEFAULT_SETTINGS = {
  listen_addresses: HOST,
  unix_socket_directories: '',
  max_connections: 300,
  fsync: 'off',
  full_page_writes: 'off',
  max_wal_size: '2GB',
  timezone: 'UTC',
};

/** Starts a throwaway PostgreSQL on a free loopback port. */
export async function startScratchServer(options: ScratchOptions = {}): Promise<ScratchServer> {
  const directory = options.keepIn ? await openKept(options.keepIn) : await mkdtemp(path.join(tmpdir(), 'pacsql-'));
  const stop = startReaper(directory, Boolean(options.keepIn));
  try {
    const account = await serverAccount();
    await handOver(directory, account);
    const binDirectory = await findBinaries(options.binDirectory ?? process.env.PACSQL_PG_BIN, directory);
    const cluster = { directory, binDirectory, account };
    const password = await initialise(cluster);
    const port = await startOnFreePort(cluster, options);
    return {
      url: `postgres://postgres:${password}@${HOST}:${port}/postgres`,
      port,
      directory,
      binDirectory,
      kill: () => control(cluster, 'stop', '--mode=immediate'),
      restart: () => control(cluster, 'restart', '--mode=fast'),
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** A loopback port that nothing listens on: `preferred`, if that one is free. */
export async function freePort(preferred = 0): Promise<number> {
  const listener = createServer().listen(preferred, HOST);
  try {
    await once(listener, 'listening');
  } catch (error) {
    if (preferred === 0) throw error;
    return freePort();
  }
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), 'close');
  return port;
}

async function openKept(folder: string): Promise<string> {
  const directory = path.resolve(folder);
  await mkdir(directory, { recursive: true });
  const entries = await readdir(directory);
  if (entries.length > 0 && !entries.includes('password')) {
    throw new Error(`"${directory}" holds other files: choose an empty folder`);
  }
  if (existsSync(path.join(directory, 'data/postmaster.pid'))) {
    throw new Error(`"${directory}" is in use. If no server is running there, remove data/postmaster.pid from it`);
  }
  return directory;
}

/** Creates the cluster unless it exists, and returns the superuser's password. */
async function initialise(cluster: Cluster): Promise<string> {
  const passwordFile = path.join(cluster.directory, 'password');
  if (!existsSync(path.join(cluster.directory, 'data'))) {
    await writePrivateFile(passwordFile, randomBytes(16).toString('hex'), cluster.account);
    const login = ['--username=postgres', '--auth=scram-sha-256', `--pwfile=${passwordFile}`];
    await runProgram(cluster, 'initdb', ['--pgdata=data', '--encoding=UTF8', '--no-locale', '--no-sync', ...login]);
  }
  return readFile(passwordFile, 'utf8');
}

async function startOnFreePort(cluster: Cluster, options: ScratchOptions): Promise<number> {
  // Another process may take the port between our finding it and the server's binding it.
  for (let attempt = 1; ; attempt++) {
    const port = await freePort();
    await configure(cluster, options, port);
    try {
      await control(cluster, 'start');
      return port;
    } catch (cause) {
      const log = await readFile(path.join(cluster.directory, 'server.log'), 'utf8');
      if (attempt < START_ATTEMPTS && log.includes('could not bind')) continue;
      throw new Error(`PostgreSQL did not start:\n${log.slice(-2000)}`, { cause });
    }
  }
}

async function configure(cluster: Cluster, options: ScratchOptions, port: number): Promise<void> {
  const settings = { ...DEFAULT_SETTINGS, ssl: options.tls ? 'on' : 'off', ...options.settings, port };
  const quoted = (value: string | number): string => `'${String(value).replace(/['\\]/g, '$&$&')}'`;
  const passwordLogins = ['all', 'replication'].map((database) => `host ${database} all ${HOST}/32 scram-sha-256`);
  const files = {
    'postgresql.auto.conf': Object.entries(settings).map(([name, value]) => `${name} = ${quoted(value)}`),
    'pg_hba.conf': [...(options.hba ?? []), ...passwordLogins],
    ...(options.tls && { 'server.crt': [options.tls.cert], 'server.key': [options.tls.key] }),
  };
  for (const [name, lines] of Object.entries(files)) {
    await writePrivateFile(path.join(cluster.directory, 'data', name), `${lines.join('\n')}\n`, cluster.account);
  }
}

function control(cluster: Cluster, ...command: string[]): Promise<void> {
  return runProgram(cluster, 'pg_ctl', [...command, '--pgdata=data', '--log=server.log', '--wait']);
}

async function runProgram(cluster: Cluster, program: string, args: readonly string[]): Promise<void> {
  // A bare environment, so that the caller's PGDATA, PGPORT or locale cannot reach the server.
  const env = { PATH: process.env.PATH, LC_ALL: 'C', TZ: 'UTC' };
  const file = path.join(cluster.binDirectory, program);
  await promisify(execFile)(file, args, { cwd: cluster.directory, env, ...cluster.account });
}
