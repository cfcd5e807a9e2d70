import { randomBytes } from 'node:crypto';
import type pg from 'pg';
import type { Logger } from 'pino';
import { install } from '../ddl/install.js';
import { startHttp } from '../http/server.js';
import { startProxy } from '../proxy/server.js';
import { withClient } from '../scratch/connect.js';
import { freePort, startScratchServer } from '../scratch/server.js';
import { changeUrl } from '../scratch/url.js';
import { SHOP_POLICY, SHOP_RELEASE, SHOP_VIEW } from './schema.js';
import { loadShop } from './shop.js';

export interface DemoOptions {
  /** Defaults to 6432, or to any free port if that one is taken. */
  readonly port?: number;
  /** Defaults to 8432, or to any free port if that one is taken. */
  readonly httpPort?: number;
  readonly customers?: number;
  readonly binDirectory?: string;
  readonly logger?: Logger;
  readonly onProgress?: (step: string) => void;
}

export interface Demo {
  /** Logs in through the proxy as `alice`. */
  readonly analystUrl: string;
  /** Logs in through the proxy as `dba`. */
  readonly adminUrl: string;
  /** Logs in past the proxy as `dba`. */
  readonly upstreamUrl: string;
  readonly consoleUrl: string;
  close(): Promise<void>;
}

/** A throwaway PostgreSQL holding the sample shop, with the proxy and the web console in front of it. */
export async function startDemo(options: DemoOptions = {}): Promise<Demo> {
  options.onProgress?.('Starting a throwaway PostgreSQL');
  const server = await startScratchServer({ binDirectory: options.binDirectory, settings: { work_mem: '64MB' } });
  const running: { close(): Promise<void> }[] = [{ close: server.stop }];
  const close = async (): Promise<void> => {
    for (const part of running.splice(0).reverse()) await part.close();
  };
  try {
    const { dba, alice } = await withClient(server.url, async (client) => {
      await client.query('CREATE DATABASE shop');
      return { dba: await createLogin(client, 'dba', 'SUPERUSER'), alice: await createLogin(client, 'alice') };
    });
    const upstreamUrl = changeUrl(server.url, { ...dba, database: 'shop' });

    options.onProgress?.('Generating the shop');
    await withClient(upstreamUrl, (client) => loadShop(client, options.customers));
    const { serviceUrl } = await install(upstreamUrl);
    const { logger } = options;
    const proxy = await startProxy({ upstream: serviceUrl, port: options.port ?? (await freePort(6432)), logger });
    running.push(proxy);
    const http = await startHttp({ proxy, port: options.httpPort ?? (await freePort(8432)), logger });
    running.push(http);

    options.onProgress?.('Declaring the privacy unit and publishing a view and a private release');
    const adminUrl = changeUrl(upstreamUrl, { port: proxy.port });
    await withClient(adminUrl, async (client) => {
      await client.query(`${SHOP_POLICY}; GRANT pacsql_admin TO dba; GRANT pacsql_analyst TO alice`);
      await client.query(SHOP_VIEW);
      await client.query(SHOP_RELEASE);
    });
    return { analystUrl: changeUrl(adminUrl, alice), adminUrl, upstreamUrl, consoleUrl: http.url, close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function createLogin(client: pg.Client, user: string, rights = ''): Promise<{ user: string; password: string }> {
  const password = randomBytes(6).toString('hex');
  await client.query(`CREATE ROLE ${user} LOGIN ${rights} PASSWORD '${password}'`);
  return { user, password };
}
