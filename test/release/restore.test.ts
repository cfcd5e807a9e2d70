import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { install } from '../../src/ddl/install.js';
import { startProxy } from '../../src/proxy/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { createDatabase } from '../support/database.js';
import { startStack } from '../support/stack.js';
import { rowsOf, SIGNUPS } from './fixture.js';

const tool = (name: string) => path.join(process.env.PACSQL_PG_BIN ?? '', name);

test('a release gives the same answers after a restart, and after dump and restore', async () => {
  const stack = await startStack(SIGNUPS);
  onTestFinished(() => stack.close());
  await stack.admin.query('CREATE PRIVATE RELEASE kept ON signups (HIERARCHY (tier, country), RANGE (age, 0, 120))');
  const question = 'SELECT tier, count(*), pacsql.low(count(*)) FROM kept WHERE age > 28 GROUP BY 1 ORDER BY 1';
  const answer = await rowsOf(stack.analyst, question);
  expect(answer).toHaveLength(2);

  const restarted = await stack.addProxy();
  expect(await rowsOf(await stack.connect(restarted.urlFor(stack.analystUrl)), question)).toEqual(answer);

  const copy = await createDatabase();
  onTestFinished(() => copy.close());
  const input = execFileSync(tool('pg_dump'), ['--format=custom', stack.database.url], { maxBuffer: 2 ** 28 });
  execFileSync(tool('pg_restore'), ['--exit-on-error', '--dbname', copy.url], { input });
  const { serviceUrl } = await copy.exclusively(() => install(copy.url));
  const proxy = await startProxy({ upstream: serviceUrl, port: 0 });
  onTestFinished(() => copy.disconnect().then(() => proxy.close()));

  const through = (url: string) => copy.connect(changeUrl(url, { port: proxy.port, database: copy.name }));
  expect(await rowsOf(await through(stack.analystUrl), question)).toEqual(answer);
  expect((await (await through(stack.adminUrl)).query('REFRESH PRIVATE RELEASE kept')).command).toBe('REFRESH');
});
