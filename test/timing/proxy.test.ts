import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { wait } from '../../src/timing/wait.js';
import { type Stack, startStack } from '../support/stack.js';

let stack: Stack;
let waits: number[] = [];
/** A wait of this length is taken, and lasts past the timeout. Shorter ones are skipped. */
const LONG_MS = 600;

beforeAll(async () => {
  stack = await startStack({
    setup: `
      CREATE TABLE people AS SELECT id, 30000 + id AS pay, date '2024-01-01' + id % 90 AS joined FROM generate_series(1, 4000) id;
      CREATE TABLE clicks AS SELECT id AS person, page FROM people, generate_series(1, 50) page;
      CREATE TABLE pages AS SELECT page FROM generate_series(1, 20000) page;
      ALTER TABLE people ADD PRIMARY KEY (id);
      ANALYZE`,
    policy: `
      ALTER TABLE people ADD PRIVACY_KEY (id); ALTER TABLE people SET PU;
      ALTER TABLE clicks ADD PRIVACY_LINK (person) REFERENCES people (id);
      GRANT SELECT ON pages TO pacsql_analyst`,
    proxy: {
      wait: (milliseconds, signal) => (waits.push(milliseconds), wait(milliseconds < LONG_MS ? 0 : 2000, signal)),
    },
  });
  await stack.admin.query(`ALTER ROLE ${stack.analystName} SET privacy_answer_ttl = 0`);
});
afterAll(() => stack.close());

/** Person 42 earns less, so none of the slow work is done. */
const HIM = 'id = 42 AND pay >= 50000';
const SLOW = 'md5(md5(page::text)) > md5(page::text)';

test.for([
  [
    'amplified work',
    `people, generate_series(1, 20) g WHERE (CASE WHEN ${HIM} AND g > 0 THEN repeat('a', 1800) END LIKE '%' || repeat('a', 900) || 'b') IS NOT TRUE`,
  ],
  ['a skipped scan', `people JOIN clicks ON person = id WHERE ${HIM} AND ${SLOW}`],
  [
    'a skipped branch',
    `(SELECT id FROM people UNION ALL SELECT id FROM people JOIN clicks ON person = id WHERE ${HIM} AND ${SLOW}) s`,
  ],
  [
    'a lazy subquery',
    `people WHERE CASE WHEN ${HIM} THEN EXISTS (SELECT FROM clicks WHERE person = id AND ${SLOW}) ELSE true END`,
  ],
  [
    'a stored subquery',
    `people WHERE CASE WHEN ${HIM} THEN pay > ALL (SELECT count(*) FROM pages WHERE ${SLOW}) ELSE true END`,
  ],
  [
    'a loop that stops early',
    `people WHERE EXISTS (SELECT FROM pages WHERE (${SLOW} OR page < 2) AND page < 900
       AND page > CASE WHEN id BETWEEN 42 AND 42 AND pay >= 50000 THEN 5000 ELSE 0 END)`,
  ],
  [
    'a series whose end reads a list',
    `people WHERE 5 > (SELECT count(*) FROM generate_series(1, CASE WHEN id = ANY (ARRAY[42]) AND pay >= 50000 THEN 999 END) page
       WHERE ${SLOW})`,
  ],
  [
    'a moving frame over public rows',
    `people WHERE CASE WHEN ${HIM} THEN pay NOT IN (
       SELECT max(page) OVER (ORDER BY page ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM pages) ELSE true END`,
  ],
  [
    'values that share a hash',
    `people WHERE CASE WHEN ${HIM} THEN pay::int8 NOT IN (SELECT g * 4294967297 FROM generate_series(1::int8, 8000) g) ELSE true END`,
  ],
])('a wrong guess times out as a right one would: %s', async ([, from]) => {
  await stack.analyst.query('SET statement_timeout = 400');
  onTestFinished(async () => void (await stack.analyst.query('RESET statement_timeout')));
  await expect(stack.analyst.query(`SELECT count(*) FROM ${from}`)).rejects.toMatchObject({ code: '57014' });
});

test.for([
  'SELECT page, count(*) FROM clicks JOIN people ON id = person WHERE pay > 31000 GROUP BY 1',
  `SELECT count(*) FROM people WHERE id NOT IN (${Array.from({ length: 50 }, (_, index) => index)})`,
  `SELECT count(*) FROM people WHERE id IN (${Array.from({ length: 2000 }, (_, index) => index)})`,
  `SELECT count(*) FROM people JOIN generate_series(timestamptz '2022-01-01', '2025-01-01', '1 day') day ON day = joined`,
])('a broad query is not held, number %#', async (sql) => {
  // A role of its own, whom no earlier overrun has put on hold.
  const { client } = await stack.addAnalyst();
  waits = [];
  await client.query(sql);
  expect(waits).toEqual([expect.toSatisfy((milliseconds: number) => milliseconds > 0 && milliseconds < LONG_MS)]);
});

test("the analyst's constants reach the service connection only as parameters", async () => {
  const { rows } = await stack.analyst.query(
    `EXPLAIN SELECT count(*) FROM people, (SELECT 77777 AS least) s WHERE pay > COALESCE(least, id) AND id::text <> 'needle'`,
  );
  const lines = rows.map((row) => row['QUERY PLAN'] as string).filter((line) => /77777|needle/.test(line));
  expect(lines).toEqual([expect.stringMatching(/^ {2}\$\d+ = /), expect.stringMatching(/^ {2}\$\d+ = /)]);
});

test.for([
  ['id = ANY ($1)', [[1, null, ...Array.from({ length: 999 }, (_, index) => index + 2)]], 1000],
  ['(id = ANY ($1::int[])) IS NULL', [null], 4000],
  ['(id <> ALL ($1::int[])) IS NULL', [[1, null]], 3999],
  ['id <> ALL ($1::int[])', [[]], 4000],
  [`joined = (joined + pay % 2)::timestamp AND (joined + interval '1 hour' = joined) IS FALSE`, [], 2000],
] as const)('what is rewritten for the planner keeps its meaning: %s', async ([condition, values, expected]) => {
  const exact = await stack.connect(stack.adminUrl);
  await exact.query('SET pac_mi = 0; SET pac_clip_support = NULL');
  const { rows } = await exact.query(`SELECT count(*)::int FROM people WHERE ${condition}`, [...values]);
  expect(rows).toEqual([{ count: expected }]);
});

test.for([
  ['clicks a JOIN people ON id = a.person JOIN clicks b ON b.person = id', 0],
  ['clicks a JOIN clicks b USING (person, page)', 0],
  ['clicks a JOIN clicks b ON a.person = b.person AND a.page = b.page + 1', 1],
  ['clicks a JOIN people ON id = a.person JOIN clicks b ON b.person = id AND b.page = a.page', 1],
  [
    '(SELECT person, page FROM clicks GROUP BY 1, 2) a JOIN people ON id = person JOIN clicks b USING (person, page)',
    1,
  ],
  [
    `clicks a JOIN people ON id = a.person JOIN clicks b ON b.person = id
     JOIN generate_series(1, 9) g ON g = a.page AND g = b.page`,
    1,
  ],
] as const)('the planner cannot join across units in %s', async ([from, hidden]) => {
  const { rows } = await stack.analyst.query(`EXPLAIN SELECT count(*) FROM ${from}`);
  const text = rows.map((row) => row['QUERY PLAN']).join(' ');
  expect(text.split('::pg_catalog.int4::pg_catalog.bool').length - 1).toBe(hidden);
});

test('a query whose delay would take minutes is refused at once', async () => {
  const scans = `(SELECT count(*) FROM clicks b WHERE b.person + 0 = a.page AND b.person::bigint = a.person AND ${SLOW})`;
  await expect(stack.analyst.query(`SELECT sum(${scans}) FROM clicks a`)).rejects.toMatchObject({
    code: '54000',
    message: "one individual's rows could slow this query too much",
  });
});

test('a list of public rows is taken to be as long as it can be', async () => {
  const list = `(SELECT string_agg(md5(page::text), '') list FROM pages WHERE page < 900) listed`;
  const search = `SELECT count(*) FROM people, ${list} WHERE list NOT LIKE '%' || repeat('a', 400) || pay`;
  await expect(stack.analyst.query(search)).rejects.toMatchObject({ code: '54000' });
});
