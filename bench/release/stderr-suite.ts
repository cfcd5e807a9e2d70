/** How well `pacsql.stderr` describes the error of one question about two trees. Sizes are for scale 1. */
import type pg from 'pg';
import { SHOP_RELEASE } from '../../src/demo/schema.js';
import { loadShop, SHOP_POLICY } from '../../src/demo/shop.js';
import { below, seededRandom } from '../../src/mechanisms/random.js';
import type { Suite } from '../harness/compare.js';
import { atMost, median, percent, type Line } from '../harness/report.js';
import { withSite } from '../harness/site.js';
import { drawTuples } from './gates.js';
import { columnsOf, inTurn, treeOf, whole, withPeople, withRelease } from './tables.js';
import { correlated, repeat } from './workloads.js';

interface Question {
  readonly where: string;
  readonly truth: number;
}

interface Answer {
  readonly error: number;
  readonly stderr: number;
  readonly width: number;
}

const QUESTIONS = 200;

async function answersTo(questions: readonly Question[], release: string, client: pg.Client): Promise<Answer[]> {
  const answers: Answer[] = [];
  for (const { where, truth } of questions) {
    const { rows } = await client.query(
      `SELECT abs(count(*) - ${truth})::int AS error, pacsql.stderr(count(*)),
         (pacsql.high(count(*)) - pacsql.low(count(*)))::int AS width FROM ${release} WHERE ${where}`,
    );
    answers.push(rows[0]);
  }
  return answers;
}

function linesOf(work: string, answers: readonly Answer[]): Line[] {
  const [error = 0, stderr = 0, width = 0] = (['error', 'stderr', 'width'] as const).map((part) =>
    median(answers.map((answer) => answer[part])),
  );
  const missed = answers.filter((answer) => answer.error > 2 * answer.stderr).length / answers.length;
  const proxied = `median error ${whole(error)}, stderr ${whole(stderr)}, bounds ${whole(width)} wide`;
  return [
    { work: `${work}, outside ±2 stderr`, proxied, ...atMost(missed, 0.1, percent) },
    { work: `${work}, width of ±2 stderr to the median error`, ...atMost((4 * stderr) / error, 10) },
  ];
}

/** Every node of each tree, and every age as a threshold. */
const SHOP_CONDITIONS = {
  geo: `SELECT DISTINCT unnest(ARRAY[format('c_country = %L', c_country), format('c_region = %L', c_region),
    format('c_city = %L', c_city)]) FROM customer`,
  page: `SELECT DISTINCT format('pacsql.under(c_landing_page, %L)', array_to_string(steps[:depth], '/'))
    FROM (SELECT DISTINCT string_to_array(c_landing_page, '/') FROM customer) p (steps), generate_series(2, 4) depth`,
  age: `SELECT DISTINCT format('c_age >= %s', c_age) FROM customer`,
};

export const stderrSuite: Suite = async (bench, report) => {
  const random = seededRandom('stderr');
  const oneOf = <Item>(items: readonly Item[]): Item => items[below(items.length, random)]!;
  const customers = Math.round(120_000 * bench.scale);
  const shop = {
    name: `release_shop_${customers}`,
    policy: SHOP_POLICY,
    load: (client: pg.Client) => loadShop(client, customers),
  };
  await withSite(bench, shop, async ({ admin, plain }) => {
    await plain.query('DROP TABLE IF EXISTS audience');
    await admin.query(SHOP_RELEASE);
    await plain.query(`CREATE TEMP TABLE cube AS SELECT c_country, c_region, c_city, c_age, c_landing_page, count(*) AS units
      FROM customer GROUP BY 1, 2, 3, 4, 5`);
    for (const pair of [
      ['geo', 'page'],
      ['geo', 'age'],
      ['page', 'age'],
    ] as const) {
      const conditions: string[][] = [];
      for (const tree of pair)
        conditions.push(
          (await plain.query({ text: `${SHOP_CONDITIONS[tree]} ORDER BY 1`, rowMode: 'array' })).rows.flat(),
        );
      const questions: Question[] = [];
      for (const where of repeat(QUESTIONS, () => conditions.map(oneOf).join(oneOf([' AND ', ' AND NOT ', ' OR '])))) {
        const { rows } = await plain.query(`SELECT coalesce(sum(units), 0)::int AS truth FROM cube WHERE ${where}`);
        questions.push({ where, truth: rows[0].truth });
      }
      const answers = await inTurn(bench.runs, async () => {
        await admin.query('REFRESH PRIVATE RELEASE audience');
        return answersTo(questions, 'audience', admin);
      });
      linesOf(`the demo's ${pair.join(' and ')}`, answers.flat()).forEach(report);
    }
  });

  const traits = correlated(customers, 2, 0.8, 'stderr');
  const questions = drawTuples(traits, QUESTIONS / 4, random).flatMap(({ minterms, truths }) =>
    minterms.map((where, cell) => ({ where, truth: truths[cell]! })),
  );
  await withPeople(bench, 'stderr', customers, traits.flatMap(columnsOf), async ({ admin }) => {
    const answers = await inTurn(bench.runs, () =>
      withRelease(admin, traits.map(treeOf), () => answersTo(questions, 'summary', admin)),
    );
    linesOf('two trees with correlation 0.8', answers.flat()).forEach(report);
  });
};
