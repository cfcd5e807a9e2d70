import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { check } from '../../src/admin/check.js';
import { suggest } from '../../src/admin/suggest.js';
import { install } from '../../src/ddl/install.js';
import { startProxy } from '../../src/proxy/server.js';
import { withClient } from '../../src/scratch/connect.js';
import { startScratchServer } from '../../src/scratch/server.js';
import { changeUrl } from '../../src/scratch/url.js';

/** The roles and grants of a new Supabase project, with `dba` for its `postgres`, which is no superuser. */
const PROJECT = `
  CREATE ROLE dba LOGIN PASSWORD 'x' CREATEROLE CREATEDB REPLICATION BYPASSRLS;
  CREATE ROLE anon NOINHERIT; CREATE ROLE authenticated NOINHERIT; CREATE ROLE service_role NOINHERIT BYPASSRLS;
  CREATE ROLE authenticator LOGIN NOINHERIT PASSWORD 'x' IN ROLE anon, authenticated, service_role;
  GRANT anon, authenticated, service_role TO dba; ALTER DATABASE postgres OWNER TO dba;
  GRANT USAGE ON SCHEMA public TO anon, authenticated, service_role;
  ${['TABLES', 'FUNCTIONS', 'SEQUENCES']
    .map(
      (kind) =>
        `ALTER DEFAULT PRIVILEGES FOR ROLE dba IN SCHEMA public GRANT ALL ON ${kind} TO anon, authenticated, service_role`,
    )
    .join(';')}`;

const APPLICATION = `
  CREATE TABLE profiles (id int PRIMARY KEY, plan text); INSERT INTO profiles SELECT g, 'free' FROM generate_series(1, 5000) g;
  CREATE TABLE orders (profile_id int NOT NULL REFERENCES profiles); INSERT INTO orders SELECT id FROM profiles;
  CREATE INDEX ON orders (profile_id);
  ALTER TABLE profiles ENABLE ROW LEVEL SECURITY; ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
  CREATE POLICY own ON profiles USING (id = current_setting('request.jwt.claim.sub', true)::int);
  CREATE ROLE alice LOGIN PASSWORD 'x'`;

const REACH_OF_ANON = `
  SELECT ARRAY(SELECT nspname::text FROM pg_namespace WHERE has_schema_privilege(oid, 'USAGE') ORDER BY 1) AS schemas,
    ARRAY(SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r' AND has_table_privilege(oid, 'SELECT') ORDER BY 1) AS tables,
    ARRAY(SELECT rolname::text FROM pg_roles WHERE pg_has_role(oid, 'MEMBER')) AS roles,
    (SELECT count(*) FROM profiles) + (SELECT count(*) FROM orders) AS rows`;

/** Stands in for Supavisor: it takes `.tenant` off the user name, and hangs up on a login without one. */
async function startTenantRouter(serverPort: number) {
  const router = createServer((client) => {
    client.on('error', () => undefined);
    client.on('data', function route(packet: Buffer) {
      if (packet.length === 8) return void client.write('N');
      client.off('data', route);
      const text = packet.toString('latin1');
      if (!text.includes('.tenant\0')) return void client.destroy();
      const startup = Buffer.from(text.replace('.tenant\0', '\0'), 'latin1');
      startup.writeInt32BE(startup.length);
      const upstream = connect(serverPort, '127.0.0.1').on('error', () => client.destroy());
      upstream.write(startup);
      client.pipe(upstream).pipe(client);
    });
  });
  await once(router.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void router.close());
  return (router.address() as AddressInfo).port;
}

const query = (url: string, sql: string) =>
  withClient(url, async (client) => [await client.query(sql)].flat().at(-1)?.rows);

test('a DBA who is no superuser gets a private answer under row-level security, and anon gains nothing', async () => {
  const server = await startScratchServer();
  onTestFinished(() => server.stop());
  await query(server.url, PROJECT);
  const as = (user: string, port: number) => changeUrl(server.url, { user, password: 'x', port });
  const dba = as('dba.tenant', await startTenantRouter(server.port));
  await query(dba, APPLICATION);
  const reachOfAnon = () => query(as('authenticator', server.port), `SET ROLE anon; ${REACH_OF_ANON}`);
  const before = await reachOfAnon();

  const { serviceUrl } = await install(dba);
  expect(new URL(serviceUrl).username).toBe('pacsql_service_postgres.tenant');
  const proxy = await startProxy({ upstream: serviceUrl, port: 0 });
  onTestFinished(() => proxy.close());
  await query(as('dba', proxy.port), await suggest(dba, { units: ['profiles'] }));
  await query(as('dba', proxy.port), 'GRANT pacsql_analyst TO alice');

  for (const user of ['dba', 'alice']) {
    const sql = 'SELECT plan, count(*) FROM orders JOIN profiles ON id = profile_id GROUP BY 1';
    const [row] = (await query(as(user, proxy.port), `SET privacy_mode = dp_standard; ${sql}`)) ?? [];
    // The standard error is at most 2% of the count.
    expect(Math.abs(row.count - 5000)).toBeLessThan(1000);
  }
  expect(await reachOfAnon()).toEqual(before);
  expect(before).toMatchObject([{ rows: '0' }]);
  const codes = async () => (await check(dba)).map(({ code }) => code);
  expect(await codes()).toEqual(['login-rules-unread']);
  await query(dba, 'ALTER TABLE orders DISABLE ROW LEVEL SECURITY');
  expect(await codes()).toContain('published-table');
});
