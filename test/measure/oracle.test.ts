import { describe, expect, test } from 'vitest';
import type { Aggregate, Input } from '../../src/measure/model.js';
import { textParameter, TypeOid } from '../../src/sql/values.js';
import { EXACT, intKey, measurementOf, numberInput, textKey, useMeasuring } from './harness.js';

const { measure, query } = useMeasuring(`
  CREATE TABLE facts AS
  SELECT i AS id, (random() * 300)::int AS person, (ARRAY['a', 'b', '', NULL])[1 + i % 4] AS g, nullif(i % 3, 0) AS h,
         CASE WHEN i % 7 > 0 THEN (random() - 0.3) * 10 ^ (i % 5) END AS x,
         CASE WHEN i % 7 > 0 THEN 8e8 + random() END AS y,
         CASE WHEN i % 11 = 0 THEN 'NaN' ELSE round((random() * 200 - 50)::numeric, 2) END::numeric(9, 2) AS price,
         i % 10 AS whole, (i::int8 << 33) AS big, nullif('w' || i % 40, 'w0') AS word, 0.1::float8 AS constant
  FROM generate_series(1, 1500) i;
  INSERT INTO facts (id, person, g, h, x, y, whole, constant) VALUES (1501, 1, 'alone', 1, 4, 5, 0, 0.1), (1502, 2, 'null', 1, NULL, NULL, 0, 0.1)`);

const inputs: Input[] = [
  numberInput('x'),
  numberInput('y'),
  numberInput('price', { type: 'numeric', maybeNaN: true, scale: 2, precision: 9 }),
  numberInput('whole', { type: 'int4', nullable: false }),
  numberInput('big', { type: 'int8' }),
  numberInput('constant', { nullable: false }),
  { kind: 'opaque', column: 'word', nullable: true },
];
const numbers = ['x', 'y', "nullif(price, 'NaN')", 'whole', 'big', 'constant'];
/** Postgres's own float8 arithmetic loses digits on data far from zero. */
const precise = (column: string) => `(${column})::text::numeric(60, 30)`;

const cases: [string, Aggregate][] = [
  ['count(*)', { kind: 'count' }],
  ['count(word)', { kind: 'count', input: 6 }],
  ['count(DISTINCT u)', { kind: 'countUnits' }],
  ['count(DISTINCT u) FILTER (WHERE x IS NOT NULL)', { kind: 'countUnits', input: 0 }],
  ['count(DISTINCT word)', { kind: 'countDistinct', input: 6 }],
  [
    'sum(x) / nullif(sum(whole), 0)',
    { kind: 'ratio', numerator: { kind: 'sum', input: 0 }, denominator: { kind: 'sum', input: 3 } },
  ],
  [
    'count(*)::float8 / nullif(count(DISTINCT u), 0)',
    { kind: 'ratio', numerator: { kind: 'count' }, denominator: { kind: 'countUnits' } },
  ],
  ['covar_pop(x, y - 8e8)', { kind: 'covariance', inputs: [0, 1], sample: false }],
  ['covar_samp(x, y - 8e8)', { kind: 'covariance', inputs: [1, 0], sample: true }],
  ['corr(x, y - 8e8)', { kind: 'correlation', inputs: [0, 1] }],
  ['corr(whole, 1)', { kind: 'correlation', inputs: [3, 5] }],
  ...numbers.flatMap((column, input): [string, Aggregate][] => [
    ...(['count', 'sum', 'avg', 'min', 'max'] as const).map((kind): [string, Aggregate] => [
      `${kind}(${column})`,
      { kind, input },
    ]),
    [`count(DISTINCT ${column})`, { kind: 'countDistinct', input }],
    [`var_pop(${input === 1 ? 'y - 8e8' : precise(column)})`, { kind: 'variance', input, sample: false }],
    [`stddev_samp(${input === 1 ? 'y - 8e8' : precise(column)})`, { kind: 'stddev', input, sample: true }],
    ...[0, 0.3, 1].flatMap((fraction): [string, Aggregate][] => [
      [
        `percentile_cont(${fraction}) WITHIN GROUP (ORDER BY ${column})`,
        { kind: 'quantile', input, fraction, continuous: true, descending: false },
      ],
      [
        `percentile_disc(${fraction}) WITHIN GROUP (ORDER BY ${column} DESC)`,
        { kind: 'quantile', input, fraction, continuous: false, descending: true },
      ],
    ]),
  ]),
];

describe.each([
  { unit: 'person', oneRowEach: false },
  { unit: 'id', oneRowEach: true },
])('with no noise and no guards, $unit as the unit', ({ unit, oneRowEach }) => {
  test.each([
    { name: 'without keys', keys: [], least: 0 },
    { name: 'with two nullable keys', keys: [textKey('g'), intKey('h')], least: 0 },
    { name: 'over no rows', keys: [], least: 9999 },
    { name: 'with a key, over no rows', keys: [textKey('g')], least: 9999 },
  ])('every aggregate equals plain Postgres $name', async ({ keys, least }) => {
    const source = `SELECT ${unit} AS u, * FROM facts WHERE id > $1`;
    const aggregates = cases.map(([, aggregate]) => aggregate);
    const { values } = await measure(measurementOf(source, aggregates, { keys, inputs, oneRowEach }), EXACT, {
      parameters: [textParameter(TypeOid.int4, String(least))],
    });
    const by = keys.map(({ column }) => column).join(', ');
    const expected = await query(
      `SELECT ${cases.map(([sql]) => `(${sql})::float8`)} FROM (${source.replace('$1', String(least))}) s
       ${by && `GROUP BY ${by} ORDER BY ${by}`}`,
    );
    expect(values).toHaveLength(expected.length);
    const wrong = expected.flatMap((row, group) =>
      row.flatMap((want, column) => {
        const got = values[group]![column]!;
        const close = want === null || got === null ? want === got : Math.abs(got - want) <= 1e-9 * Math.abs(want);
        return close ? [] : [`${cases[column]![0]} in group ${group}: ${got}, not ${want}`];
      }),
    );
    expect(wrong).toEqual([]);
  });
});
