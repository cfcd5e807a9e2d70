import type pg from 'pg';
import { install } from '../../src/ddl/install.js';
import { seededRandom } from '../../src/mechanisms/random.js';
import { startProxy } from '../../src/proxy/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { createDatabase, type Login, type TestDatabase } from './database.js';

type ProxyOptions = Partial<Parameters<typeof startProxy>[0]>;
type Script = string | ((client: pg.Client) => Promise<unknown>);

export interface StackOptions {
  /** Runs straight on the database as the admin, once pacsql is installed, so it may grant to `pacsql_analyst`. */
  readonly setup?: Script;
  /** Runs through the proxy as the admin. */
  readonly policy?: Script;
  readonly proxy?: ProxyOptions;
  /** A server of the test's own, in place of the run's. */
  readonly serverUrl?: string;
  readonly encoding?: string;
}

export interface ProxyLogin {
  readonly user: string;
  readonly password: string;
  /** Through the proxy. */
  readonly url: string;
  /** Past the proxy. */
  readonly directUrl: string;
  /** Connected to `url`. */
  readonly client: pg.Client;
}

export interface TestProxy {
  readonly port: number;
  /** The same login, through this proxy. */
  urlFor(url: string): string;
  close(): Promise<void>;
}

/** Plans are pinned and bounded as ever, but the padding is not waited out. */
const noWait = async () => undefined;

export type Stack = Awaited<ReturnType<typeof startStack>>;

/** A fresh database with pacsql installed, a proxy in front of it, and an admin (a superuser) and an analyst. */
export async function startStack(options: StackOptions = {}) {
  const database = await createDatabase(options.serverUrl, options.encoding);
  const { serviceUrl } = await database.exclusively(() => install(database.url));
  const proxies = new Set<TestProxy>();

  async function addProxy(overrides: ProxyOptions = {}): Promise<TestProxy> {
    const host = '127.0.0.1';
    const running = await startProxy({
      upstream: serviceUrl,
      host,
      port: 0,
      wait: noWait,
      paddingRandom: seededRandom('padding'),
      ...options.proxy,
      ...overrides,
    });
    const added: TestProxy = {
      port: running.port,
      urlFor: (url) => changeUrl(url, { host, port: running.port }).replace(/\?.*/, ''),
      close: async () => void (proxies.delete(added) && (await running.close())),
    };
    proxies.add(added);
    return added;
  }

  const adminLogin = await database.createLogin('admin', 'SUPERUSER IN ROLE pacsql_admin');
  const direct = await database.connect(adminLogin.url);
  await run(options.setup, direct);
  const proxy = await addProxy();
  const admin = await logIn(database, proxy, adminLogin);
  await run(options.policy, admin.client);

  const addLogin = async (label: string, roleOptions?: string) =>
    logIn(database, proxy, await database.createLogin(label, roleOptions));
  const addAnalyst = () => addLogin('analyst', 'IN ROLE pacsql_analyst');
  const analyst = await addAnalyst();

  return {
    database,
    serviceUrl,
    port: proxy.port,
    proxy,
    admin: admin.client,
    adminUrl: admin.url,
    adminName: admin.user,
    analyst: analyst.client,
    analystUrl: analyst.url,
    analystName: analyst.user,
    /** The admin, past the proxy: plain PostgreSQL. */
    direct,
    directUrl: admin.directUrl,
    /** Another connection, which `close` ends. */
    connect: database.connect,
    addAnalyst,
    /** `roleOptions` is the tail of CREATE ROLE, such as `IN ROLE pacsql_admin`. */
    addLogin,
    addProxy,
    async close() {
      await database.disconnect();
      await Promise.all([...proxies].map((each) => each.close()));
      await database.close();
    },
  };
}

async function logIn(database: TestDatabase, proxy: TestProxy, login: Login): Promise<ProxyLogin> {
  const url = proxy.urlFor(login.url);
  return { ...login, url, directUrl: login.url, client: await database.connect(url) };
}

async function run(script: Script | undefined, client: pg.Client) {
  if (script) await (typeof script === 'string' ? client.query(script) : script(client));
}
