import { readFileSync } from 'node:fs';
import type pg from 'pg';
import { expect } from 'vitest';
import { startStack } from '../support/stack.js';

export const NOISE_FREE = 'SET pac_mi = 0; SET pac_clip_support = NULL';

export async function startTown() {
  const read = (name: string) => readFileSync(new URL(`fixtures/${name}.sql`, import.meta.url), 'utf8');
  const stack = await startStack({ setup: read('town'), policy: read('town-policy') });
  const exact = await stack.connect(stack.adminUrl);
  await exact.query(NOISE_FREE);
  await stack.admin.query(`ALTER ROLE ${stack.analystName} SET PRIVACY BUDGET 1000`);
  return { ...stack, exact };
}

const NUMBERS = new Set([20, 21, 23, 700, 701, 1700]);
const INTERVAL = 1186;

function secondsIn(interval: string) {
  const sizes: Record<string, number> = { year: 360 * 86400, mon: 30 * 86400, day: 86400 };
  const whole = [...interval.matchAll(/([+-]?\d+) (year|mon|day)/g)].map(([, n, unit]) => Number(n) * sizes[unit!]!);
  const [, sign, h = 0, m = 0, s = 0] = /(-?)(\d+):(\d+):([\d.]+)/.exec(interval) ?? [];
  return whole.reduce((a, b) => a + b, 0) + (sign ? -1 : 1) * (Number(h) * 3600 + Number(m) * 60 + Number(s));
}

export async function resultOf(client: pg.Client, text: string, values?: unknown[]) {
  const types = { getTypeParser: (oid: number) => (NUMBERS.has(oid) ? Number : oid === INTERVAL ? secondsIn : String) };
  const { fields, rows } = await client.query<unknown[]>({
    text,
    values,
    rowMode: 'array',
    types,
  } as pg.QueryArrayConfig);
  return { columns: fields.map((field) => [field.name, field.dataTypeID, field.dataTypeModifier]), rows };
}

type Result = Awaited<ReturnType<typeof resultOf>>;

function compareRows(a: unknown[], b: unknown[]) {
  for (const [index, x] of a.entries()) {
    const y = b[index];
    if (isClose(x, y, 1e-9)) continue;
    return typeof x === 'number' && typeof y === 'number' ? x - y : String(x) < String(y) ? -1 : 1;
  }
  return 0;
}

function isClose(x: unknown, y: unknown, tolerance: number) {
  if (typeof x !== 'number' || typeof y !== 'number') return x === y;
  return Object.is(x, y) || Math.abs(x - y) <= tolerance * Math.max(1, Math.abs(x), Math.abs(y));
}

/** Same names, types and rows, with numbers to 1e-9; to 1e-5 for `real`, which Postgres adds up in single precision. */
export function expectSameResult(
  actual: Result,
  expected: Result,
  { ordered = false, context = '', tolerance = 1e-9 } = {},
) {
  expect(actual.columns, context).toEqual(expected.columns);
  const [got, wanted] = [actual, expected].map(({ rows }) => (ordered ? rows : rows.toSorted(compareRows)));
  const snapped = got!.map((row, r) =>
    row.map((value, c) =>
      isClose(value, wanted![r]?.[c], expected.columns[c]![1] === 700 ? Math.max(1e-5, tolerance) : tolerance)
        ? wanted![r]![c]
        : value,
    ),
  );
  expect(snapped, context).toEqual(wanted);
}
