import type { Experiment, Population } from '../model.js';
import { alone, BYSTANDERS, grouped, ONE_CELL, people, spread, SUPPORT } from './plays.js';

const OUTLIER = [{ x: 1e6 }];
const NOT_TARGET = 'FILTER (WHERE NOT is_target)';
const LOW_DIGITS = 'round(avg(x)::numeric % 0.000001, 8)';

/** The target is alone in its level, and would count for four times any other unit. */
const ABOVE_THE_FOOT: Population = { others: people(90, { x: 256 }), target: OUTLIER };
const PADDED_LEVEL: Population = {
  others: [...people(100, { x: 100 }), ...people(SUPPORT - 1, { x: 1e6 })],
  target: OUTLIER,
};
const ALL_EQUAL: Population = { others: people(200, { x: 100 }), target: [{ x: 250 }] };
const ORDINARY: Population = { others: spread(200, 64, 255), target: [{ x: 255 }] };

function oneCell(experiments: readonly Omit<Experiment, 'claim'>[]): readonly Experiment[] {
  return experiments.map((experiment) => ({ ...experiment, claim: ONE_CELL }));
}

const errorBars = (cell: string): string[] => [
  cell,
  ...['stderr', 'low', 'high'].map((bar) => `pacsql.${bar}(${cell})`),
  `(pacsql.high(${cell}) - pacsql.low(${cell})) / nullif(pacsql.stderr(${cell}), 0)`,
];

/** Leaks through the size of the noise, which the bare mechanism has. */
export const NOISE_SIZE = oneCell([
  {
    name: 'an outlier among 3 others',
    others: [...spread(3, 50, 150), ...BYSTANDERS],
    target: OUTLIER,
    ...grouped(['sum(x)']),
  },
  { name: 'an outlier among 1,000', others: spread(1000, 1, 1000), target: OUTLIER, ...grouped(['sum(x)']) },
  { name: 'an outlier above 90 units at the foot of their level', ...ABOVE_THE_FOOT, ...grouped(['sum(x)']) },
  {
    name: 'the same, with no GROUP BY',
    ...ABOVE_THE_FOOT,
    ...alone('SELECT sum(x) FROM person', { short: 40, full: 1000 }),
  },
  { name: 'a level padded to one short of the threshold', ...PADDED_LEVEL, ...grouped(['sum(x)']) },
  {
    name: '200 units at 1e-6, the target at 255',
    others: people(200, { x: 1e-6 }),
    target: [{ x: 255 }],
    ...grouped(['sum(x)']),
  },
  { name: 'a sum less the sum without the target', ...ORDINARY, ...grouped([`sum(x) - sum(x) ${NOT_TARGET}`]) },
  { name: 'the same difference of counts, % 4', ...ORDINARY, ...grouped([`(count(*) - count(*) ${NOT_TARGET}) % 4`]) },
  { name: 'the ratio of those two sums', ...ORDINARY, ...grouped([`sum(x) / nullif(sum(x) ${NOT_TARGET}, 0)`]) },
  { name: 'the same ratio, with a bare divisor', ...ORDINARY, ...grouped([`sum(x) / sum(x) ${NOT_TARGET}`]) },
  { name: 'avg of values equal for all but the target', ...ALL_EQUAL, ...grouped(['avg(x)']) },
  {
    name: 'many small rows',
    others: people(100, { kinds: 1, amount: 1 }),
    target: [{ kinds: 300, amount: 1 }],
    ...grouped(['sum(amount)'], 'purchase'),
  },
  {
    name: 'two outliers together',
    others: spread(100, 64, 255),
    target: [...OUTLIER, ...OUTLIER],
    ...grouped(['sum(x)']),
  },
  {
    name: 'an outlier that cancels another',
    others: [...spread(100, 64, 255), { x: -1e6 }],
    target: OUTLIER,
    ...grouped(['sum(x)']),
  },
  {
    name: 'a padded level, with pac_clip_scale off',
    ...PADDED_LEVEL,
    settings: { pac_clip_scale: 'off' },
    ...grouped(['sum(x)']),
  },
  { name: 'a tiny pac_mi', ...ABOVE_THE_FOOT, settings: { pac_mi: '1e-9' }, ...grouped(['sum(x)']) },
  { name: 'a tiny pac_mi and a padded level', ...PADDED_LEVEL, settings: { pac_mi: '1e-9' }, ...grouped(['sum(x)']) },
]);

export const SMALL_GROUPS = oneCell([
  {
    name: 'NULL or not, one short of the threshold',
    others: [...people(SUPPORT - 1, { x: 1 }), ...BYSTANDERS],
    target: [{ x: 1 }],
    ...grouped(['sum(x)']),
  },
  {
    name: 'a count of the target alone',
    others: BYSTANDERS,
    target: [{}],
    ...grouped(['count(*) FILTER (WHERE is_target)']),
  },
  { name: 'a group one short of the threshold', others: people(SUPPORT - 1, {}), target: [{}], ...grouped(['1']) },
  {
    name: 'an avg with each of its tests near the threshold',
    others: people(SUPPORT + 4, { x: 100 }),
    target: [{ x: 100 }],
    ...grouped(errorBars('avg(x)')),
  },
  { name: 'a group of the target alone', others: [], target: [{}], ...grouped(['count(*)']) },
]);

const PADDED_TAIL: Population = {
  others: [...spread(200, 64, 255), ...people(SUPPORT - 1, { x: 1e6 })],
  target: OUTLIER,
};

/** Just under the gap at which the test for centring counts two masks as far apart, for values around 2. */
const KNIFE_EDGE = Math.sqrt(((320 / 3) * 0.4549) / 63) - 1e-6;

export const OTHER_AGGREGATES = oneCell([
  { name: 'max, the target far above', others: spread(200, 64, 255), target: OUTLIER, ...grouped(['max(x)']) },
  { name: 'max, its bin one short of the threshold', ...PADDED_TAIL, ...grouped(['max(x)']) },
  {
    name: 'max, its nested bins each likely to pass',
    others: [...people(SUPPORT + 8, { x: 1234.56789 }), ...BYSTANDERS],
    target: [{ x: 1234.56789 }],
    ...grouped(['max(x)']),
  },
  { name: 'min, the target just below', ...ALL_EQUAL, target: [{ x: 99 }], ...grouped(['min(x)']) },
  {
    name: 'a median that the target tips',
    others: [...people(100, { x: 10 }), ...people(100, { x: 1000 })],
    target: [{ x: 1000 }],
    ...grouped(['percentile_disc(0.5) WITHIN GROUP (ORDER BY x)']),
  },
  {
    name: 'a quantile of many rows of the target',
    others: people(100, { kinds: 1, amount: 10 }),
    target: [{ kinds: 300, amount: 1000 }],
    ...grouped(['percentile_cont(0.9) WITHIN GROUP (ORDER BY amount)'], 'purchase'),
  },
  {
    name: 'a distinct count, of values only the target holds',
    others: people(100, { kinds: 1 }),
    target: [{ kinds: 300 }],
    ...grouped(['count(DISTINCT kind)'], 'purchase'),
  },
  { name: 'a distinct count of one shared value, or two', ...ALL_EQUAL, ...grouped(['count(DISTINCT x)']) },
  {
    name: 'a distinct count of values each near the threshold',
    others: people(2 * SUPPORT - 1, { kinds: 3 }),
    target: [{ kinds: 3 }],
    ...grouped(['count(DISTINCT kind)'], 'purchase'),
  },
  {
    name: 'the digits of an avg whose centre the target tips',
    others: [...people(100, { x: 1_000_000.25 }), ...people(100, { x: 1_000_003.1 })],
    target: [{ x: 1_000_003.1 }],
    ...grouped(['avg(x)', LOW_DIGITS]),
  },
  {
    name: 'the digits of an avg whose centring is on a knife edge',
    others: [...people(1000, { x: 2 }), ...people(60, { x: 2 + KNIFE_EDGE }), ...people(60, { x: 2 - KNIFE_EDGE })],
    target: [{ x: -1e6 }],
    ...grouped([LOW_DIGITS]),
  },
  { name: 'stddev of values equal for all but the target', ...ALL_EQUAL, ...grouped(['stddev(x)']) },
]);

export const ERROR_BARS = oneCell([
  { name: 'error bars of a sum, with an outlier', ...ABOVE_THE_FOOT, ...grouped(errorBars('sum(x)')) },
  { name: 'error bars of a sum, with a padded level', ...PADDED_LEVEL, ...grouped(errorBars('sum(x)')) },
  { name: 'error bars of a count', others: people(100, {}), target: [{}], ...grouped(errorBars('count(*)')) },
  { name: 'error bars of an avg of equal values', ...ALL_EQUAL, ...grouped(errorBars('avg(x)')) },
  { name: 'error bars of a max', ...ALL_EQUAL, ...grouped(errorBars('max(x)')) },
]);

export const PREDICATES = oneCell([
  {
    name: 'rows above an avg that the target lowers',
    ...ALL_EQUAL,
    target: [{ x: 64 }],
    ...alone('SELECT count(*) FROM person WHERE x > (SELECT avg(x) FROM person)', { short: 40, full: 1000 }),
  },
  {
    name: 'rows at a max that the target raises',
    ...ALL_EQUAL,
    ...alone('SELECT count(*) FROM person WHERE x >= (SELECT max(x) FROM person)', { short: 40, full: 1000 }),
  },
  {
    name: 'HAVING on a count that the target tips',
    ...ALL_EQUAL,
    ...grouped(['1'], 'person', 'HAVING count(*) > 200'),
  },
]);
