import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { connect as connectTls } from 'node:tls';
import { promisify } from 'node:util';
import pg from 'pg';
import { serialize } from 'pg-protocol';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startProxy, type RunningProxy } from '../../src/proxy/server.js';
import { startScratchServer, type ScratchServer } from '../../src/scratch/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { Dialogue } from '../../src/wire/socket.js';
import { pgConfig } from '../../src/wire/pg-config.js';
import { makeCertificate } from '../support/certificate.js';
import { startStack, type Stack } from '../support/stack.js';
import { BY_TOWN, POLICY, SETUP, eventually } from './fixture.js';
import { WireClient, query, startupPacket } from './wire-client.js';

const [ours, upstreams] = [makeCertificate(), makeCertificate()];
const METHODS = ['scram-sha-256', 'md5', 'password', 'trust'];
const PASSWORD = 'pässword';
let server: ScratchServer;
let stack: Stack;
let proxy: RunningProxy;

const verified = (rootFile: string) =>
  `${stack.serviceUrl.replace(/\?.*/, '')}?sslmode=verify-full&sslrootcert=${rootFile}`;
const userOf = (method: string) => `by_${method.replaceAll('-', '')}`;
const urlOf = (method: string, password = PASSWORD) =>
  changeUrl(stack.analystUrl, { port: proxy.port, user: userOf(method), password });

beforeAll(async () => {
  const hba = METHODS.map((method) => `hostssl all ${userOf(method)} 127.0.0.1/32 ${method}`);
  server = await startScratchServer({ tls: upstreams, hba });
  const roles = METHODS.map(
    (method) => `SET password_encryption = '${method === 'md5' ? 'md5' : 'scram-sha-256'}';
      CREATE ROLE ${userOf(method)} LOGIN PASSWORD '${PASSWORD}' IN ROLE pacsql_analyst;`,
  );
  stack = await startStack({ serverUrl: server.url, setup: SETUP + roles.join(''), policy: POLICY });
  proxy = await startProxy({ upstream: verified(upstreams.certFile), port: 0, tls: ours });
});

afterAll(async () => {
  await proxy.close();
  await stack.close();
  await server.stop();
  for (const certificate of [ours, upstreams]) certificate.remove();
});

async function psql(url: string, parameters: string, sql = 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()') {
  const options = { env: { PATH: process.env.PATH, LC_ALL: 'C' } };
  return promisify(execFile)('psql', ['-XAtw', '-c', sql, `${url}?${parameters}`], options).then(
    ({ stdout }) => stdout.trim(),
    ({ stderr }) => stderr as string,
  );
}

describe('psql, with TLS upstream and a different certificate on each side', () => {
  const secure = `sslmode=verify-full&sslrootcert=${ours.certFile}`;
  const whoami = 'SELECT current_user';

  test.each(['disable', 'prefer'])('logs in by SCRAM with channel_binding=%s', async (binding) => {
    const towns = await psql(urlOf('scram-sha-256'), `${secure}&channel_binding=${binding}`, BY_TOWN);
    expect(towns).toMatch(/^Ayr\|\d+\nBath\|\d+\nCork\|\d+$/);
  });

  test('declines to log in with channel_binding=require, which the proxy does not offer', async () => {
    expect(await psql(urlOf('scram-sha-256'), `${secure}&channel_binding=require`, whoami)).toMatch(/channel binding/);
  });

  test.each(METHODS)('logs in by %s over TLS', async (method) => {
    expect(await psql(urlOf(method), secure, whoami)).toBe(userOf(method));
  });

  test.each(METHODS.slice(0, 3))('does not log in by %s with a wrong password', async (method) => {
    expect(await psql(urlOf(method, 'wrong'), secure, whoami)).toContain('password authentication failed');
  });

  test.each(['scram-sha-256', 'md5'])('logs in by %s without TLS, by relay', async (method) => {
    expect(await psql(urlOf(method), 'sslmode=disable', whoami)).toBe(userOf(method));
  });

  test('logs in by relayed SCRAM over TLS when upstream has none', async () => {
    const { port } = await stack.addProxy({
      upstream: `${stack.serviceUrl.replace(/\?.*/, '')}?sslmode=disable`,
      tls: ours,
    });
    expect(await psql(changeUrl(stack.adminUrl, { port }), secure)).toBe('f');
    expect(await psql(changeUrl(stack.adminUrl, { port: proxy.port }), secure)).toBe('t');
  });
});

function open() {
  const client = WireClient.open(proxy.port);
  onTestFinished(() => client.close());
  return client;
}

async function encrypted(client: WireClient, ALPNProtocols?: string[]) {
  client.dialogue = new Dialogue(
    connectTls({ socket: client.dialogue.socket, host: '127.0.0.1', ca: ours.cert, ALPNProtocols }),
  );
  await once(client.dialogue.socket, 'secureConnect');
  return client;
}

describe('negotiation', () => {
  test('direct TLS needs the ALPN protocol', async () => {
    expect(await (await encrypted(open(), ['postgresql'])).logIn(urlOf('scram-sha-256'))).toContain('Ready I');
    expect(await (await encrypted(open())).logIn(urlOf('scram-sha-256'))).toEqual(['FATAL 08P01', 'closed']);
    await expect(encrypted(open(), ['h2'])).rejects.toThrow();
  });

  test('SSLRequest does not, and a newer version is negotiated once', async () => {
    const client = open().send(serialize.requestSsl());
    expect(String(await client.dialogue.chunk())).toBe('S');
    expect(await (await encrypted(client)).logIn(urlOf('scram-sha-256'), {}, 3)).toEqual([
      'Negotiate 3.2',
      'Authentication 3',
      'Authentication 0',
      'BackendKeyData',
      'Ready I',
    ]);
  });

  test('bytes sent in the clear behind SSLRequest are refused', async () => {
    expect(await open().ask(serialize.requestSsl(), startupPacket({ user: 'x' }))).toEqual(['FATAL 08P01', 'closed']);
  });

  test('a cleartext password is never asked for outside TLS', async () => {
    expect(await open().logIn(urlOf('password'))).toEqual(['FATAL 28000', 'closed']);
  });

  test('a role that is asked for no password gets in from loopback only', async () => {
    const login = (peerAddress: string) => proxy.login({ user: userOf('trust'), password: '', peerAddress });
    for (const address of ['192.0.2.1', '::ffff:192.0.2.1', '', 'localhost']) {
      await expect(login(address)).rejects.toMatchObject({ code: '28000' });
    }
    for (const address of ['127.0.0.1', '::1', '::ffff:127.0.0.1']) await (await login(address)).client.end();
  });
});

describe('upstream', () => {
  test('verify-full refuses a certificate from another root', async () => {
    await expect(startProxy({ upstream: verified(ours.certFile), port: 0 })).rejects.toThrow(/certificate/);
  });

  test.each([
    ['', true],
    ['?sslmode=require', true],
    ['?sslmode=disable', false],
  ])('node-postgres is set up as libpq would be for "%s"', async (parameters, ssl) => {
    const client = new pg.Client(pgConfig(server.url + parameters));
    await client.connect();
    const { rows } = await client.query('SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()');
    await client.end();
    expect(rows).toEqual([{ ssl }]);
  });

  test('when it is killed clients are told, and when it is back the proxy serves again', async () => {
    const url = changeUrl(stack.adminUrl, { port: proxy.port });
    const [holder, measuring] = await Promise.all([WireClient.connect(url), WireClient.connect(url)]);
    await holder.ask(query('BEGIN; LOCK people'));
    measuring.send(query(BY_TOWN));
    await eventually(() => proxy.stats().servicePool.busy).toBe(1);
    await server.kill();
    expect((await measuring.until('closed')).slice(-2)).toEqual(['FATAL 08006', 'closed']);
    expect((await holder.until('closed')).slice(-2)).toEqual(['FATAL 08006', 'closed']);
    expect(await open().logIn(url)).toEqual(['FATAL 08006', 'closed']);
    expect(await proxy.ready()).toBe(false);

    await server.restart();
    const client = open();
    await client.logIn(url);
    expect(await client.ask(query(BY_TOWN))).toContain('Complete SELECT 3');
    expect(await proxy.ready()).toBe(true);
  });
});
