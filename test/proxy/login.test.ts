import { pino } from 'pino';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startProxy, type ProxyOptions } from '../../src/proxy/server.js';
import { parseOptions } from '../../src/proxy/startup-settings.js';
import { changeUrl } from '../../src/scratch/url.js';
import { uint32 } from '../../src/wire/fields.js';
import { parseTarget } from '../../src/wire/target.js';
import { BY_TOWN, eventually, useStack } from './fixture.js';
import { cancelPacket, parse, query, startupPacket, sync } from './wire-client.js';

const context = useStack();
const CHALLENGES = ['Authentication 10', 'Authentication 11', 'Authentication 12', 'Authentication 0'];
const WELCOME = [...CHALLENGES, 'BackendKeyData', 'Ready I'];

async function ownProxy(options: Partial<ProxyOptions> = {}) {
  const proxy = await startProxy({ upstream: context.stack.serviceUrl, port: 0, ...options });
  onTestFinished(() => proxy.close());
  return { ...proxy, url: changeUrl(context.stack.analystUrl, { port: proxy.port }) };
}

describe('login', () => {
  test('before the password is checked, all roles look alike', async () => {
    const { analystUrl, addLogin } = context.stack;
    const outsider = await context.stack.database.createLogin('outsider');
    const loosening = { pac_mi: '100' };
    const admin = await addLogin('second_admin', 'IN ROLE pacsql_admin');
    for (const user of [parseTarget(analystUrl).user, admin.user, outsider.user, 'nobody_at_all']) {
      const lines = await context.open().logIn(changeUrl(analystUrl, { user, password: 'wrong' }), loosening);
      expect(lines).toEqual(['Authentication 10', 'Authentication 11', 'FATAL 28P01', 'closed']);
    }
  });

  test('a role outside the groups is turned away, as is the service role', async () => {
    const outsider = await context.stack.database.createLogin('outsider');
    for (const url of [outsider.url, context.stack.serviceUrl]) {
      const client = context.open();
      expect(await client.logIn(url)).toEqual([...CHALLENGES, 'FATAL 28000', 'closed']);
      expect(client.error.H).toContain('GRANT pacsql_analyst');
    }
  });

  test.each([
    ['default_transaction_isolation', 'serializable'],
    ['client_min_messages', 'log'],
    ['transform_null_equals', 'on'],
    ['array_nulls', 'off'],
  ])('an analyst whose default %s is %s is told the ALTER ROLE', async (name, value) => {
    const { user, url } = await context.stack.database.createLogin(name.slice(0, 12), 'IN ROLE pacsql_analyst');
    await context.stack.direct.query(`ALTER ROLE ${user} SET ${name} = ${value}`);
    const client = context.open();
    expect(await client.logIn(url, { statement_timeout: '1' })).toContain('FATAL 0A000');
    expect(client.error.M).toContain(`${name} set to "${value}"`);
    await context.stack.direct.query(client.error.H!.replace(/^.*?: /, ''));
    expect(await context.open().logIn(url)).toEqual(WELCOME);
  });

  test('an analyst with a grant on a private table is told the REVOKE', async () => {
    const { user, url } = await context.stack.database.createLogin('granted', 'IN ROLE pacsql_analyst');
    await context.stack.direct.query(`GRANT SELECT ON people TO ${user}`);
    const client = context.open();
    expect(await client.logIn(url)).toContain('FATAL 28000');
    await context.stack.direct.query(client.error.H!.replace(/^.*?: /, ''));
    expect(await context.open().logIn(url)).toEqual(WELCOME);
  });

  test.each<[Record<string, string>, string]>([
    [{ database: 'postgres' }, '3D000'],
    [{ replication: 'database' }, '0A000'],
    [{ options: '-c replication=true' }, '42704'],
    [{ options: '-c user=postgres' }, '42704'],
    [{ client_encoding: 'SJIS' }, '0A000'],
    [{ CLIENT_ENCODING: 'SJIS' }, '0A000'],
    [{ options: '--client-encoding=GBK' }, '0A000'],
    [{ options: '-cstandard_conforming_strings=off' }, '0A000'],
    [{ options: '-c debug_print_plan=on' }, '42501'],
    [{ options: '-d 5' }, '42601'],
    [{ pac_mi: '0' }, '42501'],
    [{ options: '-c PACSQL.privacy_noise=off' }, '42501'],
    [{ TimeZone: 'Nowhere/Land' }, '22023'],
  ])('%o is refused', async (parameters, sqlstate) => {
    const lines = await context.open().logIn(context.stack.analystUrl, parameters);
    expect(lines.slice(-2)).toEqual([`FATAL ${sqlstate}`, 'closed']);
  });

  test.each(['SQL_ASCII', "'utf-8'", 'unicode'])('the encoding %s is served as UTF8', async (client_encoding) => {
    const client = await context.connect(undefined, { client_encoding });
    expect(await client.ask(query('SHOW client_encoding'))).toContain('Row UTF8');
  });

  test('startup settings are what RESET returns to', async () => {
    const client = await context.connect(undefined, { options: '-c pac_mi=1/1024 --application-name=two\\ words' });
    const lines = await client.ask(query('SET pac_mi = 0.0001; RESET ALL; SHOW pac_mi; SHOW application_name'));
    expect(lines).toEqual(expect.arrayContaining([`Row ${1 / 1024}`, 'Row two words']));
  });

  test("a role's own defaults cannot change how its text is read", async () => {
    const { user, url } = await context.stack.addAnalyst();
    await context.stack.direct.query(`ALTER ROLE ${user} SET standard_conforming_strings = off`);
    const client = await context.connect(url);
    expect(await client.ask(query(`RESET ALL; SELECT 'a\\'`))).toContain('Row a\\');
  });

  test('options are split as Postgres splits them', () => {
    expect(parseOptions(' -c a=1\t-cb=x\\ y\\\\  --c-d==- ')).toEqual([
      ['a', '1'],
      ['b', 'x y\\'],
      ['c_d', '=-'],
    ]);
  });
});

describe('startup packets', () => {
  test('one sent byte by byte logs in', async () => {
    const client = context.open();
    const { user, database } = parseTarget(context.stack.analystUrl);
    for (const byte of startupPacket({ user, database })) {
      await new Promise((sent) => client.dialogue.socket.write(Buffer.of(byte), () => setImmediate(sent)));
    }
    expect(await client.authenticate(context.stack.analystUrl)).toEqual(WELCOME);
  });

  test('protocol 3.2 needs no negotiation, and its long cancel key works', async () => {
    const client = context.open();
    expect(await client.logIn(context.stack.adminUrl, {}, 2)).toEqual(WELCOME);
    expect(client.key.secret).toHaveLength(32);
    const lock = await context.blockMeasuring();
    client.send(query(BY_TOWN));
    await lock.waiting();
    await context.open().ask(cancelPacket(client.key));
    expect(await client.until('Ready')).toEqual(['ERROR 57014', 'Ready I']);
  });

  test('an unknown version and option are negotiated once, and the option is not a setting', async () => {
    const client = context.open();
    const lines = await client.logIn(context.stack.adminUrl, { '_pq_.invented': 'x' }, 9999);
    expect(lines).toEqual(['Negotiate 3.2 _pq_.invented', ...WELCOME]);
    expect(await client.ask(query(`SELECT current_setting('_pq_.invented', true)`))).toContain('Row NULL');
  });

  test('GSS and TLS are declined, and the login goes on', async () => {
    const client = context.open();
    for (const request of [80877104, 80877103]) {
      expect(String(await client.send(uint32(8), uint32(request)).dialogue.chunk())).toBe('N');
    }
    expect(await client.logIn(context.stack.analystUrl)).toEqual(WELCOME);
    expect(client.key.secret).toHaveLength(4);
  });

  test.each([
    ['protocol 2', [uint32(8), uint32(2 << 16)], '0A000'],
    ['an oversized length', [uint32(10_001)], '08P01'],
    ['HTTP', [Buffer.from('GET / HTTP/1.1\r\n\r\n')], '08P01'],
    ['no user', [startupPacket({})], '28000'],
    ['a user name that Postgres would shorten', [startupPacket({ user: 'u'.repeat(64) })], '28000'],
  ])('%s is refused', async (_, bytes, sqlstate) => {
    expect(await context.open().ask(...bytes)).toEqual([`FATAL ${sqlstate}`, 'closed']);
  });
});

describe('limits', () => {
  test('listening beyond loopback needs TLS or a flag', async () => {
    await expect(ownProxy({ host: '192.0.2.1' })).rejects.toThrow('without TLS');
  });

  test('a limit that is not a positive whole number is refused', async () => {
    await expect(ownProxy({ limits: { servicePool: 0 } })).rejects.toThrow('servicePool');
  });

  test('a client that does not finish logging in is dropped', async () => {
    const { port } = await ownProxy({ limits: { loginMs: 50 } });
    expect(await context.open(port).ask(uint32(100))).toEqual(['closed']);
  });

  test('a client over the limit is told so, and gets in once another has left', async () => {
    const proxy = await ownProxy({ limits: { connections: 1 } });
    const first = await context.connect(proxy.url);
    expect(await context.open(proxy.port).logIn(proxy.url)).toEqual(['FATAL 53300', 'closed']);
    first.close();
    await eventually(() => proxy.stats().connections).toEqual({ open: 0, accepted: 1, rejected: 1 });
    expect(await context.open(proxy.port).logIn(proxy.url)).toEqual(WELCOME);
  });

  test('prepared statements are bounded, and room can be made', async () => {
    const client = await context.connect((await ownProxy({ limits: { retainedBytes: 15_000 } })).url);
    const large = `SELECT '${'x'.repeat(10_000)}'`;
    expect(await client.ask(parse(large, 'a'), parse(large, 'b'), sync)).toEqual([
      'ParseComplete',
      'ERROR 54000',
      'Ready I',
    ]);
    await client.ask(query('DEALLOCATE ALL'));
    expect(await client.ask(parse(large, 'b'), sync)).toEqual(['ParseComplete', 'Ready I']);
    expect(await client.ask(parse('SELECT', 'c', Array(1000).fill(23)), sync)).toEqual(['ERROR 54000', 'Ready I']);
  });

  test('a client that stops reading holds up its query, not the memory of the proxy', async () => {
    const client = await context.connect(context.stack.adminUrl);
    client.send(query(`SELECT repeat('x', 1000), generate_series(1, 1e9::int)`));
    const waitOf = 'SELECT wait_event FROM pg_stat_activity WHERE pid = $1';
    const activity = async () => (await context.stack.direct.query(waitOf, [client.key.processId])).rows;
    let inARow = 0;
    await eventually(async () => (inARow = (await activity())[0].wait_event === 'ClientWrite' ? inARow + 1 : 0)).toBe(
      20,
    );
    expect(process.memoryUsage().arrayBuffers).toBeLessThan(150e6);
    client.close();
    await eventually(activity).toEqual([]);
  });
});

describe('shutdown', () => {
  test('idle clients are told at once, and a transaction may finish', async () => {
    const proxy = await ownProxy({ limits: { shutdownMs: 600_000 } });
    const [idle, working] = await Promise.all([context.connect(proxy.url), context.connect(proxy.url)]);
    await working.ask(query('BEGIN'));
    expect(await proxy.ready()).toBe(true);
    const closed = proxy.close();
    expect(await proxy.ready()).toBe(false);
    expect(await idle.until('closed')).toEqual(['FATAL 57P01', 'closed']);
    expect(await working.ask(query(BY_TOWN))).toContain('Complete SELECT 3');
    expect(await working.send(query('COMMIT')).until('closed')).toEqual([
      'Complete COMMIT',
      'Ready I',
      'FATAL 57P01',
      'closed',
    ]);
    await closed;
  });

  test('what outlasts the grace period is stopped', async () => {
    const proxy = await ownProxy({ limits: { shutdownMs: 10 } });
    const client = await context.connect(changeUrl(context.stack.adminUrl, { port: proxy.port }));
    const lock = await context.blockMeasuring();
    const reply = client.ask(query(BY_TOWN));
    await lock.waiting();
    await proxy.close();
    expect(await reply).toEqual(['FATAL 57P01', 'closed']);
    await context.untilMeasuring(0);
  });
});

describe('in-process login', () => {
  test('has the rights of its user, is counted, and can be cancelled', async () => {
    const proxy = await ownProxy();
    const { user, password } = parseTarget(context.stack.analystUrl);
    const { client, cancel } = await proxy.login({ user, password, peerAddress: '192.0.2.1' });
    expect((await client.query('SELECT current_user')).rows).toEqual([{ current_user: user }]);
    await expect(client.query('TABLE people')).rejects.toMatchObject({ code: '42501' });
    const lock = await context.blockMeasuring();
    const blocked = client.query('SELECT sum(age) FROM people').catch((error) => error.code);
    await lock.waiting();
    await cancel();
    expect(await blocked).toBe('57014');
    await client.end();
    await eventually(() => proxy.stats()).toMatchObject({
      connections: { open: 0, accepted: 1 },
      statements: { public: 1, private: 1, refused: 1 },
      servicePool: { busy: 0 },
    });
  });

  test('a wrong password is refused', async () => {
    const login = { user: context.stack.analystName, password: 'wrong', peerAddress: '127.0.0.1' };
    await expect((await ownProxy()).login(login)).rejects.toMatchObject({ code: '28P01' });
  });
});

test('logs hold no statement, value or password', async () => {
  const lines: string[] = [];
  const proxy = await ownProxy({ logger: pino({ level: 'debug' }, { write: (line) => lines.push(line) }) });
  await context.open(proxy.port).logIn(changeUrl(proxy.url, { password: 'hunter2' }));
  const client = await context.connect(proxy.url);
  for (const sql of [`SELECT 'marker'::int`, `SELECT id FROM people WHERE town = 'marker'`, BY_TOWN])
    await client.ask(query(sql));
  const log = lines.join('');
  expect(log).toMatch(/connection refused.*session started.*statement refused/s);
  const passwords = [proxy.url, context.stack.serviceUrl].map((url) => parseTarget(url).password);
  for (const secret of ['marker', 'hunter2', 'Ayr', ...passwords]) expect(log).not.toContain(secret);
});
