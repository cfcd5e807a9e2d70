import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { startHttp, type HttpOptions } from '../../src/http/server.js';
import { startScratchServer } from '../../src/scratch/server.js';
import { makeCertificate } from '../support/certificate.js';
import { startStack, type Stack } from '../support/stack.js';
import { basic, credentialsOf, startSite, type Credentials, type Site } from './support.js';

let server: Awaited<ReturnType<typeof startScratchServer>>;
let stack: Stack;
let site: Site;
let analyst: Credentials;

beforeAll(async () => {
  server = await startScratchServer({ hba: ['host all trusted 127.0.0.1/32 trust'] });
  stack = await startStack({ serverUrl: server.url, setup: 'CREATE ROLE trusted LOGIN IN ROLE pacsql_analyst' });
  site = await startSite(stack, { allowedHosts: ['Console.Example'] });
  analyst = credentialsOf(stack.analystUrl);
});

afterAll(async () => {
  await site?.close();
  await stack?.close();
  await server?.stop();
});

async function anotherSite(options: Partial<HttpOptions>) {
  const another = await startSite(stack, options);
  onTestFinished(another.close);
  return another;
}

const statusOf = async (response: Promise<{ status?: number }>) => (await response).status;

describe('the Host header', () => {
  test.each(['localhost', 'localhost:8432', '127.0.0.1:1', '[::1]:8432', 'console.example', 'CONSOLE.example:443'])(
    '%s is served',
    async (host) => expect(await statusOf(site.request('/healthz', { headers: { host } }))).toBe(200),
  );

  test.each([
    'other.example',
    'localhost.other.example',
    '127.0.0.1.other.example',
    'sub.console.example',
    '192.0.2.1',
  ])('%s is refused', async (host) => {
    for (const path of ['/', '/healthz', '/metrics', '/api/releases', '/nowhere']) {
      const { status, body } = await site.request(path, { headers: { host, ...basic(analyst) } });
      expect([status, body.error.hint]).toEqual([403, expect.stringContaining('--http-allowed-host')]);
    }
  });
});

describe('requests from other sites', () => {
  test.each<Record<string, string>>([
    { origin: 'http://other.example' },
    { origin: 'http://127.0.0.1:1' },
    { origin: 'null' },
    { 'sec-fetch-site': 'cross-site' },
    { 'sec-fetch-site': 'same-site' },
    { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' },
  ])('%j is refused, even with a login', async (headers) => {
    const browser = await site.logIn(analyst);
    expect(await statusOf(browser.call('/console/query', { body: { sql: 'SELECT 1' }, headers }))).toBe(403);
    expect(await statusOf(site.request('/console/session', { body: analyst, headers }))).toBe(403);
    expect(await statusOf(site.request('/api/releases', { headers: { ...headers, ...basic(analyst) } }))).toBe(403);
  });

  test('a link to the front page may be followed', async () => {
    const headers = { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' };
    expect(await statusOf(site.request('/', { headers }))).not.toBe(403);
  });

  test.each(['text/plain', 'application/x-www-form-urlencoded'])('a body of type %s is refused', async (type) => {
    const request = site.request('/console/session', { body: analyst, headers: { 'content-type': type } });
    expect(await statusOf(request)).toBe(415);
  });

  test('responses allow no inline code, framing or caching', async () => {
    const { headers } = await site.request('/healthz');
    expect(headers['content-security-policy']).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
    expect(headers['content-security-policy']).not.toMatch(/unsafe|\*|http|data:/);
    expect(headers).toMatchObject({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' });
  });
});

describe('login', () => {
  test('a session needs both its cookie and its token, and ends at logout', async () => {
    const { identity, setCookie, headers, call } = await site.logIn(analyst);
    expect(identity).toEqual({ user: analyst.user, admin: false, database: stack.database.name });
    expect(setCookie).toMatch(/HttpOnly; SameSite=Strict/);
    for (const [name, value] of Object.entries(headers)) {
      expect(await statusOf(site.request('/console/session', { headers: { [name]: value } }))).toBe(401);
    }
    expect(await statusOf(call('/api/releases'))).toBe(200);
    expect(await statusOf(call('/console/session', { method: 'DELETE' }))).toBe(200);
    const after = await call('/api/releases');
    expect([after.status, after.headers['www-authenticate']]).toEqual([401, undefined]);
  });

  test('Postgres checks the password, and the proxy the membership', async () => {
    await expect(site.logIn({ ...analyst, password: 'wrong' })).rejects.toThrow(/password authentication failed/);
    await expect(site.logIn(await stack.database.createLogin('outsider'))).rejects.toThrow(/may not use pacsql/);
    await expect(site.logIn({ ...analyst, user: `${analyst.user}\0options\0-c x=1` })).rejects.toThrow(/invalid user/);
  });

  test("an empty name or password is not filled from the server's environment", async () => {
    vi.stubEnv('PGUSER', analyst.user).stubEnv('PGPASSWORD', analyst.password);
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const body of [
      { ...analyst, password: '' },
      { ...analyst, user: '' },
    ]) {
      expect(await statusOf(site.request('/console/session', { body }))).toBe(401);
    }
  });

  test('a role with no password gets in from this machine only, not through a reverse proxy on it', async () => {
    const trusted = { user: 'trusted', password: '' };
    expect((await site.logIn(trusted)).identity.user).toBe('trusted');
    expect(await statusOf(site.request('/api/releases', { headers: basic(trusted) }))).toBe(200);
    const relays: Record<string, string>[] = [
      { host: 'console.example' },
      { 'x-forwarded-for': '127.0.0.1' },
      { forwarded: 'for=x' },
    ];
    for (const headers of relays) {
      expect(await statusOf(site.request('/console/session', { body: trusted, headers }))).toBe(401);
      expect(await statusOf(site.request('/api/releases', { headers: { ...headers, ...basic(trusted) } }))).toBe(401);
      expect(await statusOf(site.request('/console/session', { body: analyst, headers }))).toBe(200);
    }
  });

  test('API clients are asked for HTTP Basic, and share one connection', async () => {
    const fresh = await anotherSite({});
    const anonymous = await fresh.request('/api/releases');
    expect([anonymous.status, anonymous.headers['www-authenticate']]).toEqual([401, expect.stringMatching(/^Basic/)]);
    const list = (login: Credentials) => statusOf(fresh.request('/api/releases', { headers: basic(login) }));
    expect(await Promise.all(Array.from({ length: 30 }, () => list(analyst)))).toEqual(Array(30).fill(200));
    expect(fresh.proxy.stats().connections.accepted).toBe(1);
    expect(await list({ ...analyst, password: 'wrong' })).toBe(401);
  });

  test("an API client's password is checked again when its connection expires", async () => {
    const brief = await anotherSite({ limits: { apiLoginMs: 1 } });
    const login = await stack.addAnalyst();
    const list = () => statusOf(brief.request('/api/releases', { headers: basic(login) }));
    expect(await list()).toBe(200);
    await stack.direct.query(`ALTER ROLE ${login.user} PASSWORD 'changed'`);
    await expect.poll(list).toBe(401);
  });

  test('failed logins are limited, by either route, and good ones are not counted', async () => {
    const strict = await anotherSite({ limits: { failedLogins: 2 } });
    const list = (password: string) => strict.request('/api/releases', { headers: basic({ ...analyst, password }) });
    for (let count = 0; count < 3; count++) await strict.logIn(analyst);
    expect(await statusOf(list(analyst.password))).toBe(200);
    expect(await statusOf(list('wrong'))).toBe(401);
    await expect(strict.logIn({ ...analyst, password: 'wrong' })).rejects.toThrow(/password/);
    await expect(strict.logIn(analyst)).rejects.toThrow(/too many failed logins/);
    expect(await list(analyst.password)).toMatchObject({ status: 429, headers: { 'retry-after': expect.any(String) } });
  });

  test('passwords need TLS or an explicit flag to cross a network', async () => {
    await expect(startHttp({ proxy: site.proxy, host: '0.0.0.0', port: 0 })).rejects.toThrow(/without TLS/);
    const { cert, key, remove } = await makeCertificate();
    onTestFinished(remove);
    const secure = await anotherSite({ tls: { cert, key } });
    expect(secure.url).toMatch(/^https:/);
    expect((await secure.logIn(analyst)).setCookie).toContain('Secure');
  });
});

describe('sessions are bounded', () => {
  test("a role displaces its own oldest session, and nobody else's", async () => {
    const small = await anotherSite({ limits: { sessions: 3, sessionsPerRole: 2 } });
    const admin = await small.logIn(credentialsOf(stack.adminUrl));
    const own = [await small.logIn(analyst), await small.logIn(analyst), await small.logIn(analyst)];
    await expect(small.logIn({ user: 'trusted', password: '' })).rejects.toThrow(/too many users/);
    const statuses = await Promise.all([admin, ...own].map(({ call }) => statusOf(call('/console/session'))));
    expect(statuses).toEqual([200, 401, 200, 200]);
    await expect.poll(() => small.proxy.stats().connections.open).toBe(3);
  });

  test('an idle one is closed', async () => {
    const brief = await anotherSite({ limits: { sessionIdleMs: 20 } });
    const { call } = await brief.logIn(analyst);
    await expect.poll(() => brief.proxy.stats().connections.open, { timeout: 30_000 }).toBe(0);
    expect(await statusOf(call('/console/session'))).toBe(401);
  });

  test('a busy one ends with its lifetime', async () => {
    const brief = await anotherSite({ limits: { sessionLifetimeMs: 200 } });
    const { call } = await brief.logIn(analyst);
    await expect.poll(() => statusOf(call('/console/session')), { timeout: 30_000, interval: 20 }).toBe(401);
  });

  test('bad bodies get a clear error', async () => {
    const { call } = await site.logIn(analyst);
    const send = (body: unknown) => call('/console/query', { body });
    expect(await send('{')).toMatchObject({ status: 400, body: { error: { sqlstate: '08P01' } } });
    expect((await send({ text: 'SELECT 1' })).body.error.message).toMatch(/sql/);
    const small = await anotherSite({ limits: { bodyBytes: 100 } });
    expect(await statusOf(small.request('/console/session', { body: { user: 'x', password: 'x'.repeat(200) } }))).toBe(
      413,
    );
  });
});

describe('operation', () => {
  test('metrics count statements and connections, and nothing else', async () => {
    const fresh = await anotherSite({});
    const { query } = await fresh.logIn(analyst);
    await query('SELECT * FROM pg_authid');
    await fresh.request('/metrics');
    const { body, headers } = await fresh.request('/metrics');
    expect(headers['content-type']).toMatch(/^text\/plain; version=0.0.4/);
    expect(body).toContain('pacsql_statements_total{kind="refused"} 1\n');
    expect(body).toContain('pacsql_connections 1\n');
    expect([...body.matchAll(/^# TYPE (\S+)/gm)].map(([, name]) => name)).toEqual([
      'pacsql_connections',
      'pacsql_connections_total',
      'pacsql_statements_total',
      'pacsql_internal_errors_total',
      'pacsql_suspensions_total',
      'pacsql_service_pool',
      'pacsql_http_sessions',
    ]);
  });

  test("the OpenAPI description has the API and not the console's own routes", async () => {
    const paths = Object.keys((await site.request('/api/openapi.json')).body.paths);
    expect(paths).toEqual(expect.arrayContaining(['/api/releases', '/healthz']));
    expect(paths.filter((path) => path.startsWith('/console'))).toEqual([]);
  });

  test('readiness follows upstream, and health does not', async () => {
    const probes = () => Promise.all(['/healthz', '/readyz'].map((path) => statusOf(site.request(path))));
    const { call } = await site.logIn(analyst);
    expect(await probes()).toEqual([200, 200]);
    await stack.database.disconnect();
    await server.kill();
    await expect.poll(probes, { timeout: 30_000 }).toEqual([200, 503]);
    expect(await statusOf(site.request('/console/session', { body: analyst }))).toBe(503);
    await server.restart();
    await expect.poll(probes, { timeout: 30_000 }).toEqual([200, 200]);
    expect(await statusOf(call('/console/session'))).toBe(401);
    expect((await (await site.logIn(analyst)).query('SELECT 1')).results[0].table.rows).toEqual([['1']]);
  });
});
