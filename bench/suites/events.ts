import { compareAll, type Suite } from '../harness/compare.js';
import { events } from '../harness/datasets.js';
import { withSite } from '../harness/site.js';

/** The kinds of question that ClickBench asks, less those that name a person. */
const QUERIES = [
  'SELECT count(*) FROM events',
  'SELECT count(*) FROM events WHERE advert <> 0',
  'SELECT sum(advert), count(*), avg(width) FROM events',
  'SELECT count(DISTINCT person) FROM events',
  'SELECT advert, count(*) FROM events WHERE advert <> 0 GROUP BY 1 ORDER BY 2 DESC',
  'SELECT region, count(DISTINCT person) FROM events GROUP BY 1 ORDER BY 2 DESC LIMIT 10',
  'SELECT region, sum(advert), count(*), avg(width), count(DISTINCT person) FROM events GROUP BY 1 ORDER BY 3 DESC LIMIT 10',
  `SELECT phrase, count(*) FROM events WHERE phrase <> '' GROUP BY 1 ORDER BY 2 DESC LIMIT 10`,
  `SELECT device, avg(load_ms), count(*) FROM events WHERE url LIKE '%maps%' GROUP BY 1`,
  `SELECT date_trunc('day', happened), count(*) FROM events WHERE site = 1 AND NOT is_refresh GROUP BY 1 ORDER BY 1`,
].map((sql, index) => ({ name: `e${index + 1}`, sql, ...(index === 0 && { limit: 6 }) }));

export const eventsSuite: Suite = (bench, report) =>
  withSite(bench, events(Math.round(5_000_000 * bench.scale)), async ({ plain, analyst }) =>
    compareAll(bench, { plain, analyst: await analyst() }, { queries: QUERIES }, report),
  );
