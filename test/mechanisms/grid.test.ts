import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  BINS_PER_LEVEL,
  edgesOf,
  ordinalOf,
  PASSES,
  prefixLength,
  prefixOf,
  roundestBetween,
} from '../../src/mechanisms/grid.js';
import { float8Field } from '../../src/sql/values.js';

const prefix = (value: number, pass: number) => float8Field(value).subarray(0, prefixLength(pass));
const magnitude = fc.double({ min: 1e-60, max: 1e60, noNaN: true });
const value = fc.oneof(
  magnitude,
  magnitude.map((each) => -each),
);
const pass = fc.nat(PASSES - 1);

test('a value lies in its bin, which lies in its bin of the pass before', () => {
  fc.assert(
    fc.property(value, pass, (x, at) => {
      const from = ordinalOf(prefix(x, at));
      const [low, high] = edgesOf({ pass: at, from, size: 1 });
      expect(x > 0 ? low <= x && x < high : low < x && x <= high).toBe(true);
      expect(prefixOf(at, from)).toBe(prefix(x, at).readUIntBE(0, prefixLength(at)));
      if (at > 0) expect(Math.floor(from / 256)).toBe(ordinalOf(prefix(x, at - 1)));
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  [300, [256, 1024]],
  [1, [1, 4]],
  [-0.5, [-1, -0.25]],
  [0, [0, 0]],
])('the level of %d is %j', (x, edges) => {
  const from = Math.floor(ordinalOf(prefix(x, 0)) / BINS_PER_LEVEL) * BINS_PER_LEVEL;
  expect(edgesOf({ pass: 0, from, size: BINS_PER_LEVEL })).toEqual(edges);
});

test.each([
  [1984, 2000, 1990],
  [96, 112, 100],
  [5, 6, 5],
  [-6, -5, -5],
  [0.09375, 0.1015625, 0.1],
  [40, 56, 50],
])('the roundest number from %d to %d is %d', (low, high, roundest) => {
  expect(roundestBetween(low, high)).toBe(roundest);
});
