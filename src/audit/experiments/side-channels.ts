import type { Experiment, Population, Reply } from '../model.js';
import { people, wordingOf } from './plays.js';

/** A leak here would show in nearly every trial, so a few are enough. */
const TRIALS = { short: 40, full: 100 };

const TAGGED: Population = {
  others: ['1', '2', '3'].flatMap((tag) => people(250, { tag, x: 1, price: '1.0' })),
  target: [{ tag: 'not a number', x: 1e300, price: '1.00' }],
};

/** Sees everything but the noised numbers: the error, the notices, and the rows of a query that selects only keys. */
function wording(name: string, population: Population, queries: readonly string[], keysOnly = false): Experiment {
  return {
    name,
    ...population,
    claim: { kind: 'price' },
    copies: 1,
    trials: TRIALS,
    async play(analyst) {
      const replies: Reply[] = [];
      for (const sql of queries) replies.push(await analyst.ask(sql));
      if (replies.every(({ error }) => error)) throw new Error(`every query was refused: ${replies[0]?.error?.text}`);
      return [
        replies.map((reply) =>
          JSON.stringify([reply.error, wordingOf(reply), keysOnly ? reply.rows : reply.rows.length]),
        ),
      ];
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
