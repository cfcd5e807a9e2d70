import { execFile, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { serverAccount, writePrivateFile } from '../../src/scratch/account.js';
import { freePort, type ScratchServer } from '../../src/scratch/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { interleave, type Suite } from '../harness/compare.js';
import { whenListening } from '../harness/proxy-process.js';
import { percent } from '../harness/report.js';
import { withSite } from '../harness/site.js';

const CLIENTS = 8;

/** The baseline here is PgBouncer, in session mode as the proxy is. */
export const pgbenchSuite: Suite = async (bench, report) => {
  const beside = path.join(bench.server.binDirectory, 'pgbench');
  const pgbench = async (...args: string[]): Promise<string> =>
    (await promisify(execFile)(existsSync(beside) ? beside : 'pgbench', args)).stdout;
  const size = Math.ceil(10 * bench.scale);
  const seconds = Math.min(5, Math.ceil(5 * bench.scale));
  const dataset = {
    name: `pgbench_${size}`,
    policy: 'GRANT SELECT ON pgbench_accounts, pgbench_branches TO pacsql_analyst',
    load: (_client: unknown, url: string) => pgbench('--initialize', '--quiet', `--scale=${size}`, url),
  };

  await withSite(bench, dataset, async ({ analyst }) => {
    const { url } = await analyst();
    const bouncer = await startPgBouncer(bench.server, url);
    try {
      for (const protocol of ['simple', 'prepared'].filter((name) => bench.wants(name))) {
        const flags = ['-S', '-n', `--protocol=${protocol}`, `--client=${CLIENTS}`, `--time=${seconds}`];
        const tasks = [bouncer.url, url].map(
          (target) => async () => Number(/tps = ([\d.]+)/.exec(await pgbench(...flags, target))![1]),
        );
        const [theirs, ours] = (await interleave(bench.runs, tasks)) as [number, number];
        report({
          work: `${protocol}, against PgBouncer`,
          baseline: `${theirs.toFixed(0)} tps`,
          proxied: `${ours.toFixed(0)} tps`,
          figure: percent(ours / theirs),
          target: { text: '≥ 70%', met: ours / theirs >= 0.7 },
        });
      }
    } finally {
      await bouncer.stop();
    }
  });
};

async function startPgBouncer(server: ScratchServer, loginUrl: string) {
  const [port, account] = [await freePort(), await serverAccount()];
  const { username, password } = new URL(loginUrl);
  const config = `
    [databases]
    * = host=127.0.0.1 port=${server.port}
    [pgbouncer]
    listen_addr = 127.0.0.1
    listen_port = ${port}
    unix_socket_dir =
    auth_type = scram-sha-256
    auth_file = pgbouncer.users
    pool_mode = session`;
  await writePrivateFile(path.join(server.directory, 'pgbouncer.ini'), config.replace(/^ +/gm, ''), account);
  await writePrivateFile(path.join(server.directory, 'pgbouncer.users'), `"${username}" "${password}"\n`, account);
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const child = spawn('pgbouncer', ['pgbouncer.ini'], { cwd: server.directory, env, stdio: 'ignore', ...account });
  return { url: changeUrl(loginUrl, { port }), stop: await whenListening(child, port) };
}
