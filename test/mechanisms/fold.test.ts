import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CountFold, SumFold } from '../../src/mechanisms/pac/fold.js';
import { HADAMARD_MASKS, type Mask } from '../../src/mechanisms/pac/masks.js';
import { times } from './simulate.js';

type Row = readonly [low: number, high: number, amount: number];

function scalar(rows: readonly Row[]) {
  const bits = ([low, high]: Row) => (BigInt(high >>> 0) << 32n) | BigInt(low >>> 0);
  return times(64, (world) => rows.reduce((sum, row) => sum + Number((bits(row) >> BigInt(world)) & 1n) * row[2], 0));
}

const worldsOf = ({ low, high }: Mask) => scalar([[low, high, 1]]);
const worldCount = (mask: Mask) => worldsOf(mask).filter(Boolean).length;

function folded(fold: CountFold | SumFold, rows: readonly Row[]) {
  for (const [low, high, amount] of rows) fold.add({ low, high }, amount);
  return [...fold.totals()];
}

test('the 126 masks differ, and each is in half of the worlds', () => {
  expect(new Set(HADAMARD_MASKS.map(({ low, high }) => `${low} ${high}`)).size).toBe(126);
  expect(new Set(HADAMARD_MASKS.map(worldCount))).toEqual(new Set([32]));
});

test('any two worlds share as many masks as under random halves', () => {
  const worlds = HADAMARD_MASKS.map(worldsOf);
  for (let one = 0; one < 64; one++) {
    const shared = times(64, (other) => worlds.filter((held) => held[one] && held[other]).length);
    expect(shared).toEqual(times(64, (other) => (other === one ? 63 : 31)));
  }
});

test.each([
  { name: 'fill a field exactly', amounts: [65_534, 1] },
  { name: 'pass a field by one', amounts: [65_535, 1] },
  { name: 'set the sign bit of a word', amounts: [32_768, 32_767, 32_768] },
  { name: 'are too big for a field', amounts: [3, 65_536, 2 ** 40, 5] },
  { name: 'cascade again and again', amounts: times(1000, () => 999) },
])('counts that $name equal a scalar loop', ({ amounts }) => {
  const rows = amounts.map((amount): Row => [-1, -1, amount]);
  expect(folded(new CountFold(), rows)).toEqual(scalar(rows));
});

test('both folds equal a scalar loop on any masks', () => {
  const amount = fc.oneof(fc.nat(3), fc.integer({ min: 20_000, max: 70_000 }));
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.integer(), fc.integer(), amount), { maxLength: 40, size: 'max' }), (rows) => {
      expect(folded(new CountFold(), rows)).toEqual(scalar(rows));
      expect(folded(new SumFold(), rows)).toEqual(scalar(rows));
    }),
    { seed: 1, numRuns: 200 },
  );
});
