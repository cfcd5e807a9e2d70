import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { exportPolicy } from '../../src/admin/export.js';
import { startStack } from '../support/stack.js';

const setup = `
  CREATE TABLE "Zoo :user" ("select" text, tenant int, "it's" text);
  CREATE TABLE clerk (id int PRIMARY KEY);
  CREATE TABLE sale (who text, tenant int, clerk int);
  CREATE TABLE tally (clerk int REFERENCES clerk)`;

async function psql(url: string, script: string) {
  const running = promisify(execFile)('psql', ['--no-psqlrc', '--set=ON_ERROR_STOP=1', url]);
  running.child.stdin?.end(script);
  await running;
}

test('psql replays an export into another database, twice, to the same policy', async () => {
  const [source, target] = await Promise.all([startStack({ setup }), startStack({ setup })]);
  try {
    await source.admin.query(`
      ALTER TABLE "Zoo :user" ADD PRIVACY_KEY (tenant, "select"), SET PU, ADD PROTECTED ("it's");
      ALTER TABLE clerk ADD PRIVACY_KEY (id), SET PU;
      ALTER TABLE sale ADD PRIVACY_LINK (tenant, who) REFERENCES "Zoo :user", ADD PRIVACY_LINK (clerk) REFERENCES clerk,
        SET PRIVACY_PATH (tenant, who);
      ALTER TABLE tally SET PUBLIC;
      ALTER ROLE pacsql_analyst SET pac_mi = 1/256;
      ALTER ROLE ${source.analystName} SET PRIVACY BUDGET 0.5 REFILL EVERY '7 days'`);
    const exported = await exportPolicy(source.directUrl);
    expect(exported).toContain('SET PRIVACY BUDGET 0.5');
    expect(exported).toContain("ALTER ROLE pacsql_analyst SET pac_mi = '0.00390625';");

    await source.admin
      .query(`CREATE PU TABLE "gone\nSELECT 1/0;" (id int, PRIVACY_KEY (id)); DROP TABLE "gone\nSELECT 1/0;";
      ALTER ROLE ${source.adminName} SET privacy_seed = 'hunter2'`);
    const withComments = await exportPolicy(source.directUrl);
    expect(withComments).not.toContain('hunter2');
    await psql(target.adminUrl, withComments.repeat(2));
    expect(await exportPolicy(target.directUrl)).toBe(exported);
    expect((await target.analyst.query('SHOW PRIVACY')).rows).toEqual(
      (await source.analyst.query('SHOW PRIVACY')).rows,
    );
  } finally {
    await Promise.all([source.close(), target.close()]);
  }
});
