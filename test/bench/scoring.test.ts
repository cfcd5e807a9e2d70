import { expect, test } from 'vitest';
import { interleave } from '../../bench/harness/compare.js';
import { meanRatio } from '../../bench/harness/report.js';
import { score } from '../../bench/suites/accuracy.js';

test('a ratio under 1 counts as 1', () => {
  expect(meanRatio([0.25, 4])).toBeCloseTo(2, 12);
});

test('tasks alternate, and the warm-up is left out of the median', async () => {
  const results = [900, 900, 1, 10, 5, 20];
  const next = async () => results.shift()!;
  expect(await interleave(2, [next, next])).toEqual([3, 15]);
});

test('accuracy pairs groups by key and counts withheld groups and cells', () => {
  const exact = [
    ['a', '100', '10'],
    ['b', '200', '20'],
  ];
  const first = [
    ['b', '250', '30'],
    ['a', '100', null],
  ];
  expect(score(exact, [first, []], 1)).toEqual({ groupsShown: 0.5, cellsShown: 0.75, error: 0.25 });
});
