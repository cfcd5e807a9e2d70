import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { exportBudgets } from '../../src/ledger/export.js';
import { translateBudgetStatement } from '../../src/ledger/statements.js';
import { parseStatements } from '../../src/sql/parse.js';
import { quoteName } from '../../src/sql/quote.js';
import { Refusal } from '../../src/sql/refusal.js';
import { uniqueName } from '../support/database.js';
import { type Books, fail, openBooks } from './support.js';

let books: Books;
beforeAll(async () => void (books = await openBooks()));
afterAll(() => books.close());

const translate = (text: string, admin = true) =>
  translateBudgetStatement(text, { role: { name: 'dba', admin, revocations: [], defaults: new Map() } })?.statements[0];

describe('grammar', () => {
  test.each([
    ['ALTER ROLE a SET PRIVACY BUDGET 1/2', `set_budget('a', 0.5, null, null, null, null)`],
    ['ALTER ROLE a SET PRIVACY BUDGET 1/2 Nats', `set_budget('a', null, 0.5, null, null, null)`],
    ['alter user "A\'b" /* x */ set privacy\r\nbudget to 2 epsilon 8;', `set_budget('A''b', null, 2, 8, null, null)`],
    ['ALTER ROLE a SET PRIVACY BUDGET EPSILON 3 DELTA 1e-5', `set_budget('a', null, null, 3, 0.00001, null)`],
    [`ALTER ROLE a SET PRIVACY BUDGET = 1 REFILL EVERY '1 day'`, `set_budget('a', 1, null, null, null, '1 day')`],
    [
      `ALTER ROLE a SET PRIVACY BUDGET 1 REFILL EVERY INTERVAL '1' DAY`,
      `set_budget('a', 1, null, null, null, '1 day')`,
    ],
    ['ALTER ROLE a SET PRIVACY BUDGET 1 REFILL EVERY 7 days', `set_budget('a', 1, null, null, null, '7 days')`],
    ['ALTER ROLE a SET PRIVACY BUDGET REFILL EVERY month', `set_budget('a', null, null, null, null, '1 month')`],
    ['ALTER ROLE CURRENT_USER RESET PRIVACY SPENT', 'reset_spent(current_user)'],
    ['ALTER ROLE a SET PRIVACY BUDGET DEFAULT', `reset_budget('a')`],
    ['alter user a resume privacy;', `resume('a')`],
    ['ALTER PRIVACY LOG RETAIN 90 days', `set_log_retention('90 days')`],
    ['ALTER PRIVACY LOG RETAIN FOREVER', 'set_log_retention(null)'],
    ['-- mine\nshow privacy log', 'show_log(NULL, NULL, NULL, NULL, NULL, NULL, 100)'],
    ['show privacy spenders for Team', `show_spenders('team')`],
    [
      "SHOW PRIVACY LOG FOR ROLE a BEFORE 9 CONTAINING $$it's$$ LIMIT 5",
      `show_log('a', NULL, NULL, NULL, 'it''s', 9, 5)`,
    ],
    [
      `SHOW PRIVACY LOG FOR role UNTIL 'today' OUTCOME Refused, 'FAILED'`,
      `show_log('role', '{refused,failed}', NULL, 'today', NULL, NULL, 100)`,
    ],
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
    ['SHOW PRIVACY LOG OUTCOME denied', 'unrecognized outcome "denied"'],
    ['SHOW PRIVACY LOG LIMIT 1 LIMIT 2', 'syntax error at or near "LIMIT"'],
    ['SHOW PRIVACY LOG LIMIT 1/3', 'syntax error at or near "/"'],
  ])('refuses %s', (text, message) => expect(() => translate(text)).toThrow(message));

  test('any run of tokens gives a refusal or one statement', () => {
    const starts = fc.constantFrom('show privacy log', 'show privacy budget', 'alter role a set privacy budget');
    const words = `for limit containing before outcome refused , since ago nats epsilon delta refill every interval day 1 0 1e400 - / ; " ' 'x''\\' "y;" $$ (`;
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
  async function declared(terms: string, mode = 'pac') {
    const alice = await books.newAnalyst();
    await books.run(`ALTER ROLE ${alice} SET privacy_mode = ${mode}; ALTER ROLE ${alice} SET PRIVACY BUDGET ${terms}`);
    return books.notices.at(-1)?.replace(`privacy budget of role "${alice}" is `, '').replace('; 0% is spent', '');
  }

  test.each([
    ['0.5', 'pac', '0.5 nats, which is ε = 10.7 at δ = 1e-4; it never refills'],
    ['0.5', 'dp_standard', 'ε = 0.5 at δ = 1e-4, which is 0.00213 nats; it never refills'],
    ['0.25 NATS', 'dp_elastic', '0.25 nats, which is ε = 7.09 at δ = 1e-4; it never refills'],
    ['EPSILON 10 REFILL EVERY day', 'pac', 'ε = 10 at δ = 1e-4, which is 0.446 nats; it refills every 1 day'],
    [
      '0.25 EPSILON 5 DELTA 1e-5',
      'pac',
      'ε = 5 at δ = 1e-5, which is 0.116 nats; that is stricter than the 0.25 nats also declared; it never refills',
    ],
    [
      '0.25 EPSILON 10',
      'dp_standard',
      '0.25 nats, which is ε = 7.09 at δ = 1e-4; that is stricter than the ε = 10 also declared; it never refills',
    ],
    ['EPSILON 5 DELTA 0', 'pac', 'zero, and pays for no private query: an ε needs a DELTA above 0'],
  ])('%s, in mode %s, says what it has set', async (terms, mode, notice) => {
    expect(await declared(terms, mode)).toBe(notice);
  });

  test("a team's bare amount is in the unit of its members' modes, and a later change of mode alters nothing", async () => {
    const team = await books.newTeam('DELTA 1e-5');
    const [alice, bob] = [await books.newAnalyst(team), await books.newAnalyst(team)];
    const redeclared = async () => {
      await books.run(`ALTER ROLE ${team} SET PRIVACY BUDGET 3`);
      return (await exportBudgets(books.database.client)).find((statement) => statement.includes(team));
    };
    expect(await redeclared()).toMatch(/BUDGET 3 NATS;$/);
    await books.run(`ALTER ROLE ${alice} SET privacy_mode = dp_standard`);
    expect(await books.balance(team)).toMatchObject({ budget: 3 });
    expect(await redeclared()).toMatch(/BUDGET 3 NATS EPSILON 3;$/);
    await books.run(`ALTER ROLE ${bob} SET privacy_mode = dp_standard`);
    expect(await redeclared()).toMatch(/BUDGET EPSILON 3;$/);
  });

  test('a larger budget keeps what was spent; a reset clears it', async () => {
    const alice = await books.newAnalyst();
    await books.askUntilRefused(alice, 0.5);
    await books.run(`ALTER ROLE ${alice} SET PRIVACY BUDGET 1`);
    expect(books.notices.at(-1)).toMatch(/; 25% is spent$/);
    expect(await books.balance(alice)).toMatchObject({ budget: 1, spent: 0.25, exhausted: false });
    await books.run(`ALTER ROLE ${alice} RESET PRIVACY SPENT`);
    expect(await books.balance(alice)).toMatchObject({ budget: 1, spent: 0, queries: '0' });
    await books.run(`ALTER ROLE ${alice} RESET PRIVACY BUDGET`);
    expect(await books.balance(alice)).toMatchObject({ budget: 0.25, spent: 0, delta_budget: 1e-4 });
  });

  test('a smaller epsilon says that it cannot cover answers priced at a lower order', async () => {
    const alice = await books.newAnalyst();
    await books.ask(alice, 0.001);
    await books.run(`ALTER ROLE ${alice} SET PRIVACY BUDGET EPSILON 1`);
    expect(books.notices.at(-1)).toMatch(/this period's bound is ε = 3.21$/);
    expect((await books.balance(alice)).epsilon_spent).toBeGreaterThan(3);
    await books.run(`ALTER ROLE ${alice} RESET PRIVACY SPENT`);
    expect((await books.ask(alice, 0.03)).budget.order).toBe(18);
    expect((await books.balance(alice)).epsilon_spent).toBeLessThanOrEqual(1);
  });

  test('a query that spans a reset is paid for in the old period, and refunds nothing to the new', async () => {
    const alice = await books.newAnalyst();
    const during = async () => {
      await books.run(`ALTER ROLE ${alice} RESET PRIVACY SPENT`);
      await books.ask(alice, 0.5);
    };
    await books.ask(alice, 0.01, { ceiling: 0.3, during });
    expect(await books.balance(alice)).toMatchObject({ used_percent: 50, queries: '1' });
  });

  test.each(['1 day', '1 month'])(
    'refills every %s keep to their schedule, however many were missed',
    async (every) => {
      const alice = await books.newAnalyst();
      await books.run(`ALTER ROLE ${alice} SET PRIVACY BUDGET 0.25 REFILL EVERY '${every}'`);
      await books.askUntilRefused(alice, 0.4);
      const { next_refill } = await books.balance(alice);
      await books.sql(
        `WITH b AS (UPDATE pacsql.budget SET first_refill = first_refill - 48 * refill_every, since = '2000-01-01'
         WHERE role_name = $1 RETURNING id, refill_every)
       UPDATE pacsql.spending SET since = since - refill_every FROM b WHERE budget = id`,
        [alice],
      );
      expect(await books.balance(alice)).toMatchObject({ spent: 0, exhausted: false, next_refill });
      await books.run(`ALTER ROLE ${alice} RESET PRIVACY BUDGET`);
      expect(await books.askUntilRefused(alice, 0.4)).toBe(2);
    },
  );

  test.each(['0', '-1 day', '1 month -29 days', '200 years'])('a refill every %s is refused', async (every) => {
    const statement = `ALTER ROLE ${await books.newAnalyst()} SET PRIVACY BUDGET 1 REFILL EVERY '${every}'`;
    await expect(books.run(statement)).rejects.toMatchObject({ code: '22023' });
  });

  test.each(['RESET PRIVACY SPENT', 'RESUME PRIVACY'])('%s of an unknown role is an error', async (action) => {
    await expect(books.run(`ALTER ROLE nobody ${action}`)).rejects.toThrow('role "nobody" does not exist');
  });

  test("replaying an export changes nothing, whatever the role's name and mode", async () => {
    const { user } = await books.database.createLogin(`O'Neil "Q"`, 'IN ROLE pacsql_analyst');
    const alter = `ALTER ROLE ${quoteName(user)} SET`;
    await books.run(`${alter} PRIVACY BUDGET 0.5 REFILL EVERY 1 month; ${alter} privacy_mode = dp_standard`);
    await books.ask(user, 0.2);
    const before = await books.run('SHOW PRIVACY BUDGET');
    const exported = await exportBudgets(books.database.client);
    expect(exported).toContain(`${alter} PRIVACY BUDGET 0.5 NATS REFILL EVERY '1 mon';`);
    await books.run(exported.join('\n'));
    const after = await books.run('SHOW PRIVACY BUDGET');
    // Other tests add and drop roles on the same server.
    const alsoIn = (others) => (row) => row.role === user || others.some(({ role }) => role === row.role);
    expect(after.filter(alsoIn(before))).toEqual(before.filter(alsoIn(after)));
  });
});

describe('an analyst', () => {
  test('sees their own balance and prices exactly, in nats, as epsilon and delta, and as a share', async () => {
    const [alice, bob] = [await books.analyst(), await books.newAnalyst()];
    const client = await books.through(alice.url);
    const shown = async () => (await client.query({ name: 'prepared', text: 'SHOW PRIVACY BUDGET' })).rows;
    expect(await shown()).toMatchObject([{ role: alice.user, budget: 0.25, spent: 0, epsilon_spent: 0 }]);
    await books.ask(alice.user, 0.03, { delta: 1e-8, settings: { privacy_mode: 'dp_standard' } });
    await books.ask(bob, 0.5);
    const epsilon = expect.closeTo(0.99, 2);
    expect(await shown()).toEqual([
      {
        ...{ role: alice.user, shared: false, queries: '1', exhausted: false, suspended_by: null },
        ...{ budget: 0.25, spent: 0.0075, remaining: 0.2425, used_percent: 3 },
        ...{ epsilon_budget: expect.closeTo(7.09, 2), epsilon_spent: epsilon },
        ...{ delta_budget: 1e-4, delta_spent: 1.001e-5, refill_every: null, next_refill: null, declared: null },
        ...{ published: 0, epsilon_total: epsilon, delta_total: 1.001e-5 },
      },
    ]);
    expect(await books.run('SHOW PRIVACY LOG', client)).toMatchObject([
      { role: alice.user, outcome: 'answered', nats: 0.0075, epsilon, delta: 1.001e-5, used_percent: 3 },
    ]);
  });

  test("behind a shared login sees the person's records, and both budgets", async () => {
    const people = [uniqueName('a'), uniqueName('b')];
    for (const person of people) await books.sql(`CREATE ROLE ${person} IN ROLE pacsql_analyst`);
    const login = await books.analyst(people.join(), 'NOINHERIT');
    for (const role of people) await books.ask(login.user, 0.1, { session: { role } });
    const client = await books.through(login.url);
    await client.query(`SET ROLE ${people[0]}`);
    const rows = await books.run('SHOW PRIVACY BUDGET', client);
    expect(Object.fromEntries(rows.map((row) => [row.role, row.used_percent]))).toEqual({
      [people[0]!]: 10,
      [login.user]: 20,
    });
    expect(await books.run('SHOW PRIVACY LOG', client)).toMatchObject([{ role: people[0], login: login.user }]);
  });

  test('sees a guarantee that counts what is published to them, for the unit that it tells most about', async () => {
    const team = await books.newTeam('1');
    const [alice, bob] = [await books.newAnalyst(), await books.newAnalyst(team)];
    await books.sql(`
      CREATE TABLE people (); CREATE TABLE shops (); CREATE TABLE for_all (a int); CREATE TABLE for_one (a int);
      GRANT SELECT ON for_all TO pacsql_analyst; GRANT SELECT (a) ON for_one TO ${bob};
      INSERT INTO pacsql.release_spending (role_name, unit, unit_name, purpose, epsilon, delta, published, rho, key_delta)
      SELECT '', unit::regclass, unit, '', 2, 1e-6, published::regclass, rho, rho * 1e-6 FROM (VALUES
        ('people', 'for_all', 0.5), ('shops', 'for_all', 0.5), ('people', NULL, 0.25), ('people', 'for_one', 1),
        ('people', NULL, NULL)) v (unit, published, rho)`);
    onTestFinished(async () => void (await books.sql('DELETE FROM pacsql.release_spending')));
    await books.ask(alice, 0.25);
    // Her own and the views' come to one default budget, of 7.09, and the release adds 2.
    expect(await books.balance(alice)).toMatchObject({
      used_percent: 25,
      published: 0.1875,
      epsilon_total: expect.closeTo(9.09, 2),
      delta_total: 1.175e-5,
    });
    expect(await books.balance(bob)).toMatchObject({ role: team, published: 0.4375 });
    await books.sql('CREATE VIEW over_it AS TABLE for_one');
    expect(await books.balance(alice)).toMatchObject({ published: 0.4375 });
    await books.sql('DROP TABLE for_one CASCADE');
    expect(await books.balance(alice)).toMatchObject({ published: 0.4375 });
  });

  test('is refused by the proxy and again by Postgres', async () => {
    const [alice, bob] = [await books.analyst(), await books.newAnalyst()];
    const [proxied, direct] = [await books.through(alice.url), await books.database.connect(alice.url)];
    const denied = { code: '42501' };
    for (const statement of [
      `ALTER ROLE ${alice.user} RESET PRIVACY SPENT`,
      `ALTER ROLE ${alice.user} RESET PRIVACY BUDGET`,
      `ALTER ROLE ${alice.user} SET PRIVACY BUDGET 9`,
      `ALTER ROLE ${alice.user} RESUME PRIVACY`,
      `ALTER PRIVACY LOG RETAIN '1 day'`,
      `SHOW PRIVACY LOG FOR ${bob}`,
    ]) {
      await expect(proxied.query(statement)).rejects.toMatchObject(denied);
      await expect(direct.query(translate(statement)!)).rejects.toMatchObject(denied);
    }
    await expect(proxied.query(`SHOW PRIVACY BUDGET FOR ${bob}`)).rejects.toMatchObject(denied);
    const tables = ['budget', 'spending', 'suspension', 'query_log', 'stored_answer'];
    const routines = [
      `end_query('{}', NULL)`,
      `log_entry('{}')`,
      `suspend('{}')`,
      `read_stored('{}')`,
      `list_stored('{}')`,
      `own_account('${bob}')`,
    ];
    for (const source of [...tables, ...routines]) {
      await expect(direct.query(`SELECT * FROM pacsql.${source}`)).rejects.toMatchObject(denied);
    }
    await expect(direct.query(`CALL pacsql.log_change('forged')`)).rejects.toMatchObject(denied);
  });
});

describe('the log', () => {
  const age = (role: string, by: string) =>
    books.sql('UPDATE pacsql.query_log SET asked_at = asked_at - $2::interval WHERE role_name = $1', [role, by]);

  test('records who asked what, how it ended and the price, newest first, and can be filtered', async () => {
    const alice = await books.newAnalyst();
    await books.ask(alice, 0.04, { fingerprint: 'a' });
    await age(alice, '2 hours');
    await books.ask(alice, 0.04, { fingerprint: 'a' });
    await books.ask(alice, 0.08, { during: fail }).catch(String);
    await books.ask(alice, 11, { settings: { privacy_mode: 'dp_standard' } }).catch(String);
    const filtered = (clauses: string) => books.run(`SHOW PRIVACY LOG FOR ${alice} ${clauses}`);
    const log = await filtered('');
    expect(log).toMatchObject([
      { role: alice, mode: 'dp_standard', outcome: 'refused', nats: 0, reason: expect.stringContaining('too small') },
      { outcome: 'failed', nats: 0.02, reason: expect.not.stringContaining('upstream') },
      { outcome: 'replayed', nats: 0 },
      { mode: 'pac', outcome: 'answered', nats: 0.01, question: expect.stringMatching(/^question/) },
    ]);
    expect(await filtered(`BEFORE ${log[1].id} LIMIT 1`)).toEqual([log[2]]);
    expect(await filtered('OUTCOME refused, replayed')).toEqual([log[0], log[2]]);
    expect(await filtered(`SINCE '1 hour' AGO`)).toEqual(log.slice(0, 3));
    expect(await filtered(`UNTIL '${new Date(Date.now() - 3_600_000).toISOString()}'`)).toEqual([log[3]]);
    expect(await filtered(`CONTAINING '${log[3].question.toUpperCase()}'`)).toEqual([log[3]]);
    expect(await filtered(`CONTAINING 'too small'`)).toEqual([log[0]]);
    expect(await filtered(`CONTAINING 'q%n'`)).toEqual([]);
  });

  test("says who spent a team's budget in this period, and names only themselves to an analyst", async () => {
    const team = await books.newTeam('1');
    const [alice, bob, carol] = [await books.analyst(team), await books.newAnalyst(team), await books.newAnalyst(team)];
    await books.ask(bob, 0.8);
    await books.run(`ALTER ROLE ${team} RESET PRIVACY SPENT`);
    await books.ask(alice.user, 0.04, { fingerprint: 'same' });
    await books.ask(carol, 0.04, { fingerprint: 'same' });
    await books.ask(bob, 0.08, { during: fail }).catch(String);
    await books.ask(bob, 0.08);
    await books.ask(carol, 0.12);
    expect(await books.run(`SHOW PRIVACY SPENDERS FOR ${team}`)).toEqual([
      { budget: team, role: bob, queries: '2', nats: 0.04 },
      { budget: team, role: carol, queries: '1', nats: 0.03 },
      { budget: team, role: alice.user, queries: '1', nats: 0.01 },
    ]);
    expect((await books.balance(team)).spent).toBe(0.08);
    const client = await books.through(alice.url);
    expect(await books.run('SHOW PRIVACY SPENDERS', client)).toEqual([
      { budget: team, role: null, queries: '3', nats: 0.07 },
      { budget: team, role: alice.user, queries: '1', nats: 0.01 },
    ]);
    await expect(client.query(`SHOW PRIVACY SPENDERS FOR ${bob}`)).rejects.toMatchObject({ code: '42501' });
  });

  test('records a change of budget if it commits', async () => {
    const statement = `ALTER ROLE ${await books.newAnalyst()} SET PRIVACY BUDGET 2`;
    await books.run(`${statement}; COMMIT; BEGIN; ${statement}0; ROLLBACK`);
    expect(await books.run('SHOW PRIVACY LOG OUTCOME changed LIMIT 1')).toMatchObject([
      { role: books.dba.user, question: statement },
    ]);
  });

  test('keeps entries for as long as the DBA says, which changes no balance', async () => {
    const alice = await books.newAnalyst();
    const kept = async () => (await books.sql('SELECT FROM pacsql.query_log WHERE role_name = $1', [alice])).rowCount;
    await books.ask(alice, 0.1);
    await age(alice, '40 days');
    await books.ask(alice, 0.1);
    await expect(books.run(`ALTER PRIVACY LOG RETAIN '1 hour'`)).rejects.toMatchObject({ code: '22023' });
    await books.run(`ALTER PRIVACY LOG RETAIN '30 days'`);
    expect(await kept()).toBe(1);
    expect(await exportBudgets(books.database.client)).toContain(`ALTER PRIVACY LOG RETAIN '30 days';`);

    await books.sql('DELETE FROM pacsql.query_log WHERE role_name <> $1', [alice]);
    await age(alice, '40 days');
    expect(await books.run(`SHOW PRIVACY LOG FOR ${alice}`)).toEqual([]);
    await books.ask(alice, 0.1);
    expect([await kept(), await books.spent(alice)]).toEqual([1, 0.3]);
  });

  test('stops taking refusals from a role after 10,000 in a day, and says so', async () => {
    const alice = await books.newAnalyst();
    await books.ask(alice, 2).catch(String);
    await books.sql('UPDATE pacsql.refusal_count SET refusals = 9999');
    for (let more = 0; more < 3; more += 1) await books.ask(alice, 2).catch(String);
    expect((await books.run(`SHOW PRIVACY LOG FOR ${alice}`)).map(({ reason }) => reason)).toEqual([
      expect.stringContaining('no more refusals'),
      expect.stringMatching(/too small for this query$/),
    ]);
  });
});
