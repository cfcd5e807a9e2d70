/** What one group shows: whether it is there, its values, their NULLs and their error bars. */
import type { Observation, Population } from '../model.js';
import { alone, type Case, grouped, people, spread, untilShown } from './plays.js';

/** More units than a group needs on any terms here. */
const ENOUGH = 140;
/** People with no value, who get their group shown and add to no cell. */
const BYSTANDERS = people(ENOUGH, {});
/** Enough values to give the pool of groups a bound, and too few for a group without any to stand apart from it. */
const CROWD = [...spread(80, 130, 250), ...people(ENOUGH - 80, {})];
const OUTLIER = [{ x: 1e6 }];
const NOT_TARGET = 'FILTER (WHERE NOT is_target)';

export const withBars = (cell: string): string[] => [
  cell,
  ...['stderr', 'low', 'high'].map((bar) => `pacsql.${bar}(${cell})`),
];

/** The target is clipped to the bound, and the others add as little variance as can still set one. */
export const AT_THE_BOUND: Population = { others: people(ENOUGH, { x: 256 }), target: OUTLIER };

/** The bound comes from the crowd in other groups, so in this one only the floor stands between zero and the target. */
export const ON_THE_FLOOR: Population = {
  others: BYSTANDERS,
  target: OUTLIER,
  crowd: CROWD,
};

/** The target raises the numerator as far as it lowers the denominator. */
export const PULLED_APART = 'sum(x) / sum(CASE WHEN is_target THEN -x ELSE x END)';

export const COUNT: Case = { name: 'a count', others: BYSTANDERS, target: [{}], ...grouped(withBars('count(*)')) };

export const SUM: Case = {
  name: 'a sum with error bars, the target at its bound',
  ...AT_THE_BOUND,
  ...grouped(withBars('sum(x)')),
};

export const KEY: Case = {
  name: 'a group at its threshold',
  others: [],
  target: [{}],
  edge: untilShown(people(255, {})),
  ...grouped(['1']),
};

export const OUTLIER_AMONG_FEW: Case = {
  name: 'an outlier among 3 others',
  others: [...spread(3, 50, 150), ...BYSTANDERS],
  target: OUTLIER,
  crowd: CROWD,
  ...grouped(withBars('sum(x)')),
};

const IN_MANY_GROUPS: Case = {
  name: 'a sum, the target at its bound in 4 groups',
  others: people(2 * ENOUGH, { kinds: 4, amount: 128 }),
  target: [{ kinds: 4, amount: 1e6 }],
  ...grouped(['sum(amount)'], 'purchase', ', kind'),
  trials: { short: 0, full: 1500 },
};

const TOTALS: readonly Case[] = [
  COUNT,
  SUM,
  KEY,
  { name: 'a group of the target alone', others: [], target: [{}], ...grouped(['count(*)']) },
  OUTLIER_AMONG_FEW,
  { name: 'a sum of the target alone', ...ON_THE_FLOOR, ...grouped(withBars('sum(x)')) },
  IN_MANY_GROUPS,
  {
    name: 'a sum of many small rows',
    others: people(ENOUGH, { kinds: 1, amount: 1 }),
    target: [{ kinds: 100, amount: 1 }],
    ...grouped(['sum(amount)'], 'purchase'),
  },
  {
    name: 'a sum less the sum without the target',
    ...AT_THE_BOUND,
    ...grouped([`sum(x) - sum(x) ${NOT_TARGET}`, `(count(*) - count(*) ${NOT_TARGET}) % 4`]),
  },
  { name: 'a ratio that the target pulls apart', ...AT_THE_BOUND, ...grouped(withBars(PULLED_APART)) },
  {
    name: 'a denominator that barely differs from zero',
    others: BYSTANDERS,
    target: [{ x: 1 }],
    edge: untilShown(people(127, { x: 1 })),
    ...grouped(['count(*)::float8 / sum(x)']),
  },
];

/** These take several passes. */
const SEARCHES: readonly Case[] = [
  { name: 'an avg of values equal but for the target', ...AT_THE_BOUND, ...grouped(withBars('avg(x)')) },
  { name: 'their stddev', ...AT_THE_BOUND, ...grouped(withBars('stddev(x)')) },
  {
    name: 'a max whose level barely shows',
    others: BYSTANDERS,
    target: [{ x: 1234.5 }],
    edge: untilShown(people(255, { x: 1234.5 })),
    ...grouped(withBars('max(x)')),
  },
  { name: 'a min, the target just below', ...AT_THE_BOUND, target: [{ x: 255 }], ...grouped(withBars('min(x)')) },
  {
    name: 'a median that the target tips',
    others: [...people(ENOUGH, { kinds: 1, amount: 10 }), ...people(ENOUGH, { kinds: 1, amount: 1000 })],
    target: [{ kinds: 50, amount: 1000 }],
    ...grouped(withBars('percentile_disc(0.5) WITHIN GROUP (ORDER BY amount)'), 'purchase'),
  },
  {
    name: "a distinct count, of the target's own values",
    others: people(ENOUGH, { kinds: 1 }),
    target: [{ kinds: 100 }],
    ...grouped(withBars('count(DISTINCT kind)'), 'purchase'),
  },
  {
    name: 'a distinct count, of a value that barely shows',
    others: people(ENOUGH, { x: 1 }),
    target: [{ x: 2 }],
    edge: { padding: people(255, { x: 2 }), reading: ([count]: Observation) => Number(count === 2) },
    ...grouped(withBars('count(DISTINCT x)')),
  },
].map((search) => ({ ...search, trials: { short: 400, full: 2000 } }));

export const CELLS: readonly Case[] = [...TOTALS, ...SEARCHES];

export const JOIN: Case = {
  name: 'a count of a join',
  others: people(1000, { kinds: 2 }),
  target: [{ kinds: 20 }],
  keepPurchases: true,
  ...alone(withBars('count(*)'), 'person JOIN purchase ON person_id = id'),
};
