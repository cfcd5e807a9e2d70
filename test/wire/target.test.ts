import { expect, test } from 'vitest';
import { parseTarget } from '../../src/wire/target.js';

test.each([
  ['postgres://u:p%40%3F@db:6000/Two%2C%20oddly', { user: 'u', password: 'p@?', port: 6000, database: 'Two, oddly' }],
  ['postgresql://u@[::1]/?dbname=shop&sslmode=disable', { host: '::1', database: 'shop', tls: undefined }],
  ['postgres://u@/shop?host=/run/postgresql', { host: '/run/postgresql', database: 'shop', tls: undefined }],
  ['postgres://u@db/shop?sslmode=prefer', { tls: { required: false, options: { rejectUnauthorized: false } } }],
  ['postgres://u@db/shop?sslmode=require', { tls: { required: true, options: { rejectUnauthorized: false } } }],
])('%s is read as libpq reads it', (url, target) => expect(parseTarget(url)).toMatchObject(target));

test('verify-full leaves every check of the certificate on', () => {
  const { tls } = parseTarget('postgres://u@db/shop?sslmode=verify-full&sslrootcert=system');
  expect(tls).toEqual({ required: true, direct: false, options: {} });
});

test.each([
  'db:5432/shop',
  'postgres://u:secret@db/shop?sslmode=verify',
  'postgres://u:secret@db/shop?sslmode=verify-ca',
  'postgres://u:secret@db:port/shop',
  'postgres://u:secret@db/shop?sslmode=verify-full&sslrootcert=no-such-file.pem',
])('%s is refused, without being quoted', (url) => {
  expect(() => parseTarget(url)).toThrow(
    expect.objectContaining({
      message: 'invalid database URL',
      fields: expect.objectContaining({ detail: expect.not.stringContaining('secret') }),
    }),
  );
});
