import { describe, expect, test } from 'vitest';
import { decimalsFor, duration, fixed, grouped, rounded, share, timeOf } from '../../console/common/format.js';
import { withEntry } from '../../console/common/history.js';
import { excerptAt, mistakeOf } from '../../console/common/position.js';
import { alongAxis, seriesOf } from '../../console/common/series.js';
import { compare, hasDistinctKeys } from '../../console/compare/comparison.js';
import { delimited } from '../../console/query/export.js';
import { NO_CONDITION, append, remove, replace, sqlOf, type Leaf } from '../../console/releases/condition.js';
import { blocksOf } from '../../console/releases/icicle.js';
import { drawSchema, pathToUnit, shownColumns } from '../../console/schema/layout.js';
import type { Column, SchemaTable, Table, Value } from '../../src/http/model.js';

const key = (kind: Column['kind'] = 'text'): Column => ({ name: 'key', kind, role: 'key' });
const statistic = (intervals?: [Value, Value][]): Column => ({
  name: 'n',
  kind: 'number',
  role: 'statistic',
  intervals,
});
const table = (columns: Column[], rows: Value[][]): Table => ({ columns, rows, rowCount: rows.length });

test('numbers are grouped without loss, and rounded for reading', () => {
  expect(grouped('-12345678901234567890.123456')).toBe('-12,345,678,901,234,567,890.123456');
  expect([1234567.8, 12.34567, 0.000001, 0].map(rounded)).toEqual(['1,234,568', '12.35', '1e-6', '0']);
});

test('a noised value shows as many decimals as its interval warrants', () => {
  const decimals = decimalsFor([
    ['40.02', '42.48'],
    ['23.84', '24.12'],
    ['1', null],
  ]);
  expect(['41.0537174278214', '24', '0.5', 'NaN'].map((value) => fixed(value, decimals))).toEqual([
    '41.05',
    '24',
    '0.5',
    'NaN',
  ]);
  expect(fixed('1234567.89', decimalsFor([['1200000', '1300000']]))).toBe('1234568');
  expect(fixed('0.123456', decimalsFor([[null, '1']]))).toBe('0.123456');
});

test('a budget that is partly spent reads as neither whole nor empty', () => {
  expect([0, 0.0004, 0.5, 0.9996, 1].map(share)).toEqual(['0%', '0.1%', '50%', '99.9%', '100%']);
});

test('times are read as Postgres prints them', () => {
  const read = [
    '2024-02-03',
    '2024-02-03 04:05:06.123456+05:30',
    '2024-02-03 04:05:06-08',
    '2024-02-03T04:05:06.700Z',
    'infinity',
    '0044-03-15 BC',
  ];
  expect(read.map((text) => timeOf(text)?.toISOString())).toEqual([
    '2024-02-03T00:00:00.000Z',
    '2024-02-02T22:35:06.123Z',
    '2024-02-03T12:05:06.000Z',
    '2024-02-03T04:05:06.700Z',
    undefined,
    undefined,
  ]);
});

test('a position counts characters from the start of what was run', () => {
  const text = `SELECT 1;\nSELECT '😀', p."na me" FROM p`;
  const mistake = mistakeOf({ message: '', sqlstate: '', position: 13 }, text, { from: 10, to: text.length })!;
  expect(excerptAt(text, mistake.span)).toEqual({
    line: 2,
    before: `SELECT '😀', `,
    at: 'p."na me"',
    after: ' FROM p',
  });
});

describe('charts', () => {
  test('a withheld cell is no point, and an open end is infinite', () => {
    const columns = [
      key(),
      statistic([
        ['3', null],
        [null, null],
      ]),
    ];
    expect(
      seriesOf(
        table(columns, [
          ['a', '6'],
          [null, null],
        ]),
      )[0]!.points,
    ).toEqual([
      { keys: ['a'], value: 6, low: 3, high: Infinity },
      { keys: [null], value: undefined },
    ]);
  });

  test('times go along an axis in order, unless one would be lost', () => {
    const placed = (days: Value[]) =>
      alongAxis(
        seriesOf(
          table(
            [key('time'), statistic()],
            days.map((day) => [day, '1']),
          ),
        )[0]!,
      );
    const days = ['2024-03-01', '2024-01-01', '2024-02-01'];
    expect(placed(days)!.points.map(({ keys }) => keys[0])).toEqual(days.toSorted());
    expect(placed([...days, null])).toBeUndefined();
  });

  test('months as text go along an axis, where a line stops at a missing one', () => {
    const rows = ['2024-01', '2024-02', '2024-03', '2024-05'].map((month) => [month, '1']);
    const { points } = alongAxis(seriesOf(table([key(), statistic()], rows))[0]!)!;
    expect(points.map(({ stretch }) => stretch)).toEqual([1, 1, 1, 2]);
  });

  test('of many lines, the largest are drawn', () => {
    const rows = [...'abcdefghij'].flatMap((name, size) =>
      ['2024-01', '2024-02'].map((month) => [name, month, `${size}`]),
    );
    expect(alongAxis(seriesOf(table([key(), key(), statistic()], rows))[0]!)).toMatchObject({
      names: [...'cdefghij'],
      count: 10,
    });
  });
});

test('an export has the intervals, tells NULL from empty text, and holds no formula', () => {
  const intervals: [Value, Value][] = [
    ['-9', '1'],
    ['2', null],
    [null, null],
  ];
  const rows = [
    ['="a"+1', '-5'],
    ['', '3'],
    [null, null],
  ];
  expect(delimited(table([key(), statistic(intervals)], rows), ',')).toBe(
    `"key","n","n low","n high"\r\n"'=""a""+1",-5,-9,1\r\n"",3,2,\r\n,,,\r\n`,
  );
});

test('the history drops the oldest that is not saved, and keeps no password', () => {
  const entries = Array.from({ length: 101 }, (_, index) => ({ sql: `${index}`, at: '', saved: index === 100 }));
  const kept = withEntry(entries, 'new', '').map(({ sql }) => sql);
  expect([kept[0], ...kept.slice(-2)]).toEqual(['new', '98', '100']);
  expect(withEntry([], `alter role a Password 'x'`, '')).toEqual([]);
});

test('an interval is put in words', () => {
  expect(['1 mon', '2 mons 1 day', '01:30:00'].map(duration)).toEqual([
    '1 month',
    '2 months 1 day',
    '1 hour 30 minutes',
  ]);
});

test('rows whose keys are not selected cannot be compared', () => {
  expect([[['1']], [['1'], ['2']]].map((rows) => hasDistinctKeys(table([statistic()], rows)))).toEqual([true, false]);
});

test('a comparison matches rows by key, whatever their order', () => {
  const exact = table(
    [key(), statistic()],
    [
      ['a', '100'],
      ['b', '200'],
      ['tiny', '1'],
      [null, '50'],
    ],
  );
  const noised = table(
    [
      key(),
      statistic([
        ['150', '250'],
        ['101', '119'],
        ['0', '99'],
      ]),
    ],
    [
      ['b', '160'],
      ['a', '110'],
      [null, '50'],
    ],
  );
  const comparison = compare(exact, noised);
  expect(comparison).toMatchObject({
    medianError: 0.1,
    groups: { shown: 3, all: 4 },
    intervals: { covering: 2, all: 3 },
  });
  expect(comparison.series[0]!.points.map(({ value, exact }) => [value, exact])).toEqual([
    [110, 100],
    [160, 200],
    [undefined, 1],
    [50, 50],
  ]);
});

test('the builder writes conditions that keep their grouping', () => {
  const leaf = (id: number, predicate: string, negated = false): Leaf => ({
    kind: 'leaf',
    id,
    negated,
    predicate,
    tree: '',
    label: '',
  });
  let root = append(append(NO_CONDITION, 0, leaf(1, 'a OR b')), 0, {
    ...NO_CONDITION,
    id: 2,
    operator: 'OR',
    negated: true,
  });
  expect([sqlOf(NO_CONDITION), sqlOf(root)]).toEqual([undefined, 'a OR b']);
  root = append(append(root, 2, leaf(3, 'c')), 2, leaf(4, 'd AND e', true));
  expect(sqlOf(root)).toBe('(a OR b) AND ((c) OR (d AND e) IS NOT TRUE) IS NOT TRUE');
  expect(sqlOf(replace(remove(root, 3), leaf(4, 'f')))).toBe('(a OR b) AND (f) IS NOT TRUE');
  expect(sqlOf(append(remove(root, 2), 2, leaf(5, 'g')))).toBe('(a OR b) AND (g)');
});

test('children stay inside their parent in the tree, even if noise makes them sum to more', () => {
  const branch = (count: number, ...children: any[]) => ({ node: { count } as any, children });
  const blocks = blocksOf(branch(100, branch(50, branch(40), branch(40)), branch(25), branch(0)));
  expect(blocks.map(({ left, width }) => [left, width])).toEqual([
    [0, 1],
    [0, 0.5],
    [0, 0.25],
    [0.25, 0.25],
    [0.5, 0.25],
  ]);
});

test('the schema picture puts each table right of its parent, and never hides a column of the policy', () => {
  const columns = Array.from({ length: 30 }, (_, index) => ({
    name: `${index}`,
    sql: '',
    type: '',
    role: index === 29 ? 'link' : 'open',
  }));
  const linked = (id: string, parent?: string) =>
    ({ id, columns, link: parent && { table: parent, references: '' } }) as SchemaTable;
  const tables = [linked('lines', 'orders'), linked('orders', 'people'), linked('people')];
  const { cards, links } = drawSchema(tables);
  expect(cards.toSorted((a, b) => a.x - b.x).map(({ table }) => table.id)).toEqual(['people', 'orders', 'lines']);
  expect(links.map(({ from }) => from)).toEqual(['lines', 'orders']);
  expect(pathToUnit(tables, 'lines')).toEqual(['lines', 'orders', 'people']);
  expect(shownColumns(tables[0]!).map(({ role }) => role)).toEqual([...Array(13).fill('open'), 'link']);
});
