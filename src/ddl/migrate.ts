import { readdir, readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { FORMAT, MIGRATIONS, SQL_FOLDER, storedFormat } from '../catalog/format.js';
import { Refusal } from '../sql/refusal.js';

const LOCK_NOT_AVAILABLE = '55P03';
/** Queries queue behind a lock that init is waiting for, so it waits briefly, lets go of everything and tries again. */
const LOCK_WAIT_MS = 400;
const PATIENCE_MS = 60_000;

/** A restore with --no-owner gives the schema to whoever ran it. Sequences and row types follow their tables. */
const RECLAIM = `
  SELECT format('ALTER %s %s OWNER TO pacsql_admin', kind, name) AS sql FROM (
    SELECT 'SCHEMA', nspname::text, oid, nspowner FROM pg_namespace
    UNION ALL
    SELECT CASE relkind WHEN 'c' THEN 'TYPE' ELSE 'TABLE' END, oid::regclass::text, relnamespace, relowner
    FROM pg_class WHERE relkind IN ('r', 'v', 'c')
    UNION ALL
    SELECT 'TYPE', oid::regtype::text, typnamespace, typowner FROM pg_type WHERE typtype IN ('d', 'e')
    UNION ALL
    SELECT 'ROUTINE', oid::regprocedure::text, pronamespace, proowner FROM pg_proc
  ) object (kind, name, schema, owner)
  WHERE schema = 'pacsql'::regnamespace AND owner <> 'pacsql_admin'::regrole
  ORDER BY kind <> 'SCHEMA'`;

/** One that a column or a user's view depends on stays, and so must keep its signature. */
const DROP_ROUTINES = `
  SELECT format('DROP ROUTINE %s', p.oid::regprocedure) AS sql FROM pg_proc p
  WHERE pronamespace = 'pacsql'::regnamespace
    AND NOT EXISTS (SELECT FROM pg_depend WHERE refclassid = p.tableoid AND refobjid = p.oid)`;

/**
 * Brings the schema `pacsql` to this release's format and runs `finish`, all in one transaction.
 *
 * Tables and types are made by the numbered migrations, each of which runs once. Routines and grants are made by the
 * other scripts, which run every time. An upgrade first drops the routines, so a migration cannot call them, and a
 * script may change a signature in any release that has a migration.
 */
export async function withCurrentSchema<T>(
  client: pg.ClientBase,
  warn: (message: string) => void,
  finish: () => Promise<T>,
): Promise<T> {
  const deadline = performance.now() + PATIENCE_MS;
  for (let attempt = 1; ; attempt += 1) {
    try {
      await client.query(`BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = ${LOCK_WAIT_MS}`);
      const from = await migrate(client);
      const result = await finish();
      await client.query('COMMIT');
      if (from > 0 && from < FORMAT) {
        warn(`Upgraded from format ${from} to ${FORMAT}. Older proxies now refuse every statement: replace them.`);
      }
      return result;
    } catch (error) {
      if (!(error instanceof pg.DatabaseError && error.code === LOCK_NOT_AVAILABLE)) throw error;
      await client.query('ROLLBACK');
      if (performance.now() > deadline) throw stillLocked();
      if (attempt === 1) warn('Waiting for an open transaction that uses the schema pacsql.');
      await sleep(LOCK_WAIT_MS);
    }
  }
}

/** Gives the format that it found. */
async function migrate(client: pg.ClientBase): Promise<number> {
  const from = await storedFormat(client);
  // On Citus the schema stays on the coordinator. Workers would be connected to as pacsql_admin, which has no login.
  await client.query('SET LOCAL citus.enable_ddl_propagation = off');
  // The lock that every change of policy takes. No query waits for it, so it comes before any that a query would.
  await client.query(
    from > 0
      ? 'LOCK pacsql.declaration IN SHARE ROW EXCLUSIVE MODE'
      : 'CREATE SCHEMA pacsql AUTHORIZATION pacsql_admin',
  );
  // The group owns everything, so that any admin can repeat this and no function runs as a superuser.
  await runEach(client, RECLAIM);
  await client.query('SET LOCAL ROLE pacsql_admin');
  if (from < FORMAT) {
    await runEach(client, DROP_ROUTINES);
    await runFiles(client, MIGRATIONS.slice(from));
    await client.query('UPDATE pacsql.format SET version = $1', [FORMAT]);
  }
  await runFiles(client, await repeatableScripts());
  await client.query(
    'CALL pacsql.remember(true); SET LOCAL ROLE NONE; SET LOCAL citus.enable_ddl_propagation = DEFAULT',
  );
  return from;
}

/** In order of name, after the policy's, whose routines the others use. */
async function repeatableScripts(): Promise<string[]> {
  const files = (await readdir(SQL_FOLDER)).filter((file) => file.endsWith('.sql')).sort();
  return [...new Set([...files.filter((file) => file.startsWith('policy')), ...files])];
}

async function runFiles(client: pg.ClientBase, files: readonly string[]): Promise<void> {
  for (const file of files) await client.query(await readFile(new URL(file, SQL_FOLDER), 'utf8'));
}

async function runEach(client: pg.ClientBase, generator: string): Promise<void> {
  for (const { sql } of (await client.query<{ sql: string }>(generator)).rows) await client.query(sql);
}

function stillLocked(): Refusal {
  return new Refusal('another transaction keeps the schema pacsql locked', {
    sqlstate: LOCK_NOT_AVAILABLE,
    detail: `init tried for ${PATIENCE_MS / 1000} s, and has changed nothing.`,
    hint: 'End the open change of policy or budget, or let a running backup finish, and repeat pacsql init.',
  });
}
