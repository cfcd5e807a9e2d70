// A mid-size shop's dashboard, refreshed until the default budget ends: how many answers it gets, and how good they are.
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import type pg from 'pg';
import { drawsFor } from '../src/demo/draws.js';
import { startScratchServer } from '../src/scratch/server.js';
import { SqlState } from '../src/sql/refusal.js';
import { type Outcome, type Question, SCORE_HEADINGS, scoreOf, scorer, spentShare } from './harness/answers.js';
import { markdownTable, percent } from './harness/report.js';
import { withSite } from './harness/site.js';

const CUSTOMERS = 24_000;
const [person, purchase] = [drawsFor('c.id'), drawsFor('c.id * 1000 + visit')];

/** Half the customers buy once, and a few buy hundreds of times. All join in the first quarter, and interest fades. */
const SHOP = `
  CREATE TABLE customer (id int PRIMARY KEY, joined date);
  CREATE TABLE orders (
    id serial PRIMARY KEY, customer_id int NOT NULL REFERENCES customer, day date, amount numeric(10, 2), items int
  );
  INSERT INTO customer
  SELECT c.id, date '2024-01-01' + ${person.integer('joined', 0, 85)} FROM generate_series(1, ${CUSTOMERS}) c (id);
  INSERT INTO orders (customer_id, day, amount, items)
  SELECT c.id,
    joined + (least(visit - 1, 1) * (date '2025-06-30' - joined) * ${purchase.fraction('day')} ^ 1.3)::int,
    26 * exp((${person.normal('taste')} + ${purchase.normal('amount')}) / 2),
    1 + floor(-2 * ln(${purchase.fraction('items')}))
  FROM customer c, generate_series(1, least(250, ceil(exp(1.35 * ${person.normal('loyalty')})))::int) visit;
  CREATE INDEX ON orders (customer_id);
  ANALYZE`;

const POLICY = `
  ALTER TABLE customer ADD PRIVACY_KEY (id);
  ALTER TABLE customer SET PU;
  ALTER TABLE orders ADD PRIVACY_LINK (customer_id) REFERENCES customer (id)`;

const MONTH = `date_trunc('month', day)`;
const [ORDERS, BUYERS, REVENUE, AVERAGE] = ['count(*)', 'count(DISTINCT customer_id)', 'sum(amount)', 'avg(amount)'];

const PANELS: Readonly<Record<string, Question>> = {
  headline: { cells: [ORDERS, BUYERS, REVENUE, AVERAGE], from: 'orders' },
  'monthly revenue': { keys: [MONTH], cells: [REVENUE], from: 'orders' },
  'monthly buyers': { keys: [MONTH], cells: [BUYERS], from: 'orders' },
  'monthly average': { keys: [MONTH], cells: [AVERAGE], from: 'orders' },
  'weekly revenue': { keys: [`date_trunc('week', day)`], cells: [REVENUE], from: 'orders' },
  'daily orders': { keys: ['day'], cells: [ORDERS], from: `orders WHERE day >= '2025-06-01'` },
  cohorts: {
    keys: [`date_trunc('month', joined)`, MONTH],
    cells: [BUYERS],
    from: 'orders JOIN customer c ON c.id = customer_id',
  },
  'basket sizes': { keys: ['items'], cells: [ORDERS], from: 'orders' },
};

/** Asks the panels in turn, and stops at the first that the budget cannot pay for. */
async function spendBudget(plain: pg.Client, analyst: pg.Client): Promise<string> {
  const panels = [];
  for (const [name, question] of Object.entries(PANELS)) {
    panels.push({ name, ask: await scorer(plain, question), outcomes: [] as Outcome[], prices: [] as number[] });
  }
  let [answers, spent] = [0, 0];
  try {
    for (; ; answers += 1) {
      const { ask, outcomes, prices } = panels[answers % panels.length]!;
      outcomes.push(...(await ask(analyst)).flat());
      const before = spent;
      spent = await spentShare(analyst);
      prices.push(spent - before);
    }
  } catch (error) {
    if ((error as pg.DatabaseError).code !== SqlState.configurationLimitExceeded) throw error;
  }
  const rows = panels.map(({ name, outcomes, prices }) => [
    name,
    percent(prices.reduce((sum, price) => sum + price) / prices.length),
    ...scoreOf(outcomes),
  ]);
  return `${answers} answers\n\n${markdownTable(['Panel', 'Share of the budget', ...SCORE_HEADINGS], rows)}\n`;
}

const { sql } = new Command('npm run bench:dashboard --')
  .option('--sql <file>', 'make the tables customer and orders with this file instead')
  .parse()
  .opts<{ sql?: string }>();
const tables = sql === undefined ? SHOP : readFileSync(sql, 'utf8');

const server = await startScratchServer();
try {
  const shop = { name: 'shop', policy: POLICY, load: (client: pg.Client) => client.query(tables) };
  await withSite({ server, scale: 1, runs: 1, wants: () => true }, shop, async ({ plain, analyst }) => {
    for (const mode of ['pac', 'dp_standard'] as const) {
      console.log(`${mode}: ${await spendBudget(plain, (await analyst(mode)).client)}`);
    }
  });
} finally {
  await server.stop();
}
