// A mid-size shop's dashboard, refreshed until the default budget ends: how many answers it gets, and how good they are.
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import type pg from 'pg';
import { startScratchServer } from '../src/scratch/server.js';
import { SqlState } from '../src/sql/refusal.js';
import { type Outcome, SCORE_HEADINGS, scoreOf, scorer, spentShare } from './harness/answers.js';
import { markdownTable, percent } from './harness/report.js';
import { PANELS, POLICY, SHOP } from './harness/shop.js';
import { withSite } from './harness/site.js';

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
