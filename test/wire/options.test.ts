import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { withConnection } from '../../src/ddl/connect.js';
import { startProxy } from '../../src/proxy/server.js';
import { withClient } from '../../src/scratch/connect.js';
import { startScratchServer, type ScratchServer } from '../../src/scratch/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { BY_TOWN, POLICY, SETUP } from '../proxy/fixture.js';
import { makeCertificate } from '../support/certificate.js';
import { startStack, type Stack } from '../support/stack.js';

const [right, wrong] = [makeCertificate(), makeCertificate()];
const home = mkdtempSync(path.join(tmpdir(), 'pacsql-home-'));
const RULES = {
  by_md5: 'host all by_md5 all md5',
  by_password: 'host all by_password all password',
  by_trust: 'host all by_trust all trust',
  only_tls: 'hostnossl all only_tls all reject',
  only_plain: 'hostssl all only_plain all reject',
};
let server: ScratchServer;
let stack: Stack;

beforeAll(async () => {
  server = await startScratchServer({ tls: right, hba: Object.values(RULES) });
  const roles = Object.keys(RULES).map(
    (name) => `SET password_encryption = '${name === 'by_md5' ? 'md5' : 'scram-sha-256'}';
      CREATE ROLE ${name} LOGIN PASSWORD 'p:w' IN ROLE pacsql_analyst;`,
  );
  stack = await startStack({ serverUrl: server.url, setup: SETUP + roles.join(''), policy: POLICY });
});
afterEach(() => void vi.unstubAllEnvs());
afterAll(async () => {
  await stack.close();
  await server.stop();
  for (const certificate of [right, wrong]) certificate.remove();
  rmSync(home, { recursive: true });
});

const urlOf = (user: string, base = stack.directUrl) => changeUrl(base, { user, password: 'p:w' });
const explain = (error: any) => `${error.message} ${error.fields?.detail ?? error.detail ?? ''}`;
const TRANSPORT = 'SELECT coalesce(version, $$plain$$) AS value FROM pg_stat_ssl WHERE pid = pg_backend_pid()';
const outcomeOf = (url: string, sql = TRANSPORT) =>
  withConnection(url, async (client) => (await client.query(sql)).rows[0].value).catch(explain);

test.each([
  ['sslrootcert=system', /cannot verify/],
  [`sslmode=require&sslrootcert=${wrong.certFile}`, /cannot verify/],
  [`sslmode=prefer&sslrootcert=${wrong.certFile}`, /cannot verify/],
  [`sslmode=verify-full&sslrootcert=${right.certFile}&host=other.invalid&hostaddr=127.0.0.1`, /ALTNAME/],
  ['sslmode=disable&channel_binding=require', /channel_binding/],
  ['require_auth=md5', /require_auth/],
  ['require_auth=!scram-sha-256', /require_auth/],
  ['target_session_attrs=standby', /target_session_attrs/],
  ['target_session_attrs=read-write&options=-cdefault_transaction_read_only%3Don', /target_session_attrs/],
  ['sslmod=require', /"sslmod"/],
])('commands and the proxy both stop at ?%s', async (query, cause) => {
  const upstream = `${stack.serviceUrl}?${query}`;
  expect(await outcomeOf(upstream)).toMatch(cause);
  expect(await startProxy({ upstream, port: 0 }).then((proxy) => proxy.close(), explain)).toMatch(cause);
});

test.each([
  ['only_tls', `sslmode=verify-ca&sslrootcert=${right.certFile}&host=other.invalid&hostaddr=127.0.0.1`, /^TLS/],
  ['only_tls', 'channel_binding=require&require_auth=scram-sha-256&target_session_attrs=primary', /^TLS/],
  ['only_tls', 'channel_binding=disable&ssl_max_protocol_version=tlsv1.2', /^TLSv1.2/],
  ['only_tls', 'sslmode=allow', /^TLS/],
  ['by_md5', 'sslmode=allow', /^plain/],
  ['only_plain', 'sslmode=prefer', /^plain/],
  ['only_plain', 'sslmode=require', /rejects/],
  ['by_md5', 'channel_binding=require', /channel_binding/],
  ['by_trust', 'channel_binding=require', /channel_binding/],
  ['by_password', 'require_auth=scram-sha-256,md5', /asks for password/],
  ['by_trust', 'require_auth=!none', /asks for no/],
  ['by_trust', 'require_auth=none', /^TLS/],
])('%s with ?%s', async (user, query, outcome) => {
  expect(await outcomeOf(`${urlOf(user)}?${query}`)).toMatch(outcome);
});

test("the options bind a client's own connection", async () => {
  const query = 'require_auth=scram-sha-256&options=-c%20lock_timeout%3D7s';
  const proxy = await stack.addProxy({ upstream: `${stack.serviceUrl}?${query}` });
  await withClient(proxy.urlFor(urlOf('only_tls')), async (client) => {
    expect((await client.query('SHOW lock_timeout')).rows).toEqual([{ lock_timeout: '7s' }]);
    expect((await client.query(BY_TOWN)).rowCount).toBe(3);
  });
  await expect(withClient(proxy.urlFor(urlOf('by_md5')), async () => 0)).rejects.toThrow(/cannot trust/);
});

test('channel_binding=require admits a client over TLS, and tells one without why not', async () => {
  const proxy = await stack.addProxy({ upstream: `${stack.serviceUrl}?channel_binding=require`, tls: right });
  const url = proxy.urlFor(urlOf('only_tls'));
  expect(await outcomeOf(`${url}?sslmode=require`)).toMatch(/^TLS/);
  expect(await outcomeOf(`${url}?sslmode=disable`)).toMatch(/channel_binding=require/);
});

test("a replica's options bind the connections that measure", async () => {
  const proxy = await stack.addProxy({ replica: `${stack.serviceUrl}?target_session_attrs=standby` });
  const failure = await withClient(proxy.urlFor(stack.analystUrl), (client) => client.query(BY_TOWN)).catch(explain);
  expect(failure).toMatch(/target_session_attrs/);
});

test('variables and the files in the home folder count', async () => {
  vi.stubEnv('HOME', home);
  const bare = changeUrl(urlOf('only_tls'), { password: '' });
  const lines = ['#*:*:*:*:no', '*:1:*:only_tls:no', `127.0.0.1:${server.port}:*:only_tls:p\\:w`];
  writeFileSync(path.join(home, '.pgpass'), lines.join('\r\n'), { mode: 0o600 });
  expect(await outcomeOf(bare)).toMatch(/^TLS/);
  mkdirSync(path.join(home, '.postgresql'));
  writeFileSync(path.join(home, '.postgresql/root.crt'), wrong.cert);
  expect(await outcomeOf(`${bare}?sslmode=require`)).toMatch(/cannot verify/);
  vi.stubEnv('PGSSLROOTCERT', 'system');
  vi.stubEnv('SSL_CERT_FILE', right.certFile);
  expect(await outcomeOf(bare)).toMatch(/^TLS/);
  vi.stubEnv('PGTARGETSESSIONATTRS', 'read-only');
  expect(await outcomeOf(bare)).toMatch(/target_session_attrs/);
});
