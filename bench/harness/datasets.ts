import type pg from 'pg';
import { drawsFor, weighted } from '../../src/demo/draws.js';
import { withClient } from '../../src/scratch/connect.js';
import type { ScratchServer } from '../../src/scratch/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { loadTpch, TPCH_POLICY } from '../tpch/index.js';

export interface Dataset {
  /** Names the database, so it must differ whenever the rows do. */
  readonly name: string;
  readonly policy: string;
  load(client: pg.Client, url: string): Promise<unknown>;
}

/** Returns the superuser's URL for the data set's database, loading it first unless it was kept. */
export async function ensureLoaded(server: ScratchServer, dataset: Dataset): Promise<string> {
  await withClient(server.url, async (client) => {
    const { rowCount } = await client.query('SELECT FROM pg_database WHERE datname = $1', [dataset.name]);
    if (rowCount) return;
    console.error(`loading ${dataset.name}`);
    // It gets its name last, so that an interrupted load is never taken for a whole one.
    await client.query('DROP DATABASE IF EXISTS loading WITH (FORCE)');
    await client.query('CREATE DATABASE loading');
    const url = changeUrl(server.url, { database: 'loading' });
    await withClient(url, (loading) => dataset.load(loading, url));
    await client.query(`ALTER DATABASE loading RENAME TO ${dataset.name}`);
    await client.query('CHECKPOINT');
  });
  return changeUrl(server.url, { database: dataset.name });
}

export function tpch(scale: number): Dataset {
  const rounded = Number(scale.toFixed(6));
  const name = `tpch_${String(rounded).replace('.', '_')}`;
  return { name, policy: TPCH_POLICY, load: (client) => loadTpch(client, rounded) };
}

/** One table that is its own unit table, keyed by `person`. */
function singleTable(table: string, size: number, definition: string): Dataset {
  return {
    name: `${table}_${size}`,
    policy: `ALTER TABLE ${table} ADD PRIVACY_KEY (person); ALTER TABLE ${table} SET PU`,
    async load(client) {
      await client.query(definition);
      await client.query(`VACUUM (FREEZE, ANALYZE) ${table}`);
    },
  };
}

const row = drawsFor('i');

/** Web hits in time order, five to a person on average. People, sites, pages and phrases follow power laws. */
export function events(rows: number): Dataset {
  const skewed = (draw: string, most: number, power: number): string => `ceil(${most} * ${draw} ^ ${power})::integer`;
  const person = drawsFor('visitor');
  const widths = weighted({ 1920: 8, 1366: 5, 1536: 3, 390: 6, 412: 4, 2560: 1 });
  return singleTable(
    'events',
    rows,
    `CREATE TABLE events AS
     SELECT hashint8extended(visitor, 1) AS person,
       timestamp '2025-07-01' + i * interval '31 days' / ${rows} AS happened,
       ${skewed(row.fraction('site'), 2000, 5)} AS site,
       ${skewed(person.fraction('region'), 200, 3)} AS region,
       ${person.choice('device', weighted({ phone: 6, desktop: 5, tablet: 1 }))} AS device,
       ${person.choice('width', widths)}::integer AS width,
       greatest(0, ${row.integer('advert', -400, 12)}) AS advert,
       CASE WHEN ${row.fraction('searched')} < 0.13 THEN 'phrase ' || ${skewed(row.fraction('phrase'), 20_000, 6)} ELSE '' END AS phrase,
       'https://example.com/' || ${row.choice('section', weighted({ news: 9, shop: 6, video: 4, maps: 1 }))}
         || '/' || ${skewed(row.fraction('page'), 10_000, 6)} AS url,
       ${row.fraction('refresh')} < 0.1 AS is_refresh,
       ceil(exp(6 + ${row.normal('load')}))::integer AS load_ms
     FROM (SELECT i, ${skewed(row.fraction('visitor'), Math.ceil(rows / 5), 3)} AS visitor
           FROM generate_series(1, ${rows}) i OFFSET 0) hits`,
  );
}

export function members(rows: number): Dataset {
  return singleTable(
    'members',
    rows,
    `CREATE TABLE members AS
     SELECT i AS person, ${row.choice('plan', ['free', 'paid'])} AS plan, ${row.integer('spent', 1, 500)} AS spent
     FROM generate_series(1, ${rows}) i;
     ALTER TABLE members ADD PRIMARY KEY (person)`,
  );
}

/** Five to a person on average, by one of three methods, which an enum makes public. */
export function payments(rows: number): Dataset {
  return singleTable(
    'payments',
    rows,
    `CREATE TYPE method AS ENUM ('card', 'cash', 'transfer');
     CREATE TABLE payments AS
     SELECT ${row.integer('person', 1, Math.ceil(rows / 5))} AS person,
       ${row.choice('method', ['card', 'cash', 'transfer'])}::method AS method,
       (${row.integer('cents', 100, 50_000)} / 100.0)::numeric(9, 2) AS amount
     FROM generate_series(1, ${rows}) i`,
  );
}

/** Each title, in a public table, has ten ratings on average. */
export function ratings(titles: number): Dataset {
  const dataset = singleTable(
    'ratings',
    titles,
    `CREATE TABLE titles AS SELECT i AS id, 'Title ' || i AS name FROM generate_series(1, ${titles}) i;
     ALTER TABLE titles ADD PRIMARY KEY (id);
     ANALYZE titles;
     CREATE TABLE ratings AS
     SELECT ${row.integer('person', 1, titles * 2)} AS person, ${row.integer('title', 1, titles)} AS title,
       ${row.integer('stars', 1, 5)} AS stars
     FROM generate_series(1, ${titles * 10}) i`,
  );
  return { ...dataset, policy: `${dataset.policy}; GRANT SELECT ON titles TO pacsql_analyst` };
}

/** Each page has a hundred visitors, and each visitor ten pages. */
export function visits(pages: number): Dataset {
  return singleTable(
    'visits',
    pages,
    `CREATE TABLE visits AS
     SELECT ${row.integer('person', 1, pages * 10)} AS person, i / 100 AS page FROM generate_series(0, ${pages * 100 - 1}) i`,
  );
}
