import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { readSelectList, withBars } from '../../src/http/console/error-bars.js';
import { loadParser, parseStatements } from '../../src/sql/parse.js';

beforeAll(() => loadParser());

const selectOf = (sql: string) => (parseStatements(sql)[0]!.node as any).SelectStmt;
const read = (sql: string) =>
  readSelectList(selectOf(sql), sql, (name) => ['count', 'sum', 'avg', 'percentile_cont'].includes(name));
const shape = (tree: unknown) =>
  JSON.stringify(tree, (key, value) => (/location|_start|_end/.test(key) ? undefined : value));

const DESCRIBED = [
  'count(*)',
  'SUM(x) FILTER (WHERE a IS DISTINCT FROM b)',
  'round(avg(x), 2)',
  '(avg(x))::numeric(10, 2)',
  'CAST(sum(extract(year FROM d)) AS int)',
  '100.0 * sum(x) / count(*)',
  '-sum((ARRAY[1, 2])[1])',
  'percentile_cont(0.5) WITHIN GROUP (ORDER BY x)',
  `count(nullif('é, from', "from"))`,
];
const NOT_DESCRIBED = [
  'town',
  't.from',
  'a IS NOT DISTINCT FROM b',
  'sum(x) + count(*)',
  '1 / avg(x)',
  'abs(sum(x))',
  'sum(count(*)) OVER ()',
  'count(*) > 5',
  '(SELECT count(*) FROM u)',
];

test('columns are added after the last of the select list', () => {
  const sql = 'SELECT town, count(*) AS n -- people\nFROM t GROUP BY 1';
  const { bars, end } = read(sql);
  expect(withBars(sql, end, bars)).toBe(
    'SELECT town, count(*) AS n, pacsql.low(count(*)) AS "low 2", pacsql.high(count(*)) AS "high 2"  -- people\nFROM t GROUP BY 1',
  );
});

test.each([
  'SELECT DISTINCT count(*) FROM t GROUP BY town',
  'SELECT t.*, count(*) FROM t GROUP BY id',
  'SELECT count(*) FROM t UNION SELECT count(*) FROM u',
  'SELECT count(*)',
  'VALUES (1)',
])('%s is left alone', (sql) => expect(read(sql).bars).toEqual([]));

test('a very long select list gains only so many bars', () => {
  const { aggregates, bars } = read(`SELECT ${'1,'.repeat(1500)} ${Array(20).fill('count(*)').join()} FROM t`);
  expect([aggregates.length, bars.length]).toEqual([20, 16]);
});

test('however the query is typed, its own columns and clauses are unchanged and each bar repeats its expression', () => {
  const gap = fc.constantFrom(' ', '\r\n', ' /* é, from */ ', ' -- ) from\n');
  const alias = fc.constantFrom('', ' n', ' AS from', ' as "a, b"', ' AS as', ' AS distinct', ' "from"');
  const target = fc.tuple(fc.constantFrom(...DESCRIBED, ...NOT_DESCRIBED), alias, gap);
  const head = fc.constantFrom('SELECT', 'with u as (select 1, 2 from v) select all');
  fc.assert(
    fc.property(head, gap, fc.array(target, { minLength: 1, maxLength: 5 }), (start, space, targets) => {
      const sql = `${start}${space}${targets.map((parts) => parts.join('')).join(',')}from (SELECT a, b FROM w) t ORDER BY 1`;
      const { bars, end } = read(sql);
      expect(bars).toEqual(
        targets.flatMap(([expression], column) => (DESCRIBED.includes(expression) ? [{ column, expression }] : [])),
      );
      const extended = selectOf(withBars(sql, end, bars));
      expect(extended.targetList.splice(targets.length)).toHaveLength(2 * bars.length);
      expect(shape(extended)).toBe(shape(selectOf(sql)));
    }),
    { seed: 1, numRuns: 300 },
  );
});
