import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { loadCatalog } from '../../src/catalog/load.js';
import { wait } from '../../src/timing/wait.js';
import { programOf } from '../queries/compiled.js';
import { type Stack, startStack } from '../support/stack.js';

let stack: Stack;
let waits: number[] = [];
let skipsWaits = false;
/** A wait of this length is taken, and lasts past the timeout. Shorter ones are skipped. */
const LONG_MS = 600;

beforeAll(async () => {
  stack = await startStack({
    setup: `
      CREATE TABLE people AS SELECT id, 30000 + id AS pay, date '2024-01-01' + id % 90 AS joined FROM generate_series(1, 4000) id;
      CREATE TABLE clicks AS SELECT id AS person, page FROM people, generate_series(1, 50) page;
      CREATE TABLE pages AS SELECT page FROM generate_series(1, 20000) page;
      CREATE TABLE visits (person int, day int) PARTITION BY LIST (day);
      ${Array.from({ length: 10 }, (_, day) => `CREATE TABLE visits${day} PARTITION OF visits FOR VALUES IN (${day});`).join('')}
      INSERT INTO visits SELECT id, id % 10 FROM people;
      CREATE TABLE lists (code int PRIMARY KEY, items int[]);
      INSERT INTO lists SELECT 1, array_agg(page) FROM pages UNION ALL SELECT 2, '{1}';
      CREATE TABLE clicked AS SELECT CASE WHEN page % 2 = 0 THEN 0 ELSE page END AS page FROM pages;
      CREATE TABLE goods AS SELECT page AS code, page % 2 AS flag, page % 2 * page AS maker, date '1970-01-01' + page AS added FROM pages;
      CREATE TABLE likes AS SELECT * FROM clicks WHERE page <= 10; CREATE INDEX ON likes (person);
      CREATE TYPE parity AS ENUM ('odd', 'even');
      ALTER TABLE clicks ADD parity parity DEFAULT 'odd';
      CREATE TABLE prices AS SELECT page::money AS price FROM pages;
      ALTER TABLE people ADD fee money DEFAULT 7, ADD PRIMARY KEY (id);
      ANALYZE`,
    policy: `
      ALTER TABLE people ADD PRIVACY_KEY (id); ALTER TABLE people SET PU;
      ALTER TABLE clicks ADD PRIVACY_LINK (person) REFERENCES people (id);
      ALTER TABLE visits ADD PRIVACY_LINK (person) REFERENCES people (id);
      ALTER TABLE likes ADD PRIVACY_LINK (person) REFERENCES people (id);
      GRANT SELECT ON goods, pages, lists, prices, clicked TO pacsql_analyst`,
    proxy: {
      wait: (milliseconds, signal) => (
        waits.push(milliseconds),
        wait(milliseconds < LONG_MS || skipsWaits ? 0 : 2000, signal)
      ),
    },
  });
  await stack.admin.query(`ALTER ROLE ${stack.analystName} SET privacy_answer_ttl = 0`);
});
afterAll(() => stack.close());

/** Person 42 earns less, so none of the slow work is done. */
const HIM = 'id = 42 AND pay >= 50000';
const DEAR = `${'md5('.repeat(40)}pay::text${')'.repeat(40)}`;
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
       SELECT max(page) OVER (ORDER BY page ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM pages WHERE page < 99) ELSE true END`,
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
  'SELECT page % 3, count(DISTINCT page), count(DISTINCT (page, person % 2)), max(page) FROM clicks GROUP BY 1',
  'SELECT sum(n) FROM (SELECT row_number() OVER (PARTITION BY page / 9, person ORDER BY page) AS n FROM clicks) s',
  'SELECT sum(n) FROM (SELECT count(DISTINCT page) AS n FROM clicks GROUP BY person) s',
  'SELECT sum(page) FROM (SELECT DISTINCT ON (person) page FROM clicks ORDER BY person, page) s',
  'SELECT parity, sum(page) FROM clicks GROUP BY 1',
  `SELECT pay || '-' || pay || '-' || joined, count(*) FROM people GROUP BY 1`,
  `SELECT count(*) FROM (SELECT string_agg(page::text, ',') AS seen FROM likes GROUP BY person) s WHERE seen <> '1'`,
  `SELECT to_char(joined, 'YYYY-MM') || ' / ' || upper(left(pay::text, 1)), count(*) FROM people GROUP BY 1`,
])('a broad query is not held, number %#', async (sql) => {
  // A role of its own, whom no earlier overrun has put on hold.
  const { client } = await stack.addAnalyst();
  waits = [];
  await client.query(sql);
  expect(waits).toEqual([expect.toSatisfy((milliseconds: number) => milliseconds > 0 && milliseconds < LONG_MS)]);
});

test('where a scan for one person stopped is not where the next scan starts', async () => {
  const [{ setting }] = (await stack.direct.query(`SELECT setting::int FROM pg_settings WHERE name = 'shared_buffers'`))
    .rows;
  // Only scans of over a quarter of the buffers are synchronized. Each row here takes a page.
  await stack.direct
    .query(`CREATE TABLE wide (code int, pad text) WITH (fillfactor = 10); ALTER TABLE wide ALTER pad SET STORAGE PLAIN;
    INSERT INTO wide SELECT code, repeat('x', 900) FROM generate_series(1, ${setting / 4 + 500}) code; ANALYZE wide`);
  await stack.admin.query('GRANT SELECT ON wide TO pacsql_analyst');
  await stack.admin.query(`SELECT count(*) FROM people WHERE CASE WHEN id = 42
    THEN EXISTS (SELECT FROM wide WHERE code = pay - 29700 AND code + id > 0) ELSE true END`);
  expect((await stack.analyst.query('SELECT code FROM wide LIMIT 1')).rows).toEqual([{ code: 1 }]);
});

test('looking a private value up in a public index marks no dead entry there', async () => {
  await stack.direct
    .query(`CREATE TABLE items (code int, label text) PARTITION BY LIST (label); CREATE INDEX ON items (code);
    CREATE TABLE few_items PARTITION OF items FOR VALUES IN ('a');
    CREATE TABLE most_items PARTITION OF items FOR VALUES IN ('x') WITH (autovacuum_enabled = off);
    INSERT INTO items VALUES (0, 'a'); INSERT INTO items SELECT code, 'x' FROM generate_series(1, 50000) code;
    ANALYZE items; DELETE FROM items WHERE code = 30042`);
  await stack.admin.query('GRANT SELECT ON items TO pacsql_analyst');
  const entries = async () => {
    const results = await stack.direct.query(`BEGIN; SET LOCAL enable_indexscan = off;
      EXPLAIN (ANALYZE, FORMAT JSON) SELECT label FROM most_items WHERE code = 30042; ROLLBACK`);
    return results[2].rows[0]['QUERY PLAN'][0].Plan.Plans[0]['Actual Rows'];
  };
  const lookup = 'SELECT count(label) FROM people JOIN items ON code = pay WHERE id = 42';
  await (await stack.addAnalyst()).client.query(lookup);
  expect(await entries()).toBe(1);
  // An entry is dead only once no transaction on the server is older.
  await expect.poll(() => stack.direct.query(lookup).then(entries), { timeout: 10_000 }).toBe(0);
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
  [`joined BETWEEN '2023-01-01' AND '2024-01-02'`, [], 89],
  [`joined > '2023-01-01' AND joined < '2024-01-02'`, [], 44],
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

test.for([
  ['pay < (SELECT max(page) FROM pages)', 1],
  ['id IN (SELECT page FROM pages WHERE page > 7) AND pay > ALL (SELECT count(*) FROM lists)', 2],
  ['EXISTS (SELECT FROM (SELECT max(page) top FROM pages) p WHERE top > pay)', 1],
  ['EXISTS (SELECT FROM pages, lists WHERE page > id AND code = page)', 0],
] as const)('public parts of %s are rehearsed, but none that lacks its conditions', async ([condition, parts]) => {
  const { stages } = programOf(`SELECT count(*) FROM people WHERE ${condition}`, await loadCatalog(stack.direct));
  expect(stages[0]!.work.rehearsals).toHaveLength(parts);
});

test.for([
  [`joined BETWEEN '2023-01-01' AND '2023-12-31'`, true],
  [`joined BETWEEN '2023-01-01' AND '2023-01-31'`, false],
  [`joined < '2023-12-31'`, false],
] as const)('the planner is kept from taking %s for a narrow range: %s', async ([condition, isWide]) => {
  const { rows } = await stack.analyst.query(`EXPLAIN SELECT count(*) FROM people WHERE ${condition}`);
  expect(rows.some((row) => row['QUERY PLAN'].includes('ANY (ARRAY['))).toBe(isWide);
});

test.for([
  ['zero, id::text', ['id', 'pay']],
  ['zero, ARRAY[pay], id', []],
] as const)('a sort by %s is shuffled by all of its keys or by none', async ([keys, hashed]) => {
  const sql = `SELECT sum(r) FROM (SELECT rank() OVER (PARTITION BY ${keys}) r FROM (SELECT *, pay * 0 AS zero FROM people) p) s`;
  const { source } = programOf(sql, await loadCatalog(stack.direct), true).stages[0]!.measurement;
  const calls = source.split(/hash(?:int8|text)extended/).slice(1);
  expect(['id', 'pay'].filter((column) => calls.some((call) => call.includes(`"${column}"`)))).toEqual(hashed);
  expect(calls).toHaveLength(hashed.length);
});

test('no index is searched for a list that varies by row', async () => {
  const sql =
    'SELECT count(*) FROM people p WHERE EXISTS (SELECT FROM likes WHERE person = p.id AND person = ANY (ARRAY[p.id, p.pay]))';
  const { source } = programOf(sql, await loadCatalog(stack.direct), true).stages[0]!.measurement;
  expect(source).toMatch(/ANY .*::pg_catalog.int4::pg_catalog.bool/);
});

test('a query whose delay would take minutes is refused at once', async () => {
  const scans = `(SELECT count(*) FROM clicks b WHERE b.person + 0 = a.page AND b.person::bigint = a.person AND ${SLOW})`;
  await expect(stack.analyst.query(`SELECT sum(${scans}) FROM clicks a`)).rejects.toMatchObject({
    code: '54000',
    message: "one individual's rows could slow this query too much",
  });
});

describe('the wait covers', () => {
  /** The length of the wait, which is not taken. A refusal for too much work counts as endless. */
  async function waitFor(from: string): Promise<number> {
    const { client } = await stack.addAnalyst();
    [waits, skipsWaits] = [[], true];
    onTestFinished(() => void (skipsWaits = false));
    const refusal = await client.query(`SELECT count(*) FROM ${from}`).then(
      () => undefined,
      ({ code }) => code,
    );
    expect([undefined, '54000']).toContain(refusal);
    return refusal ? Infinity : waits[0]!;
  }
  const ifHim = (condition: string) => `people WHERE CASE WHEN ${HIM} THEN ${condition} ELSE true END`;
  const marks = (count: number) => `repeat(U&'\\0F71', ${count})`;

  // The planner expects ten rows of each.
  const ALIASES = [...'abcdefg'];
  const LISTS = ALIASES.map((alias) => `unnest(ARRAY[1]) ${alias}(x)`).join();
  const listed = (column: string) => ALIASES.map((alias) => `${alias}.${column}`).join(' # ');
  const inflated = (value: string) =>
    `(SELECT count(*) FROM unnest(ARRAY[1]) z WHERE z NOT IN (SELECT ${listed('x')} FROM ${LISTS} WHERE a.x <> ${value})) >= 0`;

  // Each figure is the least wait, in milliseconds, that leaves room for what a right guess takes.
  test.for([
    [
      'a list of public rows',
      30,
      ifHim(
        `(SELECT string_agg(md5(page::text), '') FROM pages WHERE page < 900) NOT LIKE '%' || repeat('a', 400) || pay`,
      ),
    ],
    [
      'a join among public rows',
      50_000,
      ifHim(`pay < (SELECT max(length(md5((page + g)::text))) FROM pages, generate_series(1, 500) g WHERE page < 9)`),
    ],
    [
      'a moving count that holds a subquery',
      5000,
      ifHim(`pay < (SELECT max(n) FROM (SELECT count(*) FILTER (WHERE page IN (SELECT page FROM pages))
        OVER (ORDER BY page ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) n FROM pages WHERE page < 99) counts)`),
    ],
    ['a comparison of combining marks', 1000, ifHim(`pay || ${marks(3000)} < pay || 'N' || ${marks(3000)}`)],
    [
      'a list of values with a filter',
      2000,
      ifHim(`(SELECT count(*) FROM (VALUES ${Array.from({ length: 990 }, (_, n) => `(${n})`)}) v(x)
        WHERE ln((pay + x)::numeric(200, 150)) = 1 AND x + 1 = x + 1) >= 0`),
    ],
    [
      'marks that came in a released key',
      1000,
      `(SELECT chr(3953) || left(pay::text, 0) k, count(*) FROM people GROUP BY 1) r,
      ${ifHim(`pay || ${Array(300).fill('k').join(' || ')} < 'A'`)}`,
    ],
    ['a comparison of symbols', 10_000, ifHim(`repeat('😀', 600) || pay < repeat('😀', 600) || id`)],
    ['a comparison of punctuation', 2000, ifHim(`repeat('---', 1000) || pay < repeat('---', 1000) || id`)],
    ['a comparison of digits', 2000, ifHim(`repeat('111', 1000) || pay < repeat('111', 1000) || id`)],
    ['a comparison of many numbers in a row', 500, ifHim(`concat(${Array(90).fill('pay::int8')}) < 'A'`)],
    ['a comparison of padding', 500, ifHim(`concat(pay::text::char(1500)) < 'A'`)],
    ['an equality that an index may answer', 10_000, ifHim(`pay::text = repeat('😀', 600)`)],
    ['a list that an index may answer', 10_000, ifHim(`pay::text = ANY (string_to_array(repeat('😀', 600), ','))`)],
    ...['a = b', 'a <> b', 'nullif(a, b) IS NULL', 'a IS DISTINCT FROM b'].map(
      (test) =>
        [
          `jsonb in ${test}`,
          2000,
          ifHim(
            test
              .replace(/\ba\b/, `CASE WHEN pay > 0 THEN '1'::jsonb END`)
              .replace(/\bb\b/, `'"${'😀'.repeat(300)}"'::jsonb`),
          ),
        ] as const,
    ),
    [
      'a short list of long constants',
      1000,
      ifHim(`pay::text::bpchar IN (repeat(' ', 200000)::bpchar, repeat(' ', 200001)::bpchar)`),
    ],
    [
      'each combination of the lists that an index is searched for',
      10_000,
      `people p WHERE (SELECT count(*) FROM likes WHERE person = p.id ${[1, 2, 3, 4, 5].map((from) => `AND person IN (${Array.from({ length: 16 }, (_, n) => from + n)})`).join(' ')}) >= 0`,
    ],
    ['any piece of a row, repeated', 1000, ifHim(`lpad('', 1000, pay::text) < 'A'`)],
    ['a sort of combining marks', 5000, ifHim(`pay < (SELECT count(DISTINCT page || ${marks(30)}) FROM pages)`)],
    [
      'a subquery in a lateral list',
      100,
      `people, generate_series(1, 60) g,
        LATERAL (VALUES (CASE WHEN ${HIM} THEN (SELECT count(*) FROM pages WHERE page + 0 = pay + g) END), (1)) v(n) WHERE n > 0`,
    ],
    [
      'a join that each run of a loop may skip',
      500,
      `generate_series(1, 40) g, LATERAL (SELECT id FROM people JOIN pages ON page = pay - 30000
        WHERE md5((page + g)::text) > '' AND (g = 1 OR ${HIM}) GROUP BY id) found`,
    ],
    [
      'an equality that a decoy hid from the planner',
      10_000,
      `people JOIN pages ON page = ascii(md5(pay::text)) WHERE (page = pay + 0 OR true)`,
    ],
    [
      'public rows that a filter thins out only after an outer join',
      10_000,
      `people LEFT JOIN (SELECT page, page % 2 AS odd FROM pages OFFSET 0) p ON odd = CASE WHEN ${HIM} THEN 0 ELSE id + 5 END
        WHERE coalesce(page, 1) = 1`,
    ],
    [
      'public rows that meet each other first',
      2000,
      `people LEFT JOIN (pages a JOIN pages b ON a.page % 99 = b.page % 99) ON a.page = pay - 30000 AND b.page = id + 0 WHERE ${HIM}`,
    ],
    [
      'a key that is worked out again for each row of one hash',
      1500,
      `people LEFT JOIN (SELECT page * 4294967297 AS twin FROM pages WHERE page < 3000) p
        ON twin = CASE WHEN ${HIM} THEN 4294967297 * (9000 + ascii(${DEAR})) ELSE id END`,
    ],
    [
      'equal rows under IN, to whose hash a key is steered',
      1000,
      `people WHERE CASE WHEN ${HIM} THEN 4294967297 + 0 * ascii(${DEAR}) ELSE 1 END
        IN (SELECT page FROM clicked WHERE page * 0 = 0 AND page * 1 = page AND page + 0 = page)`,
    ],
    [
      'a key that cancels out of its hash',
      1000,
      `people LEFT JOIN pages ON ${Array(32).fill('page = pay + 1000000').join(' AND ')} AND page < 2000`,
    ],
    [
      'a subquery in a key, which runs again for each row of one hash',
      50_000,
      `people LEFT JOIN (SELECT page * 4294967297 AS twin FROM pages WHERE page < 300) p
        ON twin = CASE WHEN ${HIM} THEN 4294967297 * (SELECT 5000 + count(*) FROM pages WHERE page = pay) ELSE id END`,
    ],
    [
      'a list that a public subquery gives',
      10_000,
      ifHim(
        `(SELECT count(*) FROM unnest((SELECT items FROM lists WHERE code = 1)) x WHERE x = ascii(${DEAR}) AND x <> pay) >= 0`,
      ),
    ],
    [
      'public rows that a long list thins out only after the join',
      2000,
      `people JOIN goods ON maker = CASE WHEN ${HIM} THEN 0 * ascii(${DEAR}) ELSE 1 END
        WHERE flag IN (${Array.from({ length: 40 }, (_, index) => 2 * index + 1)}) AND pay > 0 AND pay < 999999 AND id > 0 AND id < 99999`,
    ],
    [
      'a row that is hashed on only one of its values',
      2000,
      `people WHERE (CASE WHEN ${HIM} THEN 0 ELSE 1 END,
        CASE WHEN ${HIM} THEN joined + ascii(${DEAR}) * interval '1 s' ELSE '1970-01-02' END) IN (SELECT maker, added FROM goods)`,
    ],
    ['a hash table that is sized for rows which never come', 10_000, ifHim(inflated('pay'))],
    [
      "everybody's rows sent to one bucket, inside a lazy subquery",
      10_000,
      ifHim(`id IN (SELECT q.id FROM people q JOIN clicks ON person = q.id
        WHERE (page + 5000) * 4294967297 NOT IN (SELECT g * 4294967297 FROM generate_series(1, 2000) g))`),
    ],
    [
      'a long value that is compared with many empty ones',
      500,
      ifHim(`greatest(pay::text::char(10000) COLLATE "C"${", ''".repeat(300)}) IS NOT NULL`),
    ],
    ['a loop that tests an equality which cannot be hashed', 100, `people JOIN prices ON price = fee`],
  ] as const)('%s', async ([, work, from]) => {
    expect(await waitFor(from)).toBeGreaterThan(work);
  });

  test('many empty arguments', async () => {
    const lazy = (count: number) =>
      waitFor(
        ifHim(
          `id IN (SELECT q.id FROM people q JOIN clicks ON person = q.id WHERE concat(page > 0${", ''".repeat(count)}) <> 'x')`,
        ),
      );
    // Each takes about 0.03 µs, for each of 200,000 clicks.
    expect((await lazy(99)) - (await lazy(1))).toBeGreaterThan(4 * 600);
  });

  test('a long list in a public row', async () => {
    const from = `people JOIN lists ON code = CASE WHEN ${HIM} THEN 1 ELSE 2 END, unnest(items) page WHERE ${SLOW} OR id > 0`;
    expect(await waitFor(from)).toBeGreaterThan(2000);
  });

  test('nothing that could run out of space, which is refused', async () => {
    const long = `SELECT count(DISTINCT CASE WHEN page + g > 0 THEN repeat('x', 1000) || repeat('y', 1000) END) FROM pages, generate_series(1, 60) g`;
    await expect(stack.analyst.query(`SELECT count(*) FROM ${ifHim(`pay < (${long})`)}`)).rejects.toMatchObject({
      message: expect.stringContaining('too much space'),
    });
  });

  test('nor hash tables that could run out of memory', async () => {
    const copies = [1, 2, 3, 4].map((n) => `pay NOT IN (SELECT ${listed('x')} + ${n} FROM ${LISTS})`).join(' AND ');
    await expect(stack.analyst.query(`SELECT count(*) FROM ${ifHim(copies)}`)).rejects.toThrow('too much space');
  });

  test('a subquery that each partition hashes for itself', async () => {
    const listed = `CASE WHEN person = -1 THEN day IN (SELECT page FROM pages WHERE ${SLOW}) ELSE true END`;
    const [all, one] = [await waitFor(`visits WHERE ${listed}`), await waitFor(`visits WHERE day = 3 AND ${listed}`)];
    expect(all).toBeGreaterThan(4 * one);
  });

  test('partitions that a value rules out only once it has been through text', async () => {
    const from = `visits, (VALUES ('a  '::bpchar)) k(s) WHERE day < CASE WHEN concat(s) = 'a' THEN -5 ELSE 100 END
      AND CASE WHEN person = -1 THEN day < (SELECT count(*) FROM pages WHERE ${SLOW}) ELSE true END`;
    expect(await waitFor(from)).toBeGreaterThan(100);
  });
});
