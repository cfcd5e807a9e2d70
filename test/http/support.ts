import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { startHttp, type HttpOptions } from '../../src/http/server.js';
import { startProxy } from '../../src/proxy/server.js';
import type { Stack } from '../support/stack.js';

export interface Credentials {
  readonly user: string;
  readonly password: string;
}

export interface RequestOptions {
  readonly method?: string;
  readonly headers?: Record<string, string>;
  /** Sent as JSON, unless it is a string. */
  readonly body?: unknown;
  readonly signal?: AbortSignal;
}

export type Site = Awaited<ReturnType<typeof startSite>>;

export const MARKUP = `<img src=x onerror="document.title='hacked'">`;

export const CLINIC = {
  setup: `
    CREATE TABLE people (id int PRIMARY KEY, name text, town text, age int, joined date);
    INSERT INTO people
    SELECT i, 'person ' || i, (ARRAY['Ayr', 'Bude', 'Bude', $$${MARKUP}$$])[1 + i % 4], 20 + i % 50, date '2024-01-01' + i % 365
    FROM generate_series(1, 8000) i;
    CREATE TABLE visits (id int PRIMARY KEY, "Person, id" int REFERENCES people, fee numeric);
    INSERT INTO visits SELECT i, 1 + i % 8000, 10 + i % 7 FROM generate_series(1, 16000) i;
    CREATE TABLE notes ("<b>note</b>" text);
    INSERT INTO notes VALUES ($$${MARKUP}$$);
    CREATE TABLE unshared (secret text);
    GRANT SELECT ON notes TO pacsql_analyst`,
  policy: `
    ALTER TABLE people ADD PRIVACY_KEY (id);
    ALTER TABLE people SET PU;
    ALTER TABLE people ADD PROTECTED (name);
    ALTER TABLE visits ADD PRIVACY_LINK ("Person, id") REFERENCES people (id)`,
};

export function credentialsOf(url: string): Credentials {
  const { username, password } = new URL(url);
  return { user: decodeURIComponent(username), password: decodeURIComponent(password) };
}

export function basic({ user, password }: Credentials) {
  return { authorization: `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}` };
}

/** An HTTP server on loopback, with a proxy of its own in front of the stack's database. */
export async function startSite(stack: Pick<Stack, 'serviceUrl'>, options: Partial<HttpOptions> = {}) {
  const proxy = await startProxy({ upstream: stack.serviceUrl, port: 0 });
  const server = await startHttp({ proxy, port: 0, ...options });

  // Not fetch, which would not send a Host header of our choosing.
  async function request(path: string, { body, headers, signal, method = body ? 'POST' : 'GET' }: RequestOptions = {}) {
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      const allHeaders = { ...(body !== undefined && { 'content-type': 'application/json' }), ...headers };
      (options.tls ? https : http)
        .request(server.url + path, { method, headers: allHeaders, signal, ca: options.tls?.cert }, resolve)
        .on('error', reject)
        .end(typeof body === 'string' ? body : JSON.stringify(body));
    });
    const content = await text(response);
    const isJson = response.headers['content-type']?.includes('json');
    return { status: response.statusCode, headers: response.headers, body: isJson ? JSON.parse(content) : content };
  }

  /** Logs in as the console does. */
  async function logIn(credentials: Credentials) {
    const login = await request('/console/session', { body: credentials });
    if (login.status !== 200) throw new Error(login.body.error.message);
    const [setCookie = ''] = login.headers['set-cookie'] ?? [];
    const headers = { cookie: setCookie.split(';')[0]!, 'x-pacsql-token': login.body.token };
    const call = (path: string, more: RequestOptions = {}) =>
      request(path, { ...more, headers: { ...headers, ...more.headers } });
    const query = async (sql: string, more = {}) => (await call('/console/query', { body: { sql, ...more } })).body;
    return { identity: login.body.identity, setCookie, headers, call, query };
  }

  async function close() {
    await server.close();
    await proxy.close();
  }

  return { url: server.url, port: server.port, proxy, request, logIn, close };
}
