import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseTarget } from '../../src/wire/target.js';
import { parseUrl, printUrl, withLogin } from '../../src/wire/url.js';

const HOME = '/nonexistent';

test.each([
  ['postgres://u:p%40%3F@db:6000/Two%2C%20oddly', { user: 'u', password: 'p@?', port: 6000, database: 'Two, oddly' }],
  ['postgresql://u@[::1]/?dbname=shop&sslmode=disable', { host: '::1', database: 'shop', tls: undefined }],
  ['postgres://u@/shop?host=/run/postgresql', { host: '/run/postgresql', database: 'shop', tls: undefined }],
  ['postgres://u@%2Frun%2Fpg/shop?sslmode=verify-full', { host: '/run/pg', tls: undefined }],
  ['postgres://u@db/shop?sslmode=prefer', { tls: { use: 'prefer', verify: 'nothing' } }],
  ['postgres://u@db/shop?sslmode=require', { tls: { use: 'require', verify: 'nothing' } }],
  ['postgres://u@db/shop?sslrootcert=system', { tls: { use: 'require', verify: 'host' } }],
  ['postgres://u@db/shop?sslmode=disable&sslmode=require', { tls: { use: 'require' } }],
  ['postgres://u@db/shop?sslmode=disable&ssl=true', { tls: { use: 'require' } }],
  ['postgres://u@db/shop?requiressl=1', { tls: { use: 'require' } }],
  ['postgres://u@db/shop?ssl%6Dode=require&', { tls: { use: 'require' } }],
  ['postgres://u:x@db:1/a?password=p+q#r&user=v&port=2', { password: 'p+q#r', user: 'v', port: 2 }],
  ['postgres://u@db/shop?hostaddr=127.0.0.1&connect_timeout=3', { host: 'db', address: '127.0.0.1', connectMs: 3000 }],
  ['postgres://u@db?gssencmode=disable&client_encoding=utf8&keepalives=0', { database: 'u', keepAliveMs: undefined }],
])('%s is read as libpq reads it', (url, target) => expect(parseTarget(url, { HOME })).toMatchObject(target));

test('the environment fills in what the URL leaves out, and no more', () => {
  const env = { HOME, PGHOST: 'env', PGPORT: '7', PGSSLROOTCERT: 'system', PGREQUIREAUTH: 'md5', PGTZ: 'Asia/Tokyo' };
  expect(parseTarget('postgres://u@db/shop', env)).toMatchObject({
    host: 'db',
    port: 7,
    tls: { verify: 'host' },
    loginRules: { methods: ['md5'] },
    settings: { timezone: 'Asia/Tokyo' },
  });
  expect(parseTarget('postgres://u@db/shop?sslrootcert=', env).tls?.verify).toBe('nothing');
  expect(parseTarget('postgres://u@db/shop', { HOME, PGREQUIRESSL: '1' }).tls?.use).toBe('require');
});

const refusal = (cause: RegExp) =>
  expect.objectContaining({
    message: 'invalid database URL',
    fields: expect.objectContaining({ detail: expect.stringMatching(new RegExp(`^(?!.*secret).*${cause.source}`)) }),
  });

test.each([
  ['db:5432/shop', /postgres:/],
  ['postgres://u:secret@db:port/shop', /port/],
  ['postgres://u:secret@one,two/shop', /list/],
  ['postgres://u:x@secret@db/shop', /@/],
  ['postgres://u:1/x?secret=y@db/shop', /parameters/],
  ['postgres://u:secret%@db/shop', /%/],
])('%s is refused, without being quoted', (url, cause) => {
  expect(() => parseTarget(url, { HOME })).toThrow(refusal(cause));
});

test.each([
  'sslmode=verify',
  'sslmode=',
  'sslmode=REQUIRE',
  'SSLMODE=require',
  'ssl_mode=require',
  'ssl=1',
  'uselibpqcompat=true',
  'constructor=1',
  'sslmode=verify-ca',
  'sslmode=verify-full',
  'sslrootcert=no-such-file.pem&sslmode=require',
  'sslrootcert=/dev/null&sslmode=verify-full',
  'sslrootcert=system&sslmode=require',
  'sslrootcert=system&sslmode=disable',
  'sslnegotiation=direct',
  'sslcertmode=require',
  'sslcrldir=/etc',
  'ssl_min_protocol_version=1.3',
  'channel_binding=required',
  'require_auth=scram',
  'require_auth=md5,!none',
  'require_auth=md5,md5',
  'target_session_attrs=writable',
  'gssencmode=require',
  'requirepeer=postgres',
  'service=shop',
  'replication=database',
  'client_encoding=LATIN1',
  'connect_timeout=10s',
  'hostaddr=db',
])('?%s is refused, and the option named', (query) => {
  const url = `postgres://u:secret@db/shop?${query}`;
  expect(() => parseTarget(url, { HOME })).toThrow(refusal(new RegExp(query.split('=')[0])));
});

test.each(['PGSERVICE', 'PGGSSENCMODE', 'PGSSLMODE', 'PGREQUIREPEER', 'PGCHANNELBINDING'])(
  'a value of %s that cannot be honoured is refused, and the variable named',
  (variable) => {
    expect(() => parseTarget('postgres://u@db/shop', { HOME, [variable]: 'requir' })).toThrow(
      refusal(new RegExp(variable)),
    );
  },
);

test('a printed URL reads back the same', () => {
  const text = fc.string({ minLength: 1 });
  const host = fc.constantFrom('db', '::1', '/run/my pg');
  const options = fc.record({ host, user: text, password: text, dbname: text, options: text }, { requiredKeys: [] });
  fc.assert(
    fc.property(options, (record) => {
      const written = new Map(Object.entries(record));
      expect(parseUrl(printUrl(written))).toEqual(written);
    }),
    { seed: 7, numRuns: 500 },
  );
});

test("another login's URL keeps the options and none of the credentials", () => {
  const url = 'postgres://dba:x@db:1?options=-c%20a%3Db&sslkey=/k&passfile=/p&sslrootcert=/etc/ca.pem';
  expect(withLogin(url, 'shop', 'svc', 'p@')).toBe(
    'postgres://svc:p%40@db:1/shop?options=-c%20a%3Db&sslrootcert=/etc/ca.pem',
  );
});
