import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { withClient } from '../../src/scratch/connect.js';
import { freePort, startScratchServer } from '../../src/scratch/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { makeCertificate } from '../support/certificate.js';
import { runCli, startCli } from '../support/cli.js';

test('prints its version', async () => {
  const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
  expect(await runCli(['--version'])).toEqual({ code: 0, stdout: `${version}\n`, stderr: '' });
});

test('ends quietly when its reader has gone', async () => {
  const audit = startCli(['audit', '--only=sum with error bars', '--trials=16']);
  audit.stopReading();
  expect(await audit.finished).toEqual({ code: 1, stdout: '', stderr: '' });
});

test('says in two lines that upstream is down', async () => {
  const { code, stdout, stderr } = await runCli([
    'init',
    `--upstream=postgres://a:secret@127.0.0.1:${await freePort()}/b`,
  ]);
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toMatch(/^error: .*\n(detail: .*\n)?hint: .*\n$/);
  expect(stderr).not.toContain('secret');
});

test('a missing password is named, and ends the command though PostgreSQL would wait', async () => {
  const server = await startScratchServer({ settings: { authentication_timeout: '600' } });
  onTestFinished(server.stop);
  for (const args of [['init'], ['serve', '--port=0']]) {
    expect(await runCli(args, { PACSQL_UPSTREAM: changeUrl(server.url, { password: '' }) })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^error: PostgreSQL asks for a password\nhint: .*PGPASSWORD/),
    });
  }
});

test.each([
  ['missing.pem', 'ENOENT'],
  ['package.json', 'PEM'],
])('says what is wrong with %s as a certificate', async (file, cause) => {
  const upstream = `--upstream=postgres://a@127.0.0.1:${await freePort()}/b`;
  const { stderr } = await runCli(['serve', upstream, `--tls-cert=${file}`, `--tls-key=${file}`]);
  expect(stderr).toMatch(new RegExp(`^error: cannot use --tls-cert.*\ndetail: .*${cause}.*\nhint: `));
});

// On a server of its own, since uninstall and check look at roles, which all databases share.
test('init, suggest, serve, check, export and uninstall, as a DBA would run them', async () => {
  const server = await startScratchServer();
  onTestFinished(server.stop);
  const direct = (sql: string) => withClient(server.url, (client) => client.query(sql));
  await direct(`
    CREATE TABLE people (id integer PRIMARY KEY); INSERT INTO people SELECT generate_series(1, 20000);
    CREATE ROLE alice LOGIN PASSWORD 'alice'`);
  const dba = { PACSQL_UPSTREAM: server.url };

  const init = await runCli(['init'], dba);
  expect(init).toMatchObject({ code: 0, stdout: expect.stringMatching(/^postgres:\/\/\S+\n$/) });
  expect(init.stderr).toContain('pg_hba.conf');

  const tls = makeCertificate();
  onTestFinished(tls.remove);
  const serve = startCli(['serve', '--port=0', `--tls-cert=${tls.certFile}`], {
    PACSQL_UPSTREAM: init.stdout.trim(),
    PACSQL_TLS_KEY: tls.keyFile,
  });
  onTestFinished(async () => void (await serve.stop('SIGKILL')));
  const suggestion = await runCli(['suggest', '--unit=people'], dba);
  const port = Number(/"port":(\d+)/.exec(await serve.printed(/pacsql is ready/))![1]);
  const adminUrl = `${changeUrl(server.url, { port })}?sslmode=verify-full&sslrootcert=${tls.certFile}`;
  await withClient(adminUrl, (admin) => admin.query(`${suggestion.stdout}; GRANT pacsql_analyst TO alice`));

  await withClient(changeUrl(adminUrl, { user: 'alice', password: 'alice' }), async (alice) => {
    // Over ten standard errors, so it fails by chance less than once in a billion runs.
    const { count } = (await alice.query('SELECT count(*) FROM people')).rows[0];
    expect(Math.abs(count - 20_000)).toBeLessThan(12_000);
    await expect(alice.query('TABLE people')).rejects.toMatchObject({ code: '42501' });
  });
  for (const args of [['init'], ['uninstall', '--yes']]) {
    expect(await runCli(args, { PACSQL_UPSTREAM: adminUrl })).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('leads to a pacsql proxy'),
    });
  }
  const stopped = await serve.stop();
  expect(stopped).toMatchObject({ code: 0, stdout: '' });
  expect(stopped.stderr).not.toContain(new URL(init.stdout).password);
  expect(stopped.stderr).not.toContain('rights of this login');

  const asDba = startCli(['serve', '--port=0'], dba);
  onTestFinished(async () => void (await asDba.stop('SIGKILL')));
  expect(await asDba.printed(/pacsql is ready/)).toContain('rights of this login');
  await asDba.stop();

  await direct('GRANT SELECT ON people TO alice');
  const [check, exported, unconfirmed] = await Promise.all(
    [['check'], ['policy', 'export'], ['uninstall']].map((args) => runCli(args, dba)),
  );
  expect(check).toMatchObject({ code: 1, stdout: expect.stringContaining('REVOKE') });
  expect(exported).toMatchObject({ code: 0, stdout: expect.stringContaining('SET PU') });
  expect(unconfirmed).toMatchObject({ code: 1, stderr: expect.stringContaining('--yes') });
  expect(await runCli(['uninstall', '--yes'], dba)).toMatchObject({ code: 0 });
  expect((await direct(`SELECT FROM pg_namespace WHERE nspname = 'pacsql'`)).rowCount).toBe(0);
});
