import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { connect, withClient } from '../../src/scratch/connect.js';
import { startScratchServer } from '../../src/scratch/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { makeCertificate } from '../support/certificate.js';

const valueOf = (url: string, sql: string) =>
  withClient(url, async (client) => Object.values((await client.query(sql)).rows.at(0) ?? {})[0]);

function temporaryFolder() {
  const folder = mkdtempSync(path.join(tmpdir(), 'pacsql-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

test('asks for a password, speaks TLS, survives a crash and leaves nothing behind', async () => {
  const tls = makeCertificate();
  onTestFinished(tls.remove);
  const server = await startScratchServer({ tls, settings: { cluster_name: String.raw`it's a\b` } });
  onTestFinished(server.stop);
  await expect(connect(changeUrl(server.url, { password: 'wrong' }))).rejects.toMatchObject({ code: '28P01' });
  const verified = `${server.url}?sslmode=verify-full&sslrootcert=${tls.certFile}`;
  expect(await valueOf(verified, 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()')).toBe(true);
  expect(await valueOf(server.url, 'SHOW cluster_name')).toBe(String.raw`it's a\b`);

  await valueOf(server.url, 'CREATE TABLE kept AS SELECT 7 AS n');
  await server.kill();
  await expect(connect(server.url)).rejects.toMatchObject({ code: 'ECONNREFUSED' });
  await server.restart();
  expect(await valueOf(server.url, 'TABLE kept')).toBe(7);

  await server.stop();
  expect(existsSync(server.directory)).toBe(false);
  await expect(connect(server.url)).rejects.toMatchObject({ code: 'ECONNREFUSED' });
});

test('cleans up after a process that is killed', async () => {
  const program = `
    const { startScratchServer } = await import('./src/scratch/server.ts');
    console.log(JSON.stringify(await startScratchServer()));
    process.stdin.resume();`;
  const owner = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', program]);
  const server = JSON.parse(String(await once(owner.stdout, 'data')));
  expect(await valueOf(server.url, 'SELECT 1')).toBe(1);
  owner.kill('SIGKILL');
  await expect.poll(() => existsSync(server.directory), { timeout: 60_000 }).toBe(false);
  await expect(connect(server.url)).rejects.toMatchObject({ code: 'ECONNREFUSED' });
});

test('keeps a cluster of the embedded PostgreSQL 18, for one user at a time', async () => {
  const options = { keepIn: temporaryFolder(), binDirectory: 'embedded' };
  const first = await startScratchServer(options);
  await valueOf(first.url, `CREATE TABLE kept AS SELECT current_setting('server_version') AS version`);
  await expect(startScratchServer(options)).rejects.toThrow('is in use');
  await first.stop();
  const second = await startScratchServer(options);
  onTestFinished(second.stop);
  expect(await valueOf(second.url, 'TABLE kept')).toMatch(/^18\./);
});

test('refuses folders that are not what they should be', async () => {
  const folder = temporaryFolder();
  writeFileSync(path.join(folder, 'thesis.txt'), '');
  await expect(startScratchServer({ binDirectory: folder })).rejects.toThrow('does not hold initdb');
  await expect(startScratchServer({ keepIn: folder })).rejects.toThrow('holds other files');
});
