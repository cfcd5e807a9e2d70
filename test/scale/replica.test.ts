import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import type pg from 'pg';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { startProxy } from '../../src/proxy/server.js';
import { type ScratchServer, startScratchServer } from '../../src/scratch/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { type Stack, startStack } from '../support/stack.js';

const folder = mkdtempSync(path.join(tmpdir(), 'pacsql-replica-'));
let primary: ScratchServer;
let replica: ScratchServer;
let stack: Stack;
let onReplica: pg.Client;
let admin: pg.Client;
let analyst: pg.Client;

/** A streaming standby, from a copy of the stopped primary's files. */
async function startStandby() {
  await primary.kill();
  execFileSync('cp', ['-Rp', ...['data', 'password'].map((name) => path.join(primary.directory, name)), folder]);
  await primary.restart();
  writeFileSync(path.join(folder, 'data/standby.signal'), '');
  return startScratchServer({ keepIn: folder, settings: { primary_conninfo: primary.url } });
}

async function caughtUp() {
  const { lsn } = (await stack.direct.query('SELECT pg_current_wal_flush_lsn() AS lsn')).rows[0];
  const replayed = async () =>
    (await onReplica.query('SELECT pg_last_wal_replay_lsn() >= $1 AS yes', [lsn])).rows[0].yes;
  await vi.waitUntil(replayed, 60_000);
}

beforeAll(async () => {
  primary = await startScratchServer();
  replica = await startStandby();
  stack = await startStack({
    serverUrl: primary.url,
    setup: 'CREATE TABLE people AS SELECT generate_series(1, 5000) AS id',
    policy: 'ALTER TABLE people ADD PRIVACY_KEY (id); ALTER TABLE people SET PU',
  });
  onReplica = await stack.connect(replica.url);
  await caughtUp();
  const proxy = await stack.addProxy({ replica: changeUrl(stack.serviceUrl, { port: replica.port }) });
  admin = await stack.connect(proxy.urlFor(stack.adminUrl));
  analyst = await stack.connect(proxy.urlFor(stack.analystUrl));
  await admin.query('SET pac_mi = 0');
});

afterAll(async () => {
  await stack?.close();
  await replica?.stop();
  await primary.stop();
  rmSync(folder, { recursive: true });
});

const population = async () => Number((await admin.query('SELECT count(*) FROM people')).rows[0].count);

test('a standby is refused as the upstream, by name', async () => {
  const upstream = changeUrl(stack.serviceUrl, { port: replica.port });
  await expect(startProxy({ upstream, port: 0 })).rejects.toThrow('the upstream server is a standby');
});

test('measures on the replica, and charges on the primary', async () => {
  await onReplica.query('SELECT pg_wal_replay_pause()');
  const state = async () => (await onReplica.query('SELECT pg_get_wal_replay_pause_state() AS state')).rows[0].state;
  await expect.poll(state, { timeout: 60_000 }).toBe('paused');
  await admin.query('INSERT INTO people SELECT generate_series(5001, 6000)');
  expect(await population()).toBe(5000);

  await analyst.query('SELECT count(*) FROM people');
  const [budget] = (await stack.admin.query(`SHOW PRIVACY BUDGET FOR ${stack.analystName}`)).rows;
  expect(budget.spent).toBeGreaterThan(0);

  await onReplica.query('SELECT pg_wal_replay_resume()');
  await caughtUp();
  expect(await population()).toBe(6000);
});

test('while the replica is down private queries fail and public ones work, and then both do', async () => {
  const before = await population();
  await replica.kill();
  await expect(population()).rejects.toMatchObject({ code: expect.stringMatching(/^(08|57P)/) });
  expect((await analyst.query('SELECT 1 AS one')).rows).toEqual([{ one: 1 }]);
  await replica.restart();
  await expect.poll(population, { timeout: 60_000 }).toBe(before);
});
