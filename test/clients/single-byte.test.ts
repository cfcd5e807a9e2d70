import { spawn } from 'node:child_process';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { bind, execute, parse, sync, WireClient } from '../proxy/wire-client.js';
import { startStack, type Stack } from '../support/stack.js';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    setup: `CREATE TABLE people AS SELECT generate_series(1, 900) AS id, 'Besançon €' AS "cité"; CREATE TABLE notes (t text)`,
    policy: 'ALTER TABLE people ADD PRIVACY_KEY (id), SET PU',
  });
});
afterAll(() => stack.close());

/** Each character of `script` and of the result stands for one byte. */
async function psql(url: string, script: string, PGCLIENTENCODING = 'WIN1252') {
  const child = spawn('psql', ['-XAq', '-P', 'footer=off', url], { env: { ...process.env, PGCLIENTENCODING } });
  child.stdin.end(Buffer.from(script, 'latin1'));
  const [out, errors] = await Promise.all([buffer(child.stdout), buffer(child.stderr)]);
  return { out: out.toString('latin1'), errors: errors.toString('latin1') };
}

test('a private query is asked, answered and refused in WIN1252', async () => {
  const { out, errors } = await psql(
    stack.analystUrl,
    `\\encoding
    SELECT cité, count(*) > 0 AS où FROM people WHERE cité = 'Besançon \x80' GROUP BY 1;
    \\copy (SELECT cité FROM people GROUP BY 1) TO STDOUT
    SELECT * FROM é;`,
  );
  expect(out).toBe('WIN1252\ncité|où\nBesançon \x80|t\nBesançon \x80\n');
  expect(errors).toContain('relation "é" does not exist');
});

test.each(['LATIN1', 'ISO-8859-15', 'windows-1251', 'KOI8R', 'ISO_8859_5', 'WIN866'])(
  'in %s every byte means what it does to PostgreSQL',
  async (encoding) => {
    const high = Array.from({ length: 96 }, (_, index) => String.fromCharCode(160 + index)).join('');
    const script = `SELECT t, convert_to(t, 'UTF8') FROM (SELECT '${high}') s (t); \\encoding`;
    const plain = await psql(stack.directUrl, script, encoding);
    expect(plain.out).toContain(high);
    expect(await psql(stack.analystUrl, script, encoding)).toEqual(plain);
  },
);

test('rows that are copied in are converted', async () => {
  await psql(stack.adminUrl, 'COPY notes FROM STDIN;\n5 \x80\n\\.\n');
  expect((await stack.direct.query('TABLE notes')).rows).toEqual([{ t: '5 €' }]);
});

test('parameters are converted, and binary ones are refused', async () => {
  const client = await WireClient.connect(stack.analystUrl, { client_encoding: 'LATIN1' });
  const ask = (...values: (string | Buffer)[]) =>
    client.ask(parse('SELECT length($1::text), NULL'), bind({ values }), execute(), sync);
  // These are sent in UTF-8, whose two bytes are two characters here.
  expect(await ask('é')).toContainEqual(expect.stringMatching(/^Row 2\b/));
  expect(await ask(Buffer.of(1))).toEqual(['FATAL 0A000', 'closed']);
});

test.each([
  ["SELECT U&'\\4e2d'", 'no equivalent'],
  ["SELECT '\x81'", 'is no character'],
  ["COPY notes FROM STDIN (ENCODING 'UTF8')", 'choose an encoding'],
  ["SET client_encoding TO 'UTF8'", 'choose an encoding'],
  ['COPY notes TO STDOUT (FORMAT binary)', 'binary formats'],
])('%s is refused, and not garbled', async (sql, message) => {
  expect(await psql(stack.adminUrl, sql)).toEqual({ out: '', errors: expect.stringContaining(message) });
});
