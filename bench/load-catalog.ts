import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import { connect } from '../src/scratch/connect.js';
import { changeUrl } from '../src/scratch/url.js';
import type { Dataset } from './harness/datasets.js';
import { atMost, median, milliseconds, type Line } from './harness/report.js';
import { withSite, type Site } from './harness/site.js';
import { longestWaitDuring, timed } from './load-stalls.js';
import { BY_PLAN, DATASET, type Trial } from './load-trials.js';

const ROUNDS = 200;
const STATEMENTS = {
  'SELECT 1': 'SELECT 1',
  'a public statement': 'SELECT n FROM numbers WHERE n = 7',
  'a private statement': BY_PLAN,
};

/** The small data set, beside many tables and a private one with a partition for every four of them. */
function crowded(tables: number): Dataset {
  const create = (count: number, sql: string): string => `DO $$ BEGIN FOR i IN 1..${count} LOOP
    EXECUTE format('${sql}', i); IF i % 100 = 0 THEN COMMIT; END IF; END LOOP; END $$`;
  return {
    name: `crowded_${tables}`,
    policy: `${DATASET.policy}; ALTER TABLE history ADD PRIVACY_LINK (person) REFERENCES members (person)`,
    async load(client, url) {
      await DATASET.load(client, url);
      await client.query('CREATE TABLE history (person int, day int, amount int) PARTITION BY LIST (day)');
      await client.query(create(tables, 'CREATE TABLE table_%s (id int PRIMARY KEY, at date, amount int, paid bool)'));
      await client.query(create(tables / 4, 'CREATE TABLE history_%1$s PARTITION OF history FOR VALUES IN (%1$s)'));
      await client.query('ANALYZE pg_class, pg_attribute, pg_type, pg_index, pg_constraint, pg_inherits, pg_depend');
    },
  };
}

const CHURN = `INSERT INTO staging VALUES (1); COMMIT; TRUNCATE staging; COMMIT;
  CREATE TEMP TABLE scratch (id int PRIMARY KEY); COMMIT; DROP TABLE scratch`;

/** Keeps committing, truncating and making temporary tables until it is stopped. */
async function startChurn(url: string): Promise<() => Promise<void>> {
  const client = await connect(url);
  await client.query('CREATE TABLE IF NOT EXISTS staging (id int PRIMARY KEY)');
  let running = true;
  const loop = (async () => {
    while (running) await client.query(CHURN).then(() => sleep(10));
    await client.end();
  })();
  return () => ((running = false), loop);
}

async function analystOf(site: Site): Promise<pg.Client> {
  const { client } = await site.analyst();
  await site.admin.query('ALTER ROLE analyst_pac SET PRIVACY BUDGET 1000000');
  return client;
}

/** The same statements take turns on a small catalog and a large one, while both databases keep changing. */
export function largeCatalog({ site: small, server, tables }: Trial): Promise<Line[]> {
  const dataset = crowded(tables);
  return withSite({ server, scale: 1, runs: 1, wants: () => true }, dataset, async (large) => {
    const clients = [await analystOf(small), await analystOf(large)] as const;
    const urls = [DATASET, dataset].map(({ name }) => changeUrl(server.url, { database: name }));
    const stops = await Promise.all(urls.map(startChurn));
    const lines: Line[] = [];
    for (const [work, sql] of Object.entries(STATEMENTS)) {
      for (const client of clients) await client.query(sql);
      const times: [number[], number[]] = [[], []];
      for (let round = 0; round < ROUNDS; round++) {
        for (const side of [0, 1] as const) times[side].push(await timed(clients[side].query(sql)));
        await sleep(25);
      }
      const [before, after] = times.map(median) as [number, number];
      const ratio = atMost(after / before, 2);
      lines.push({ work, ...ratio, figure: `${milliseconds(before)} and ${milliseconds(after)}: ${ratio.figure}` });
    }

    await large.plain.query('DROP TABLE IF EXISTS newest; CREATE TABLE newest ()');
    const first = timed(large.admin.query('TABLE newest'));
    const wait = await longestWaitDuring(clients[1], first);
    lines.push({ work: 'the first statement on a new table', figure: milliseconds(await first) });
    lines.push({ work: "another client's longest wait meanwhile", ...atMost(wait, 100, milliseconds) });
    await Promise.all(stops.map((stop) => stop()));
    return lines;
  });
}
