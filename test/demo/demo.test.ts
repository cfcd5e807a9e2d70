import { spawnSync } from 'node:child_process';
import { chmodSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { TOUR } from '../../src/demo/tour.js';
import { withClient } from '../../src/scratch/connect.js';
import { startCli } from '../support/cli.js';

const temporary = mkdtempSync(path.join(tmpdir(), 'pacsql-demo-'));
let demo: ReturnType<typeof startCli>;
let urls: Record<'alice' | 'dba' | 'console', string>;

beforeAll(async () => {
  chmodSync(temporary, 0o755);
  demo = startCli(['demo', '--customers=20000', '--port=0', '--http-port=0'], { TMPDIR: temporary });
  const welcome = await demo.printed(/Ready\./);
  const [alice, dba, web] = welcome.match(/(postgres|http):\/\/\S+/g)!;
  urls = { alice, dba: dba!, console: web! };
});

afterAll(async () => {
  await demo.stop();
  rmSync(temporary, { recursive: true });
});

const psql = (url: string, input: string) => spawnSync('psql', ['-XAt', url], { input, encoding: 'utf8' });

test('declaring the shop again changes nothing, and alice gets aggregates but no names', () => {
  const before = psql(urls.dba, 'SHOW PRIVACY').stdout;
  const declared = psql(
    urls.dba,
    `ALTER TABLE customer ADD PRIVACY_KEY (c_custkey);
     ALTER TABLE customer SET PU;
     ALTER TABLE orders ADD PRIVACY_LINK (o_custkey) REFERENCES customer (c_custkey);
     GRANT pacsql_analyst TO alice;`,
  );
  expect(declared.stdout).toBe('ALTER TABLE\nALTER TABLE\nALTER TABLE\nGRANT ROLE\n');
  expect(psql(urls.dba, 'SHOW PRIVACY').stdout).toBe(before);

  const { stdout, stderr } = psql(
    urls.alice,
    `SELECT o_orderpriority, sum(o_totalprice) FROM orders GROUP BY 1;
     SELECT c_name FROM customer;
     SET pac_mi = 0.001;`,
  );
  expect(stdout).toMatch(/^(\d-[A-Z]+\|-?[\d.]+\n){4}SET\n$/);
  expect(stderr).toMatch(/NOTICE: .*noise.*ERROR: .*c_name.*HINT: /s);
});

test.each(TOUR)('$about', async ({ sql, refused }) => {
  const answer = withClient(urls.alice, (alice) => alice.query(sql));
  if (refused) await expect(answer).rejects.toMatchObject({ code: '42501' });
  else expect((await answer).rows).not.toEqual([]);
});

test('serves the console', async () => {
  expect((await fetch(new URL('/readyz', urls.console))).status).toBe(200);
});

test('Ctrl-C removes its data', async () => {
  const clusters = () => readdirSync(temporary).filter((name) => name.startsWith('pacsql-'));
  expect(clusters()).toHaveLength(1);
  expect(await demo.stop('SIGINT')).toMatchObject({ code: 0 });
  expect(clusters()).toEqual([]);
});
