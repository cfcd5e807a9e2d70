/**
 * Process ids count the server's forks, and client ports the proxy's connections. Both move with the unpadded work of
 * private queries, so an analyst's sessions go by ids made from when they began.
 */

export const OWN_PID = 'pg_catalog.pg_backend_pid()';
const STARTED = "pg_catalog.extract('epoch', b.backend_start) OPERATOR(pg_catalog.*) 1000000";

/** A query for the id that stands for `pid`. After SET ROLE a session may not see when it began, and is then 1. */
export function shownId(pid: string = OWN_PID): string {
  const id = `pg_catalog.mod(${STARTED}, 2147483646)::pg_catalog.int4 OPERATOR(pg_catalog.+) 2`;
  return `SELECT COALESCE(${id}, 1) AS pg_backend_pid FROM pg_catalog.pg_stat_get_activity(${pid}) b`;
}
