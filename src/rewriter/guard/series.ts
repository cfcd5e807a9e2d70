import { nth } from '../plan/build.js';
import { isInteger, isType } from '../plan/types.js';
import { MAX_REPEATS } from './limits.js';
import { boundedTime } from './times.js';
import { reusing, type Rule, typeAt } from './tools.js';

/** A series whose ends come from a row has no rows if it would have too many. */
const series: Rule = (site) => {
  const type = typeAt(site, 0);
  const step = site.args[2];
  const isOfTimes = isType(type, 'timestamp', 'timestamptz') && site.args.length === 3;
  if (!isInteger(type) && !isOfTimes) return undefined;
  if (isOfTimes) {
    const fields = ['year', 'month', 'day'].map((field) => `date_part('${field}', ?) >= 0`).join(' AND ');
    const isForward = `${fields} AND ? >= date_trunc('day', ?) AND ? BETWEEN '1 second' AND '100 years'`;
    site.requireThat(2, isForward, 'must be between a second and 100 years, with no negative part');
  } else if (step) {
    site.requireThat(2, '? <> 0', 'must not be zero');
  }
  const ends = site.args.slice(0, 2).map((end) => boundedTime(end, type));
  const stop = reusing(ends, (from, to) => {
    const fits = isOfTimes
      ? `${to} < ${from} + ${MAX_REPEATS} * ${step?.sql}`
      : `(${to}::numeric - ${from}) / NULLIF(${step?.sql ?? 1}, 0) < ${MAX_REPEATS}`;
    return `CASE WHEN ${fits} THEN ${to} END`;
  });
  const rows = site.spell([nth(ends, 0), stop, ...site.args.slice(2)]);
  if (!isOfTimes) return rows;
  // Where a time zone's clocks jump far enough, a step stands still. So the rows are counted too, and kept distinct.
  const moments = `SELECT DISTINCT moment FROM (SELECT ${rows.sql} AS moment LIMIT ${MAX_REPEATS}) moments ORDER BY 1`;
  return { ...rows, sql: `pg_catalog.unnest(ARRAY(${moments}))` };
};

export const SERIES_RULES: Record<string, Rule> = { generate_series: series };
