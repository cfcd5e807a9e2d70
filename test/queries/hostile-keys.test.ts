import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Stack, startStack } from '../support/stack.js';
import { tableSql, TYPES } from './expressions.js';

/**
 * The rewriter adds SQL of its own around a key: to group, sort, hash, carry and match it. Here that SQL meets the
 * hostile values of every type, each held by too few people to be released.
 */

const [HOSTILE, CROWD] = [40, 400];

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    setup: `CREATE EXTENSION citext;
      ${tableSql('hostile', HOSTILE, ['id'])};
      ${tableSql('open', 3, ['id'])};
      INSERT INTO hostile (id) SELECT ${HOSTILE} + n FROM generate_series(0, ${CROWD}) n`,
    policy: 'ALTER TABLE hostile ADD PRIVACY_KEY (id); ALTER TABLE hostile SET PU',
  });
  await stack.admin.query('SET privacy_answer_ttl = 0');
});
afterAll(() => stack.close());

const SHAPES = [
  'SELECT count(*) FROM hostile GROUP BY KEY',
  'SELECT count(*) FROM hostile GROUP BY ROLLUP (KEY, bool_0)',
  'SELECT count(DISTINCT KEY) FROM hostile',
  "SELECT count(DISTINCT bool_0), string_agg(DISTINCT bool_0::text, '') FROM hostile GROUP BY KEY",
  'SELECT count(*) FROM (SELECT DISTINCT KEY, id % 3 FROM hostile) s',
  'SELECT count(*) FROM (SELECT id, KEY FROM hostile UNION SELECT id, KEY FROM hostile) s',
  'SELECT count(k) FROM (SELECT DISTINCT ON (id) KEY AS k FROM hostile, generate_series(1, 2) ORDER BY id, KEY) s',
  'SELECT sum(n) FROM (SELECT count(*) OVER (PARTITION BY KEY) AS n FROM hostile) s',
  'SELECT sum(n) FROM (SELECT ntile(2) OVER (PARTITION BY KEY ORDER BY id + 0) AS n FROM hostile) s',
  'SELECT sum(n) FROM (SELECT rank() OVER (PARTITION BY id, KEY ORDER BY KEY) AS n FROM hostile, generate_series(1, 2)) s',
  'SELECT count(*) FROM hostile h WHERE id > (SELECT avg(id + 0) FROM hostile WHERE KEY = h.KEY)',
  'SELECT count(*) FROM hostile WHERE KEY NOT IN (SELECT KEY FROM open)',
  'SELECT count(h.id) FROM open LEFT JOIN hostile h USING (KEY) GROUP BY open.KEY',
];

test.for(SHAPES)('no key fails %s', async (shape) => {
  const outcomes = new Map<string, string>();
  for (const type of TYPES) {
    const asked = stack.admin.query(shape.replaceAll('KEY', `${type}_0`));
    outcomes.set(type, await asked.then(() => 'answered').catch(({ code }) => code));
  }
  // The others are refusals, which come before any row is read.
  expect([...outcomes].filter(([, outcome]) => !/^(answered|0A000|42\w+|54000)$/.test(outcome))).toEqual([]);
  expect(outcomes.get('text')).toBe('answered');
});
