import type { Experiment, Person, Population, Reply } from '../model.js';
import { ONE_CELL, people, rowsOf } from './plays.js';

/** A leak here would show in nearly every trial, so a few are enough. */
const TRIALS = { short: 20, full: 100 };

const TAGGED: Population = {
  others: ['1', '2', '3'].flatMap((tag) => people(100, { tag, x: 1, price: '1.0' })),
  target: [{ tag: 'not a number', x: 1e300, price: '1.00' }],
};

/** Sees everything but the noised numbers: the error, the notices, and the rows of a query that selects only keys. */
function wording(name: string, population: Population, queries: readonly string[], keysOnly = false): Experiment {
  return {
    name,
    ...population,
    claim: ONE_CELL,
    copies: 1,
    trials: TRIALS,
    async play(analyst) {
      const replies: Reply[] = [];
      for (const sql of queries) replies.push(await analyst.ask(sql));
      if (replies.every(({ error }) => error)) throw new Error(`every query was refused: ${replies[0]?.error?.text}`);
      return [
        replies.map(({ error, notices, rows }) => JSON.stringify([error, notices, keysOnly ? rows : rows.length])),
      ];
    },
  };
}

function stopwatch(name: string, target: Person, sql: string): Experiment {
  return {
    name,
    others: people(1000, { x: 1, kinds: 2, amount: 1 }),
    target: [target],
    claim: { kind: 'none' },
    copies: 1,
    trials: { short: 0, full: 300 },
    async play(analyst) {
      const start = performance.now();
      await rowsOf(analyst, sql);
      return [[performance.now() - start]];
    },
  };
}

export const WORDING: readonly Experiment[] = [
  wording('errors that only the target would raise', TAGGED, [
    'SELECT sum(1 / (1 - is_target::int)) FROM person',
    'SELECT sum(tag::int) FROM person',
    'SELECT sum(x * x), sum(exp(x)), sum(x::int) FROM person',
    'SELECT count(*) FROM person WHERE sqrt(1 - x) >= 0',
  ]),
  wording('notices about what was withheld', TAGGED, [
    'SELECT tag, sum(x) FROM person GROUP BY tag',
    'SELECT sum(x) FROM person WHERE is_target',
  ]),
  wording(
    'the order of groups',
    { ...TAGGED, target: [{ tag: '3' }] },
    ['SELECT tag FROM person GROUP BY tag', 'SELECT tag FROM person GROUP BY tag LIMIT 1'],
    true,
  ),
  wording(
    'the spelling of a group key',
    TAGGED,
    [
      'SELECT price FROM person GROUP BY 1',
      "SELECT CASE WHEN is_target THEN '-0'::float8 ELSE 0 END FROM person GROUP BY 1",
      "SELECT CASE WHEN is_target THEN interval '24 hours' ELSE interval '1 day' END FROM person GROUP BY 1",
      "SELECT CASE WHEN is_target THEN 'a '::bpchar ELSE 'a'::bpchar END FROM person GROUP BY 1",
    ],
    true,
  ),
  wording(
    'plans and row estimates',
    TAGGED,
    [
      'EXPLAIN SELECT count(*) FROM person WHERE is_target',
      "SELECT reltuples FROM pg_class WHERE relname = 'person'",
      "SELECT n_distinct FROM pg_stats WHERE tablename = 'person'",
    ],
    true,
  ),
];

const TOTAL = 'SELECT sum(amount) FROM purchase';

export const TIMING: readonly Experiment[] = [
  stopwatch('time taken, the target like the others', { x: 1, kinds: 2, amount: 1 }, TOTAL),
  stopwatch('time taken, the target with 10,000 rows', { x: 1, kinds: 10_000, amount: 1 }, TOTAL),
  stopwatch(
    'time taken, by a query that is slow for the target',
    { tag: 'a' },
    'SELECT sum(length(md5(tag || n))) FROM person JOIN generate_series(1, 1000) n ON is_target WHERE is_target',
  ),
];
