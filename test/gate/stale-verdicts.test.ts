import { beforeEach, describe, expect, test } from 'vitest';
import { eventually, SETUP, useStack } from '../proxy/fixture.js';
import {
  bind,
  closePortal,
  describePortal,
  describeStatement,
  execute,
  parse,
  query,
  run,
  sync,
} from '../proxy/wire-client.js';

const proxy = useStack({
  setup: `${SETUP}
    CREATE VIEW inner_names AS SELECT name FROM towns;
    CREATE VIEW names AS TABLE inner_names;
    GRANT SELECT ON names TO pacsql_analyst;
    CREATE SCHEMA other;
    GRANT USAGE ON SCHEMA other TO PUBLIC;
    CREATE FUNCTION other.initcap(text) RETURNS text SECURITY DEFINER RETURN (SELECT 'secret' FROM people LIMIT 1)`,
});

const SHADOWED = "SELECT initcap('x'::text)";
const SHADOW = 'SET search_path = other, pg_catalog';

test('a bound COPY is judged under the search path that it runs with', async () => {
  const client = await proxy.connect();
  const bound = [parse(`COPY (${SHADOWED}) TO STDOUT`), bind({ portal: 'c' })];
  expect(await client.ask(...bound, execute('c'), sync)).toContain('CopyData X');
  const lines = await client.ask(...bound, run(SHADOW), execute('c'), sync);
  expect(lines.slice(-2)).toEqual(['ERROR 42501', 'Ready I']);
});

test('a Close that is skipped does not let FETCH run a stand-in', async () => {
  const client = await proxy.connect();
  await client.ask(query(`PREPARE p AS ${SHADOWED}; BEGIN`));
  await client.ask(parse('EXECUTE p'), bind({ portal: 'c' }), run(SHADOW), run('SAVEPOINT s'), sync);
  await client.ask(parse('FETCH c', 'f'), parse('ROLLBACK TO s', 'r'), parse('SELECT 1 / (random() * 0)', 'e'), sync);
  const again = (statement: string) => Buffer.concat([bind({ statement }), execute()]);
  // Whether the proxy sends it all at once depends on its catalog's lease, so it gets several chances.
  for (let round = 0; round < 20; round++) {
    await client.ask(again('e'), closePortal('c'), sync, again('r'), again('f'), sync);
    expect((await client.until('Ready')).slice(-2)).toEqual(['ERROR 0A000', 'Ready E']);
    await client.ask(again('r'), sync);
  }
});

test.each([
  ['a simple query', [query('TABLE names')]],
  ['one of several statements', [query('SELECT 1; TABLE names')]],
  ['a prepared statement', [bind({ statement: 'p' }), execute(), sync]],
  ['EXECUTE', [query('EXECUTE p')]],
  ['COPY', [query('COPY (TABLE names) TO STDOUT')]],
  ['a private query', [query('SELECT count(*), (SELECT min(name) FROM names) FROM people')]],
])('a view that turns private while %s waits for it shows no rows', async (_, messages) => {
  const { direct } = proxy.stack;
  const [client, migration] = await Promise.all([proxy.connect(), proxy.direct()]);
  await direct.query('CREATE OR REPLACE VIEW inner_names AS SELECT name FROM towns');
  await client.ask(query('PREPARE p AS TABLE names'));
  expect((await client.ask(...messages)).join()).toContain('Ayr');

  await migration.ask(query("BEGIN; CREATE OR REPLACE VIEW inner_names AS SELECT 'secret' || id AS name FROM people"));
  const answer = client.ask(...messages);
  const waiting = "SELECT FROM pg_locks WHERE relation = 'inner_names'::regclass AND NOT granted";
  let answered = false;
  void answer.then(() => (answered = true));
  await eventually(async () => answered || (await direct.query(waiting)).rowCount! > 0).toBe(true);
  await migration.ask(query('COMMIT'));
  expect((await answer).slice(-2)).toEqual([expect.stringMatching(/^ERROR (42501|0A000)/), 'Ready I']);
});

test('nor does a FETCH of a FETCH', async () => {
  const client = await proxy.connect();
  await client.ask(query(`PREPARE p AS ${SHADOWED}; BEGIN`));
  const portals = [parse('EXECUTE p'), bind({ portal: 'c' }), parse('FETCH c'), bind({ portal: 'outer_c' })];
  await client.ask(...portals, run(SHADOW), sync);
  // PostgreSQL 18 also reports the search path.
  const replies = (await client.ask(query('FETCH outer_c'))).filter((reply) => !reply.startsWith('Status'));
  expect(replies).toEqual(['ERROR 0A000', 'Ready E']);
});

describe('a table that gains a private column shows no rows', () => {
  const TURN = 'ALTER TABLE rooms ADD patient int DEFAULT 42 REFERENCES people';
  const waitingIn = (event: string) =>
    eventually(async () => {
      const { rowCount } = await proxy.stack.direct.query(
        'SELECT FROM pg_stat_activity WHERE wait_event = $1 AND datname = current_database()',
        [event],
      );
      return rowCount! > 0;
    }).toBe(true);

  beforeEach(async () => {
    await proxy.stack.direct.query(`DROP TABLE IF EXISTS rooms; CREATE TABLE rooms AS SELECT 'ward' AS name;
      GRANT SELECT ON rooms TO pacsql_analyst`);
  });

  test.each([
    ['a simple query', [query('TABLE rooms')]],
    ['one of several statements', [query('SELECT 1; TABLE rooms')]],
    ['an unnamed statement', [run('TABLE rooms'), sync]],
    ['a prepared statement', [bind({ statement: 'p' }), execute(), sync]],
    ['COPY', [query('COPY rooms TO STDOUT')]],
  ])('to %s that waited for the migration', async (_, messages) => {
    const [client, migration] = await Promise.all([proxy.connect(), proxy.direct()]);
    await client.ask(query('PREPARE p AS SELECT to_json(rooms) FROM rooms'));
    expect((await client.ask(...messages)).join()).toContain('ward');
    await migration.ask(query(`BEGIN; ${TURN}`));
    const answer = client.ask(...messages);
    await waitingIn('relation');
    await migration.ask(query('COMMIT'));
    expect((await answer).slice(-2)).toEqual(['ERROR 42501', 'Ready I']);
  });

  test.each([
    ['in one string', [query('SELECT pg_sleep(1); TABLE rooms')]],
    ['in a pipeline', [run('SELECT pg_sleep(1)'), run('TABLE rooms'), sync]],
  ])('to a statement behind a slow one, %s', async (_, messages) => {
    const answer = (await proxy.connect()).ask(...messages);
    await waitingIn('PgSleep');
    await proxy.stack.direct.query(TURN);
    expect((await answer).slice(-2)).toEqual(['ERROR 42501', 'Ready I']);
  });

  test.each(['COPY rooms TO STDOUT', 'DECLARE d CURSOR FOR TABLE rooms', 'EXPLAIN TABLE rooms'])(
    'to %s, bound earlier',
    async (sql) => {
      const { direct } = proxy.stack;
      const client = await proxy.connect();
      await direct.query('ALTER TABLE rooms ADD patient int');
      await client.ask(run('BEGIN'), parse(sql), bind({ portal: 'c' }), sync);
      // This needs no lock that a reader holds up.
      await direct.query(
        'ALTER TABLE rooms ADD FOREIGN KEY (patient) REFERENCES people; UPDATE rooms SET patient = 42',
      );
      const lines = await client.ask(execute('c'), sync);
      await client.ask(query('ROLLBACK'));
      expect(lines).toEqual(['ERROR 42501', 'Ready E']);
    },
  );
});

describe("a prepared statement is parsed again each time, so no table's changing statistics show", () => {
  const DAY = `SELECT extract(day FROM date '01/02/2020')`;
  const [DAY_FIRST, MONTH_FIRST] = [query('SET DateStyle = DMY'), query('SET DateStyle = MDY')];

  test.for([
    ['Bind', [bind({ statement: 'p' }), execute(), sync]],
    ['EXECUTE', [query('EXECUTE p')]],
  ] as const)('by %s', async ([, messages]) => {
    const client = await proxy.connect();
    await client.ask(parse(DAY, 'p'), sync);
    expect(await client.ask(...messages)).toContain('Row 2');
    await client.ask(DAY_FIRST);
    expect(await client.ask(...messages)).toContain('Row 1');
  });

  test.for([describeStatement('p'), bind({ statement: 'p' })])('even if it is not run', async (message) => {
    const client = await proxy.connect();
    await client.ask(DAY_FIRST);
    await client.ask(parse(`EXPLAIN SELECT date '13/01/2020'`, 'p'), sync);
    await client.ask(MONTH_FIRST);
    expect(await client.ask(message, sync)).toContain('ERROR 22008');
  });

  test.for([describeStatement('e'), describePortal('c'), execute('c')])(
    'or is reached by an EXECUTE',
    async (message) => {
      const client = await proxy.connect();
      await client.ask(DAY_FIRST);
      await client.ask(query(`PREPARE p AS SELECT date '13/01/2020'; BEGIN`));
      await client.ask(parse('EXECUTE p', 'e'), bind({ statement: 'e', portal: 'c' }), describePortal('c'), sync);
      await client.ask(MONTH_FIRST);
      expect(await client.ask(message, sync)).toContain('ERROR 22008');
    },
  );
});
