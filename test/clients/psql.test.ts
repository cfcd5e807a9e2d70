import { describe, expect, test } from 'vitest';
import { BY_TOWN, expectTownCounts, run, useShop } from './shop.js';

const shop = useShop(`
  CREATE VIEW adults AS SELECT * FROM people WHERE age >= 21;
  CREATE MATERIALIZED VIEW town_names AS SELECT name FROM towns;
  GRANT SELECT ON town_names TO pacsql_analyst;
  CREATE TABLE calendar (day date CHECK (day > '2000-01-01')) PARTITION BY RANGE (day);
  CREATE TABLE calendar_2024 PARTITION OF calendar FOR VALUES FROM ('2024-01-01') TO ('2025-01-01');
  CREATE INDEX calendar_day ON calendar (day);
  CREATE DOMAIN positive AS int CHECK (VALUE > 0);
  CREATE TYPE pair AS (a int, b int);
  CREATE STATISTICS people_town_age ON town, age FROM people;
  CREATE POLICY everyone ON calendar USING (true);
  CREATE PUBLICATION everything FOR TABLE towns;
  CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
  CREATE TRIGGER touch BEFORE UPDATE ON people FOR EACH ROW EXECUTE FUNCTION touch();`);

async function psql(url: string, commands: string[], env = {}) {
  const options = [
    '--no-psqlrc',
    '--quiet',
    '--no-align',
    '--tuples-only',
    ...commands.flatMap((each) => ['-c', each]),
  ];
  return run('psql', [url, ...options], { env: { ...process.env, LC_ALL: 'C.UTF-8', ...env } });
}

const cells = (output: string, separator = '|') =>
  output
    .trim()
    .split('\n')
    .map((line) => line.split(separator));
const townCounts = (output: string, separator?: string) => cells(output, separator).map(([town, n]) => ({ town, n }));

test.each([
  ['as it is', [BY_TOWN], {}],
  ['in the C locale', [BY_TOWN], { LC_ALL: 'C', PGCLIENTENCODING: 'auto' }],
  ['with FETCH_COUNT', ['\\set FETCH_COUNT 3', BY_TOWN], {}],
  ['through PREPARE', [`PREPARE counts AS ${BY_TOWN}`, 'EXECUTE counts'], {}],
  ['through \\copy', [`\\copy (${BY_TOWN}) TO STDOUT (DELIMITER '|')`], {}],
])('a private query comes back noised %s', async (_, commands, env) => {
  const { stdout, stderr } = await psql(shop.analystUrl, commands, env);
  expectTownCounts(townCounts(stdout));
  expect(stderr).toMatch(/^NOTICE/);
});

test("a private query follows the client's time zone and date style", async () => {
  const query = ["SELECT date_trunc('month', made), count(*) FROM purchases GROUP BY 1 ORDER BY 1"];
  const env = { PGTZ: 'Pacific/Auckland', PGDATESTYLE: 'German' };
  const { stdout } = await psql(shop.adminUrl, query, env);
  expect(stdout).toBe((await psql(shop.directUrl, query, env)).stdout);
  expect(stdout).toMatch(/^01\.01\.2024 00:00:00 NZDT/);
});

test('a refusal points at its cause, and the session goes on', async () => {
  const { stdout, stderr } = await psql(shop.analystUrl, [
    'SELECT name FROM people',
    '\\copy people TO STDOUT',
    'SELECT 1',
  ]);
  expect(stderr).toMatch(/^ERROR: .*HINT: .*ERROR: {2}cannot copy the rows of "people"/s);
  expect(stdout).toBe('1\n');
});

test('ON_ERROR_ROLLBACK keeps a transaction alive past a refusal', async () => {
  const commands = ['\\set ON_ERROR_ROLLBACK on', 'BEGIN', 'SELECT name FROM people', BY_TOWN, 'COMMIT'];
  expectTownCounts(townCounts((await psql(shop.analystUrl, commands)).stdout));
});

test('another encoding is turned away', async () => {
  await expect(psql(shop.analystUrl, ['SELECT 1'], { PGCLIENTENCODING: 'SJIS' })).rejects.toThrow(/client_encoding/);
});

describe('backslash commands', () => {
  const backslashed = (list: string) =>
    list
      .trim()
      .split(/\s*[,\n]\s*/)
      .map((command) => `\\${command}`);

  test('those that describe definitions print what they print without the proxy', async () => {
    const commands = backslashed(`
      d, d people, d+ people, d+ purchases, d+ adults, d+ town_names, d+ calendar, d+ calendar_2024, d+ people_pkey
      d+ calendar_day, d+ purchases_id_seq, d+ pair, d pg_class, dt, di, dv, dm, ds, dE, dtS pg_c*, dP, dPi, dPt, dPn
      daS sum, dA+, dAc+ btree int4, dAf+ btree, dAo+ btree bool_ops, dAp+ btree bool_ops, db, dcS+ utf8*, dC+ int4, dd
      dD+, ddp, des+, det+, deu+, dew+, df+, dfS lower, dfn, dft, dfa, dfw, dfp, dF+ english, dFd+ simple, dFp+, dFt+
      dg+ pacsql_analyst, du+ pg_monitor, dL+, dn+, doS+ || text, dOS+ C, dp, z people, drds none, dRp, dRp+, dRs
      dT+, dTS+ int*, dx, dx+, dX, dy+, dl, l template0, sf touch, sv+ adults, dconfig+ work_mem, encoding`);
    const direct = new URL(shop.analystUrl);
    direct.port = new URL(shop.directUrl).port;
    const [ours, plain] = await Promise.all([shop.analystUrl, direct.href].map((url) => psql(url, commands)));
    expect(ours.stderr).toBe(plain.stderr);
    expect(ours.stdout).toBe(plain.stdout);
    expect(ours.stdout).toContain('joined|date');
  });

  test('those that show sizes leave them blank for private tables', async () => {
    const { stdout, stderr } = await psql(
      shop.analystUrl,
      backslashed('d+, dt+, di+, dm+, ds+, dv+, dP+, dPn+, l+, db+'),
    );
    expect(stderr).toBe('');
    const sized = new Set(
      cells(stdout)
        .filter((row) => row.some((cell) => /^\d+ (bytes|.B)$/.test(cell)))
        .map((row) => row[1]),
    );
    expect([...sized].filter((name) => !name.startsWith('calendar')).sort()).toEqual([
      'town_names',
      'towns',
      'towns_pkey',
    ]);
    expect(stdout).toMatch(/^public\|people\|table\|.*\|\|Everyone$/m);
  });
});
