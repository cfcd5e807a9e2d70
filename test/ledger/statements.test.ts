import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { exportBudgets } from '../../src/ledger/export.js';
import { translateBudgetStatement } from '../../src/ledger/statements.js';
import { parseStatements } from '../../src/sql/parse.js';
import { quoteName } from '../../src/sql/quote.js';
import { Refusal } from '../../src/sql/refusal.js';
import { type Books, openBooks } from './support.js';

let books: Books;
beforeAll(async () => void (books = await openBooks()));
afterAll(() => books.close());

const translate = (text: string, admin = true) =>
  translateBudgetStatement(text, { role: { name: 'dba', admin, revocations: [], defaults: new Map() } })?.statements[0];
const newAnalyst = async () => (await books.analyst()).user;

describe('grammar', () => {
  test.each([
    ['ALTER ROLE a SET PRIVACY BUDGET 1/2', `set_budget('a', 0.5, 0.5, null, null)`],
    ['alter user "A\'b" /* x */ set privacy\r\nbudget to 2 epsilon 8;', `set_budget('A''b', 2, 8, null, null)`],
    ['ALTER ROLE a SET PRIVACY BUDGET EPSILON 3 DELTA 1e-5', `set_budget('a', null, 3, 0.00001, null)`],
    [`ALTER ROLE a SET PRIVACY BUDGET = 1 REFILL EVERY '1 day'`, `set_budget('a', 1, 1, null, '1 day')`],
    [`ALTER ROLE a SET PRIVACY BUDGET 1 REFILL EVERY INTERVAL '1' DAY`, `set_budget('a', 1, 1, null, '1 day')`],
    ['ALTER ROLE a SET PRIVACY BUDGET 1 REFILL EVERY 7 days', `set_budget('a', 1, 1, null, '7 days')`],
    ['ALTER ROLE a SET PRIVACY BUDGET REFILL EVERY month', `set_budget('a', null, null, null, '1 month')`],
    ['ALTER ROLE CURRENT_USER RESET PRIVACY SPENT', 'reset_spent(current_user)'],
    ['ALTER ROLE a SET PRIVACY BUDGET DEFAULT', `reset_budget('a')`],
    ['-- mine\nshow privacy budget', 'show_budget(NULL)'],
    ['SHOW PRIVACY LOG FOR ROLE a BEFORE 9 LIMIT 5', `show_log('a', 9, 5)`],
  ])('%s', (text, call) => expect(translate(text)?.replace(/^.*?pacsql\./, '')).toBe(call));

  test.each([
    'SHOW PRIVACY',
    `SELECT 'show privacy budget'`,
    'ALTER ROLE privacy SET pac_mi = 0.1',
    'ALTER ROLE a SET privacy.level = 1',
  ])('leaves %s alone', (text) => expect(translate(text)).toBeUndefined());

  test.each([
    ['ALTER ROLE a SET PRIVACY BUDGET', 'syntax error at end of input'],
    ['ALTER ROLE a SET PRIVACY BUDGET -1', 'privacy budget is out of range: -1'],
    ['ALTER ROLE a SET PRIVACY BUDGET 1 DELTA 1', 'DELTA is out of range: 1'],
    ['ALTER ROLE a RESET PRIVACY SPENT NOW', 'syntax error at or near "NOW"'],
    ['SHOW PRIVACY LOG LIMIT 10001', 'LIMIT is out of range: 10001'],
    ['SHOW PRIVACY LOG LIMIT 1/3', 'syntax error at or near "/"'],
  ])('refuses %s', (text, message) => expect(() => translate(text)).toThrow(message));

  test('any run of tokens gives a refusal or one statement', () => {
    const starts = fc.constantFrom('show privacy log', 'show privacy budget', 'alter role a set privacy budget');
    const words = `for limit before epsilon delta refill every interval day 1 0 1e400 - / ; " ' 'x''\\' "y;" $$ (`;
    const tails = fc.array(fc.constantFrom(...words.split(' ')), { maxLength: 6 });
    const property = fc.property(starts, tails, (start, tail) => {
      let sql;
      try {
        sql = translate([start, ...tail].join(' '));
      } catch (error) {
        return error instanceof Refusal;
      }
      return parseStatements(sql!).length === 1;
    });
    fc.assert(property, { seed: 5, numRuns: 2000 });
  });
});

describe('changing a budget', () => {
  test('a larger budget reopens an exhausted one and keeps what was spent; a reset clears it', async () => {
    const alice = await newAnalyst();
    await books.askUntilRefused(alice, { nats: 0.1 });
    await books.run(`ALTER ROLE ${alice} SET PRIVACY BUDGET 1`);
    expect(await books.balance(alice)).toMatchObject({ budget: 1, spent: 0.2001, exhausted: false });
    await books.run(`ALTER ROLE ${alice} RESET PRIVACY SPENT`);
    expect(await books.balance(alice)).toMatchObject({ budget: 1, spent: 0, queries: '0' });
    await books.run(`ALTER ROLE ${alice} RESET PRIVACY BUDGET`);
    expect(await books.balance(alice)).toMatchObject({ budget: 0.25, epsilon_budget: 10, delta_budget: 1e-4 });
  });

  test('a query that spans a reset pays in full from the new period', async () => {
    const alice = await newAnalyst();
    await books.ask(alice, { nats: 0.01 }, { during: () => books.run(`ALTER ROLE ${alice} RESET PRIVACY SPENT`) });
    expect(await books.balance(alice)).toMatchObject({ spent: 0.01, queries: '1' });
  });

  test('a budget of zero stops every mode', async () => {
    const alice = await newAnalyst();
    await books.run(`ALTER ROLE ${alice} SET PRIVACY BUDGET 0`);
    expect(await books.askUntilRefused(alice, { nats: 0 })).toBe(0);
    expect(await books.askUntilRefused(alice, { epsilon: 0.001, rho: 1e-6 })).toBe(0);
  });

  test('refills keep to their schedule, however many were missed', async () => {
    const alice = await newAnalyst();
    await books.run(`ALTER ROLE ${alice} SET PRIVACY BUDGET 0.25 REFILL EVERY '1 day'`);
    await books.askUntilRefused(alice, { nats: 0.1 });
    const { next_refill } = await books.balance(alice);
    const rewind = `UPDATE pacsql.budget SET next_refill = next_refill - interval '10 days' WHERE role_name = $1`;
    await books.database.client.query(rewind, [alice]);
    expect(await books.balance(alice)).toMatchObject({ spent: 0, exhausted: false, next_refill });
    expect(await books.askUntilRefused(alice, { nats: 0.1 })).toBe(2);
  });

  test.each(['0', '-1 day', '1 month -29 days', '200 years'])('a refill every %s is refused', async (every) => {
    const statement = `ALTER ROLE ${await newAnalyst()} SET PRIVACY BUDGET 1 REFILL EVERY '${every}'`;
    await expect(books.run(statement)).rejects.toMatchObject({ code: '22023' });
  });

  test('an unknown role is an error', async () => {
    await expect(books.run('ALTER ROLE nobody RESET PRIVACY SPENT')).rejects.toThrow('role "nobody" does not exist');
  });

  test('replaying an export changes nothing, whatever the role is called', async () => {
    const { user } = await books.database.createLogin(`O'Neil "Q"`, 'IN ROLE pacsql_analyst');
    await books.run(`ALTER ROLE ${quoteName(user)} SET PRIVACY BUDGET 0.5 EPSILON 3 REFILL EVERY 1 month`);
    await books.askUntilRefused(user, { nats: 0.2 });
    const before = await books.run('SHOW PRIVACY BUDGET');
    const exported = await exportBudgets(books.database.client);
    expect(exported).toContain(
      `ALTER ROLE ${quoteName(user)} SET PRIVACY BUDGET 0.5 EPSILON 3 DELTA 0.0001 REFILL EVERY '1 mon';`,
    );
    for (const statement of exported) await books.run(statement);
    const mine = (rows: typeof before) => rows.find((row) => row.role === user);
    expect(mine(await books.run('SHOW PRIVACY BUDGET'))).toEqual({ ...mine(before), exhausted: true });
  });
});

describe('an analyst', () => {
  test('sees the balance in tenths that asking again does not sharpen, and no exact cost', async () => {
    const [alice, bob] = [await books.analyst(), await newAnalyst()];
    const client = await books.database.connect(alice.url);
    const shown = () => books.run('SHOW PRIVACY BUDGET', client);
    expect(await shown()).toMatchObject([{ role: alice.user, budget: 0.25, spent: 0, remaining: 0.25 }]);
    await books.ask(alice.user, { nats: 0.0625, pacTotal: 1 });
    await books.ask(bob, {});
    const rows = await shown();
    expect(rows).toMatchObject([{ pac_total: null, queries: '1' }]);
    expect([0.05, 0.075]).toContain(rows[0].spent);
    expect(rows[0].used_percent).toBe(rows[0].spent * 400);
    for (let again = 0; again < 20; again += 1) expect(await shown()).toEqual(rows);
    expect(await books.run('SHOW PRIVACY LOG', client)).toMatchObject([
      { role: alice.user, outcome: 'answered', nats: null, pac_total: null },
    ]);
  });

  test('is refused by the proxy and again by Postgres', async () => {
    const [alice, bob] = [await books.analyst(), await newAnalyst()];
    const client = await books.database.connect(alice.url);
    expect(() => translate('ALTER ROLE a RESET PRIVACY SPENT', false)).toThrow('permission denied');
    for (const statement of [
      `ALTER ROLE ${alice.user} RESET PRIVACY SPENT`,
      `ALTER ROLE ${alice.user} RESET PRIVACY BUDGET`,
      `ALTER ROLE ${alice.user} SET PRIVACY BUDGET 9`,
      `SHOW PRIVACY BUDGET FOR ${bob}`,
      `SHOW PRIVACY LOG FOR ${bob}`,
    ]) {
      await expect(books.run(statement, client)).rejects.toMatchObject({ code: '42501' });
    }
    for (const source of ['budget', 'query_log', 'stored_answer', `end_query(1, '', 1, NULL, true, NULL)`]) {
      await expect(client.query(`SELECT * FROM pacsql.${source}`)).rejects.toMatchObject({ code: '42501' });
    }
  });
});

test('the log records who asked what, how it ended and the cost, newest first', async () => {
  const alice = await newAnalyst();
  await books.ask(alice, { nats: 0.01 }, { fingerprint: 'a' });
  await books.ask(alice, { nats: 0.01 }, { fingerprint: 'a' });
  await books.ask(alice, { nats: 0.02 }, { during: () => Promise.reject(new Error('x')) }).catch(String);
  await books.ask(alice, { epsilon: 11, rho: 11 }).catch(String);
  const log = await books.run(`SHOW PRIVACY LOG FOR ${alice}`);
  expect(log).toMatchObject([
    { role: alice, mode: 'dp_standard', outcome: 'refused', epsilon: 0 },
    { outcome: 'failed', nats: 0.02 },
    { outcome: 'replayed', nats: 0 },
    { mode: 'pac', outcome: 'answered', nats: 0.01, question: expect.stringMatching(/^question/) },
  ]);
  expect(await books.run(`SHOW PRIVACY LOG FOR ${alice} BEFORE ${log[1].id} LIMIT 1`)).toEqual([log[2]]);
});
