import type pg from 'pg';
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
  await stack.admin.query(`${NOISE_FREE}; SET privacy_answer_ttl = 0`);
});
afterAll(() => stack.close());

const errorOf = (sql: string) =>
  stack.admin.query(sql).then(
    () => undefined,
    (error) => error,
  );

/** False if it is refused. Otherwise it must not fail on extreme rows, which stand where the query has `%rows`. */
async function survives(query: string) {
  const error = await errorOf(query.replace('%rows', 'extreme'));
  // An error comes from the statement alone if it points into it, or if it comes with no row to read.
  if (error?.position) return false;
  if (error && (await errorOf(query.replace('%rows', '(SELECT * FROM extreme WHERE id < 0) extreme')))) return false;
  expect.soft(error?.message, query).toBeUndefined();
  return true;
}

const AT_ONCE = 12;

/** Each must equal Postgres on everyday rows. They share queries, which are halved until any error is one's own. */
async function expectEveryday(exprs: string[], from = ''): Promise<void> {
  const halves = async () => {
    for (const half of [exprs.slice(0, exprs.length >> 1), exprs.slice(exprs.length >> 1)])
      await expectEveryday(half, from);
  };
  if (exprs.length > AT_ONCE) return halves();
  const keys = exprs.map((expr, n) => `(${expr})::text AS v${n}`);
  const query = `SELECT ${keys.join()}, count(*) FROM everyday${from} GROUP BY ${keys.map((_, n) => n + 1).join()}`;
  const expected = await resultOf(stack.direct, query).catch(() => undefined);
  if (!expected && exprs.length > 1) return halves();
  const actual = await resultOf(stack.admin, query).catch((error: pg.DatabaseError) => error);
  if (!(actual instanceof Error)) return expected && expectSameResult(actual, expected, { context: query });
  if (exprs.length > 1) return halves();
  expect.soft(actual.code, query).toMatch(REFUSED_OR_BAD_CONSTANT);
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
    const scalars: string[] = [];
    const holds = async (call: string, isSet = false) => {
      if (!(await survives(isSet ? `SELECT count(1) FROM %rows, ${call}` : `SELECT count(${call}) FROM %rows`)))
        return false;
      if (isSet) await expectEveryday(['1'], `, ${call}`);
      // Postgres makes some date of almost any text, where we need the whole format.
      else if (!/to_date|to_timestamp\(text/.test(call)) scalars.push(call);
      return true;
    };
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
      if (await holds(call(columns), set)) {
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
    await expectEveryday(scalars);
    const needRanges = ['isempty', 'lower_inf', 'upper_inf'];
    const inThisServer = new Set(rows.map(({ name }) => name));
    expect(GUARDED_NAMES.filter((name) => inThisServer.has(name) && !exercised.has(name))).toEqual(needRanges);
  },
);

test('no allowed cast fails on extreme values', { timeout: 120_000 }, async () => {
  const targets = [...Object.keys(VALUES), 'numeric(4, 1)', 'varchar(2)', 'char(3)', 'timestamp(0)', 'interval day'];
  const allowed: string[] = [];
  for (const cast of Object.keys(VALUES).flatMap((from) => targets.map((to) => `${from}_0::${to}`))) {
    if (await survives(`SELECT count(${cast}) FROM %rows`)) allowed.push(cast);
  }
  await expectEveryday(allowed);
  expect(allowed.length).toBeGreaterThan(150);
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
      ...calls.map((call) => `SELECT ${call} FROM %rows`),
      ...calls.map((call) => `SELECT count(v) FROM (SELECT ${call} AS v FROM %rows GROUP BY i) s`),
      `SELECT count(*) FROM %rows GROUP BY ${x}`,
      `SELECT sum(v) FROM (SELECT count(*) OVER (PARTITION BY i ORDER BY ${x} RANGE BETWEEN ${offset} PRECEDING AND ${offset} FOLLOWING) AS v FROM %rows) s`,
    ];
    for (const query of queries) allowed += Number(await survives(query));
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
