import { afterAll, beforeAll, expect, test } from 'vitest';
import { GUARDED_NAMES } from '../../src/rewriter/guard/operations.js';
import { type Stack, startStack } from '../support/stack.js';
import { LONGEST_TIME, LONGEST_TIME_IN_14, VALUES } from './extremes.js';
import { expectSameResult, NOISE_FREE, resultOf } from './oracle.js';

const STANDS_FOR: Record<string, string> = {
  any: 'numeric',
  anyarray: '_text',
  anycompatiblearray: '_text',
  anyelement: 'text',
  anycompatible: 'text',
  anynonarray: 'numeric',
};
/** Tried, in turn, for a text argument that must be a constant. */
const CONSTANTS = ['day', 'DD.MM.YYYY', 'epoch', 'week', 'Asia/Tokyo', 'YYYY-MM-DD HH24 J', '999G999D99', '(\\d)', 'g'];
const SIDE = 23;
const REFUSED_OR_BAD_CONSTANT = /^(0A000|42...)$/;

let stack: Stack;
beforeAll(async () => {
  const setup = async (client: Stack['direct']) => {
    const [{ version }] = (await client.query(`SELECT current_setting('server_version_num')::int AS version`)).rows;
    const readable = (value: string) => (value === LONGEST_TIME && version < 150000 ? LONGEST_TIME_IN_14 : value);
    for (const [table, side] of [
      ['everyday', 2],
      ['extreme', SIDE],
    ] as const) {
      const columns = Object.entries(VALUES).flatMap(([type, values]) => {
        const list = values.slice(0, side).map((value) => client.escapeLiteral(readable(value)));
        return ['i', 'j', 'i + 2 * j', '3 * i + j'].map(
          (index, n) => `(ARRAY[${list.join()}])[1 + (${index}) % ${list.length}]::${type} AS ${type}_${n}`,
        );
      });
      const series = `generate_series(0, ${side - 1})`;
      await client.query(
        `CREATE TABLE ${table} AS SELECT i, j, i * 100 + j AS id, ${columns.join()} FROM ${series} i, ${series} j`,
      );
    }
  };
  const policy = ['everyday', 'extreme']
    .map((table) => `ALTER TABLE ${table} ADD PRIVACY_KEY (i); ALTER TABLE ${table} SET PU;`)
    .join('');
  stack = await startStack({ setup, policy });
  await stack.admin.query(NOISE_FREE);
});
afterAll(() => stack.close());

const errorOf = (sql: string) =>
  stack.admin.query(sql).then(
    () => undefined,
    (error) => error,
  );

/** False if it is refused. Otherwise it must not fail on extreme rows, and must equal Postgres on everyday ones. */
async function holds(
  expr: string,
  from = '',
  query = (table: string) => `SELECT (${expr})::text AS v, count(*) FROM ${table}${from} GROUP BY 1`,
) {
  // With no row to read, any error comes from the statement alone.
  if (await errorOf(`SELECT count(${expr}) FROM extreme${from} WHERE id < 0`)) return false;
  const error = await errorOf(`SELECT count(${expr}) FROM extreme${from}`);
  expect.soft(error?.message, expr).toBeUndefined();
  // Postgres makes some date of almost any text, where we need the whole format.
  if (/to_date|to_timestamp\(text/.test(expr)) return true;
  const expected = await resultOf(stack.direct, query('everyday')).catch(() => undefined);
  const actual = await resultOf(stack.admin, query('everyday')).catch((thrown) => {
    expect.soft(thrown.code, expr).toMatch(REFUSED_OR_BAD_CONSTANT);
  });
  if (expected && actual) expectSameResult(actual, expected, { context: expr });
  return true;
}

test(
  'no allowed function or operator fails on extreme values, or changes an everyday result',
  { timeout: 300_000 },
  async () => {
    const typeNames = (list: string) =>
      `ARRAY(SELECT typname::text FROM unnest(${list}) WITH ORDINALITY a(t, n) JOIN pg_type ON oid = t ORDER BY n)`;
    const { rows } = await stack.direct.query(
      `SELECT proname::text AS name, false AS infix, proretset AS set, ${typeNames('proargtypes')} AS types FROM pg_proc WHERE proname = ANY($1) AND prokind = 'f'
     UNION ALL SELECT oprname, true, false, ${typeNames('ARRAY[oprleft, oprright]')} FROM pg_operator WHERE oprname = ANY($1)`,
      [GUARDED_NAMES],
    );
    const exercised = new Set<string>();
    for (const { name, infix, set, types: declared } of rows as {
      name: string;
      infix: boolean;
      set: boolean;
      types: string[];
    }[]) {
      const types = declared.map((type) => STANDS_FOR[type] ?? type);
      if (types.length === 0 || !types.every((type) => type in VALUES)) continue;
      const isVariadic = /extract_path/.test(name);
      const columns = types.map((type, n) => `${isVariadic && n > 0 ? 'text' : type}_${n % 4}`);
      const call = (args: string[]) =>
        infix ? `(${args.toSpliced(-1, 0, name).join(' ')})` : `pg_catalog.${name}(${args.join()})`;
      if (await (set ? holds('1', `, ${call(columns)}`) : holds(call(columns)))) {
        exercised.add(name);
        continue;
      }
      const fixed = (n: number) => n > 0 || types[1] !== 'text';
      for (const constant of CONSTANTS) {
        const args = columns.map((column, n) =>
          types[n] === 'text' && fixed(n)
            ? `'${constant}'::text`
            : name === 'date_bin' && n === 0
              ? `interval '7 days'`
              : column,
        );
        if (args.join() !== columns.join() && (await holds(call(args)))) exercised.add(name);
      }
    }
    const needRanges = ['isempty', 'lower_inf', 'upper_inf'];
    const inThisServer = new Set(rows.map(({ name }) => name));
    expect(GUARDED_NAMES.filter((name) => inThisServer.has(name) && !exercised.has(name))).toEqual(needRanges);
  },
);

test('no allowed cast fails on extreme values', { timeout: 120_000 }, async () => {
  const targets = [...Object.keys(VALUES), 'numeric(4, 1)', 'varchar(2)', 'char(3)', 'timestamp(0)', 'interval day'];
  let allowed = 0;
  for (const from of Object.keys(VALUES)) for (const to of targets) allowed += Number(await holds(`${from}_0::${to}`));
  expect(allowed).toBeGreaterThan(150);
});

test('no aggregate, within a unit or across units, fails on extreme values', { timeout: 120_000 }, async () => {
  let allowed = 0;
  for (const type of Object.keys(VALUES)) {
    const [x, y] = [`${type}_1`, `${type}_2`];
    const calls = [
      ...['sum', 'avg', 'min', 'max', 'stddev', 'var_pop'].map((name) => `${name}(${x})`),
      ...['cont', 'disc'].map((kind) => `percentile_${kind}(0.3) WITHIN GROUP (ORDER BY ${x})`),
      `corr(${x}, ${y})`,
      ...['intercept', 'r2', 'avgx'].map((part) => `regr_${part}(${x}, ${y})`),
      `count(DISTINCT ${x})`,
      `count(DISTINCT (${x}, ${y}))`,
    ];
    const offset = /time|date|interval/.test(type) ? `'800 years'` : '1000';
    const queries = [
      ...calls.map((call) => `SELECT ${call} FROM %`),
      ...calls.map((call) => `SELECT count(v) FROM (SELECT ${call} AS v FROM % GROUP BY i) s`),
      `SELECT count(*) FROM % GROUP BY ${x}`,
      `SELECT sum(v) FROM (SELECT count(*) OVER (PARTITION BY i ORDER BY ${x} RANGE BETWEEN ${offset} PRECEDING AND ${offset} FOLLOWING) AS v FROM %) s`,
    ];
    for (const query of queries) {
      if (await errorOf(query.replace('%', '(SELECT * FROM extreme WHERE id < 0) none'))) continue;
      expect.soft((await errorOf(query.replace('%', 'extreme')))?.message, query).toBeUndefined();
      allowed++;
    }
  }
  expect(allowed).toBeGreaterThan(200);
});

test.each([
  'SET pac_clip_support = 2; SET pac_mi = 10',
  `SET privacy_mode = 'dp_standard'; SET dp_epsilon = 100`,
  `SET privacy_mode = 'dp_elastic'; SET dp_epsilon = 100`,
])('no mechanism fails on extreme values or keys: %s', { timeout: 120_000 }, async (settings) => {
  const client = await stack.connect(stack.adminUrl);
  await client.query(`${settings}; SET privacy_seed = 'extreme'`);
  let answered = 0;
  for (const type of Object.keys(VALUES)) {
    const x = `${type}_1`;
    const lists = [
      `count(DISTINCT (${x}, j))`,
      `count(DISTINCT ${x})`,
      `min(${x}), max(${x}), pacsql.low(percentile_disc(0.3) WITHIN GROUP (ORDER BY ${x}))`,
      `sum(${x}), pacsql.high(avg(${x}))`,
      `stddev(${x}), regr_intercept(${x}, j)`,
    ];
    for (const query of [
      ...lists.map((list) => `SELECT ${list} FROM extreme`),
      `SELECT max(j) FROM extreme GROUP BY ${x}`,
      ...lists.slice(2).map((list) => `SELECT ${list} FROM extreme GROUP BY j`),
    ]) {
      await client.query(query).then(
        () => answered++,
        (error) => expect.soft(error.code, `${query}: ${error.message}`).toMatch(REFUSED_OR_BAD_CONSTANT),
      );
    }
  }
  expect(answered).toBeGreaterThan(100);
});
