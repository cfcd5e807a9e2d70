import { expect, onTestFinished, test } from 'vitest';
import { seededRandom } from '../../src/mechanisms/random.js';
import { Generator } from '../queries/random/generator.js';
import { plainOf } from '../queries/random/relations.js';
import { NOISE_FREE, resultOf, expectSameResult } from '../queries/oracle.js';
import { startStack } from '../support/stack.js';

const CASES = Number(process.env.PACSQL_RANDOM_CASES ?? 100);
const CASES_PER_SCHEMA = 50;
const COLUMNS = ['n', 'x', 's', 'd', 'b'];

// PostgreSQL is the judge: the service login may read only the granted columns and the links, so any other that a
// statement mentions makes it fail. The answer must also be right, so no column was quietly left out.
test(
  `${CASES} random queries under random grants use no column without its grant`,
  { timeout: 60_000 + 500 * CASES },
  async () => {
    const stack = await startStack();
    onTestFinished(() => stack.close());
    const { admin, analyst, analystName, direct } = stack;
    const service = new URL(stack.serviceUrl).username;
    await stack.database.exclusively(() => direct.query(`REVOKE pg_read_all_data FROM ${service}`));
    await admin.query(NOISE_FREE.replaceAll('SET', `ALTER ROLE ${analystName} SET`));
    await admin.query(`ALTER ROLE ${analystName} SET privacy_timing = off`);

    const seen = { answered: 0, denied: 0, other: 0 };
    for (let schema = 0; schema < CASES / CASES_PER_SCHEMA; schema++) {
      const generator = new Generator(seededRandom(`grants:${schema}`), `s${schema}`);
      await direct.query(`${generator.setup()}; GRANT USAGE ON SCHEMA s${schema} TO PUBLIC;
      GRANT SELECT ON s${schema}.lookup TO PUBLIC; GRANT SELECT ON s${schema}.place TO ${service}`);
      await admin.query(generator.policy());
      for (const { name, parent } of generator.tables) {
        const links = parent === undefined ? ['id', 'home'] : ['id', 'up'];
        const granted = [...links, ...COLUMNS.filter(() => generator.upTo(3) > 0)].join();
        await admin.query(`REVOKE AGGREGATE ON ${name} FROM pacsql_analyst;
        GRANT AGGREGATE (${granted}) ON ${name} TO ${analystName}`);
        await direct.query(`GRANT SELECT (${granted}) ON ${name} TO ${service}`);
      }
      for (let count = 0; count < CASES_PER_SCHEMA; count++) {
        const sql = generator.query(generator.rows(1 + generator.upTo(3)));
        const expected = await resultOf(direct, plainOf(sql)).catch(() => undefined);
        if (!expected) continue;
        const actual = await resultOf(analyst, sql).catch(({ code, message }) => {
          expect(`${code} ${message}`, sql).toMatch(/^(42501|54000|0A000) (?!.*service)/);
          seen[message.startsWith('permission denied for column') ? 'denied' : 'other']++;
        });
        if (!actual) continue;
        expectSameResult(actual, expected, { context: sql });
        seen.answered++;
      }
    }
    if (process.env.PACSQL_RANDOM_CASES) console.info(seen);
    expect(Math.min(seen.answered, seen.denied)).toBeGreaterThan(0.1 * CASES);
  },
);
