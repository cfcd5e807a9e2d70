import { afterEach, expect, test, vi } from 'vitest';
import { SETUP, POLICY, useStack } from './fixture.js';
import { bind, execute, parse, query, run, sync } from './wire-client.js';

const proxy = useStack({
  setup: `${SETUP} CREATE TABLE notes (person int, note text) PARTITION BY LIST (person)`,
  policy: `${POLICY}; ALTER TABLE notes ADD PRIVACY_LINK (person) REFERENCES people (id)`,
});
afterEach(() => void vi.restoreAllMocks());

let tables = 0;

/** However slow the machine, no time at all seems to pass between a change and the statement after it. */
function slowTheClock() {
  let now = performance.now();
  vi.spyOn(performance, 'now').mockImplementation(() => (now += 0.001));
}

const WAYS: [string, (sql: string) => Buffer[]][] = [
  ['a simple query', (sql) => [query(sql)]],
  ['one of several statements', (sql) => [query(`SELECT 1; ${sql}`)]],
  ['the extended protocol', (sql) => [run(sql), sync]],
  ['COPY', (sql) => [query(`COPY (${sql}) TO STDOUT`)]],
];

test.each(WAYS)("an admin gets no row of a private table's new partition by %s", async (_, messagesOf) => {
  const [client, person] = [await proxy.connect(proxy.stack.adminUrl), ++tables];
  slowTheClock();
  await client.ask(query('TABLE towns'));
  await proxy.stack.direct.query(`CREATE TABLE notes${person} PARTITION OF notes FOR VALUES IN (${person});
    INSERT INTO notes VALUES (${person}, 'secret')`);
  const answer = (await client.ask(...messagesOf(`SELECT * FROM notes${person}`))).join();
  expect(answer).toMatch(/ERROR 42501/);
  expect(answer).not.toContain('secret');
});

test.each([
  ...WAYS,
  ['a prepared statement', () => [bind({ statement: 'p' }), execute(), sync]],
  ['EXECUTE', () => [query('EXECUTE p')]],
] as typeof WAYS)(
  'an analyst gets no row of a public table that has become a partition by %s',
  async (_, messagesOf) => {
    const { direct } = proxy.stack;
    const person = ++tables;
    await direct.query(`CREATE TABLE notes${person} (LIKE notes); GRANT SELECT ON notes${person} TO pacsql_analyst`);
    const [client, sql] = [await proxy.connect(), `SELECT note FROM notes${person}`];
    try {
      slowTheClock();
      await client.ask(parse(sql, 'p'), sync);
      expect((await client.ask(...messagesOf(sql))).join()).not.toContain('ERROR');
      await direct.query(`ALTER TABLE notes ATTACH PARTITION notes${person} FOR VALUES IN (${person});
      INSERT INTO notes VALUES (${person}, 'secret')`);
      const answer = (await client.ask(...messagesOf(sql))).join();
      expect(answer).toMatch(/ERROR 28000/);
      expect(answer).not.toContain('secret');
    } finally {
      await direct.query(`DROP TABLE notes${person}`);
    }
  },
);
