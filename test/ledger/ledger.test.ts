import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Ledger } from '../../src/ledger/ledger.js';
import { MAX_STORED_ANSWER_BYTES } from '../../src/ledger/stored.js';
import { DEFAULT_BUDGET } from '../../src/mechanisms/currency.js';
import { FREE, type Budget } from '../../src/mechanisms/price.js';
import { Refusal } from '../../src/sql/refusal.js';
import { MeasureFault } from '../../src/wire/measure-fault.js';
import { uniqueName } from '../support/database.js';
import { type Books, fail, held, openBooks, sessionOf } from './support.js';

let books: Books;
beforeAll(async () => void (books = await openBooks()));
afterAll(() => books.close());

const exhausted = { message: expect.stringMatching(/is exhausted$/), fields: { sqlstate: '53400' } };
const outcomesOf = async (role: string) =>
  (await books.run(`SHOW PRIVACY LOG FOR ${role}`)).map(({ outcome }) => outcome).reverse();

describe('charging', () => {
  test('the ceiling is committed before the work, and what was not spent comes back with the answer', async () => {
    const alice = await books.newAnalyst();
    const during = async () => expect(await books.spent(alice)).toBe(0.1);
    expect(await books.ask(alice, 0.02, { ceiling: 0.1, delta: 1e-5, during })).toEqual({
      answer: expect.any(Buffer),
      price: { rho: 0.02, delta: 1e-5 },
      budget: DEFAULT_BUDGET,
      left: { rho: 0.98, delta: expect.closeTo(8e-5, 12) },
    });
    expect(await books.balance(alice)).toMatchObject({ spent: 0.005, remaining: 0.245, queries: '1' });
  });

  test('the payment and the stored answer wait for the disk, even where the server would not', async () => {
    const alice = await books.newAnalyst();
    await books.sql(`
      CREATE FUNCTION durable() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN NEW.reason := concat_ws(' ', NEW.reason, current_setting('synchronous_commit')); RETURN NEW; END $$;
      CREATE TRIGGER durable BEFORE INSERT OR UPDATE ON pacsql.query_log FOR EACH ROW EXECUTE FUNCTION durable()`);
    const clients = await Promise.all([1, 2, 3, 4].map(() => books.pool.connect()));
    for (const client of clients) await client.query('SET synchronous_commit = off').finally(() => client.release());
    await books.ask(alice, 0.01);
    await books.sql('DROP FUNCTION durable CASCADE');
    expect(await books.run(`SHOW PRIVACY LOG FOR ${alice}`)).toMatchObject([{ reason: 'on on' }]);
  });

  test('a failure or a cancel keeps the whole ceiling', async () => {
    const alice = await books.newAnalyst();
    await expect(books.ask(alice, 0.01, { ceiling: 0.1, during: fail })).rejects.toThrow('upstream failed');
    const [work, controller] = [held(), new AbortController()];
    const asked = books.ask(alice, 0.01, { ceiling: 0.2, during: work.during, signal: controller.signal });
    await work.started;
    controller.abort(new Error('cancelled'));
    await expect(asked).rejects.toThrow('cancelled');
    expect(await books.spent(alice)).toBe(0.3);
    expect(await outcomesOf(alice)).toEqual(['failed', 'failed']);
  });

  test.each([0.1001, NaN, Infinity, -1])('a price of %s under a ceiling of 0.1 drops the answer', async (rho) => {
    const alice = await books.newAnalyst();
    const asking = { ceiling: 0.1, fingerprint: 'same' };
    await expect(books.ask(alice, rho, asking)).rejects.toThrow('not within its ceiling');
    expect(await books.spent(alice)).toBe(0.1);
    expect(await books.ask(alice, 0, asking)).not.toHaveProperty('ageSeconds');
  });

  test.each([NaN, Infinity, -1])('a ceiling of %s runs nothing', async (ceiling) => {
    const asked = books.ask(await books.newAnalyst(), 0, { ceiling, during: fail });
    await expect(asked).rejects.toThrow('a ceiling is not an amount');
  });

  test('a refusal reads nothing and changes nothing, for the role or its team', async () => {
    const team = await books.newTeam('0.25');
    const alice = await books.newAnalyst(team);
    await books.ask(alice, 0.7);
    const before = await books.balance(alice);
    await expect(books.ask(alice, 0, { ceiling: 0.4, during: fail })).rejects.toMatchObject({
      ...exhausted,
      fields: { detail: expect.stringContaining('may cost 40% of the budget, and 30% is left') },
    });
    await expect(books.ask(alice, 2, { during: fail })).rejects.toThrow('too small for this query');
    await expect(books.ask(alice, 0, { delta: 1e-4, during: fail })).rejects.toThrow('too small for this query');
    expect(await books.balance(alice)).toEqual(before);
    expect((await books.ask(alice, 0.3)).left?.rho).toBe(0);
    expect(await books.balance(alice)).toMatchObject({ used_percent: 100, exhausted: true });
  });

  test('the budget pays to its last part, in rho and in delta', async () => {
    expect(await books.askUntilRefused(await books.newAnalyst(), 0.05)).toBe(20);
    expect(await books.askUntilRefused(await books.newAnalyst(), 0.001, { delta: 1e-5 })).toBe(9);
  });

  test('concurrent queries on two proxies never overspend', async () => {
    const alice = await books.newAnalyst();
    const ledgers = [books.ledger, new Ledger(books.pool)];
    const asked = Array.from({ length: 60 }, (_, index) => books.ask(alice, 0.04, { ledger: ledgers[index % 2] }));
    expect((await Promise.allSettled(asked)).filter(({ status }) => status === 'fulfilled')).toHaveLength(25);
    expect(await books.spent(alice)).toBe(1);
  });

  test('the ceiling follows a change of budget at once, and so does its refusal', async () => {
    const alice = await books.newAnalyst();
    const ceiling = ({ rho }: Budget) => {
      if (rho < 2) throw new Refusal('needs a larger budget', { sqlstate: '53400' });
      return { rho: rho / 200, delta: 0 };
    };
    await expect(books.ask(alice, 0, { ceiling })).rejects.toThrow('needs a larger budget');
    await books.run(`ALTER ROLE ${alice} SET PRIVACY BUDGET 1`);
    await expect(books.ask(alice, 0, { ceiling, during: fail })).rejects.toThrow('upstream failed');
    await books.run(`ALTER ROLE ${alice} SET PRIVACY BUDGET 10`);
    await expect(books.ask(alice, 0, { ceiling, during: fail })).rejects.toThrow('upstream failed');
    expect(await books.spent(alice)).toBe(0.22);
    await books.run(`ALTER ROLE ${alice} SET PRIVACY BUDGET 0`);
    await expect(books.ask(alice, 0)).rejects.toThrow('is zero');
    expect(await outcomesOf(alice)).toEqual(['refused', 'failed', 'failed', 'refused']);
  });

  test('a query takes two round trips, and a replay one', async () => {
    const alice = await books.newAnalyst();
    await books.ask(alice, 0.01);
    let trips = 0;
    const count = () => void (trips += 1);
    books.pool.on('acquire', count);
    for (let asked = 0; asked < 2; asked += 1) await books.ask(alice, 0.01, { fingerprint: 'same' });
    books.pool.off('acquire', count);
    expect(trips).toBe(3);
  });

  test("a DBA's open transaction holds up no query of a role that has asked before", async () => {
    const alice = await books.newAnalyst();
    await books.ask(alice, 0.01);
    await books.run(`BEGIN; ALTER ROLE ${alice} SET PRIVACY BUDGET 0; ALTER ROLE ${alice} RESET PRIVACY SPENT`);
    await books.ask(alice, 0.01).finally(() => books.run('ROLLBACK'));
    expect(await books.spent(alice)).toBe(0.02);
  });

  test('queries that wait for a first declaration hold no connection, and then follow it', async () => {
    const [alice, bob] = [await books.newAnalyst(), await books.newAnalyst()];
    await books.run(`BEGIN; ALTER ROLE ${alice} SET PRIVACY BUDGET 2`);
    const waiting = Promise.all(Array.from({ length: 8 }, () => books.ask(alice, 0.01)));
    await books.ask(bob, 0.01).finally(() => books.run('COMMIT'));
    expect((await waiting).map(({ budget }) => budget.rho)).toEqual(Array(8).fill(8));
  });

  test('admins are logged, never charged, and always answered afresh', async () => {
    const dba = (await books.database.createLogin('dba', 'IN ROLE pacsql_admin')).user;
    for (const answer of [Buffer.from('first'), Buffer.from('second')]) {
      const paid = await books.ask(dba, 5, { session: { admin: true }, fingerprint: 'same', answer });
      expect(paid).toEqual({ answer, price: { rho: 5, delta: 0 }, budget: DEFAULT_BUDGET, left: undefined });
    }
    const entry = { outcome: 'answered', nats: 0 };
    expect(await books.run(`SHOW PRIVACY LOG FOR ${dba}`)).toMatchObject([entry, entry]);
  });
});

describe('replay', () => {
  const same = { fingerprint: 'same' };

  test('the same question is free, even once the budget has run out', async () => {
    const alice = await books.newAnalyst();
    const { answer } = await books.ask(alice, 1, same);
    expect(await books.ask(alice, 1, { ...same, during: fail })).toEqual({
      answer,
      ageSeconds: expect.any(Number),
      price: FREE,
      budget: DEFAULT_BUDGET,
      left: { rho: 0, delta: 9e-5 },
    });
    await books.run(`ALTER ROLE ${alice} SET PRIVACY BUDGET 0`);
    expect(await books.ask(alice, 1, same)).toMatchObject({ answer });
  });

  test('another role, setting or time zone makes another question; the notice setting does not', async () => {
    const [alice, bob] = [await books.newAnalyst(), await books.newAnalyst()];
    await books.ask(alice, 0, same);
    expect(await books.ask(bob, 0, same)).not.toHaveProperty('ageSeconds');
    expect(await books.ask(alice, 0, { ...same, settings: { pac_mi: 0.001 } })).not.toHaveProperty('ageSeconds');
    expect(await books.ask(alice, 0, { ...same, settings: { privacy_notice: false } })).toHaveProperty('ageSeconds');
    const session = { locale: { TimeZone: 'Asia/Tokyo' } };
    expect(await books.ask(alice, 0, { ...same, session })).not.toHaveProperty('ageSeconds');
  });

  test('a ttl of 0 pays afresh, and its answer supersedes the old one', async () => {
    const alice = await books.newAnalyst();
    await books.ask(alice, 0.01, same);
    const fresh = await books.ask(alice, 0.01, { ...same, settings: { privacy_answer_ttl: 0 } });
    expect(await books.ask(alice, 0.01, same)).toMatchObject({ answer: fresh.answer });
    expect(await books.spent(alice)).toBe(0.02);
  });

  test('an answer older than the ttl is asked again', async () => {
    const alice = await books.newAnalyst();
    await books.ask(alice, 0, same);
    await books.sql(`UPDATE pacsql.stored_answer SET answered_at = answered_at - interval '100 s'`);
    expect((await books.ask(alice, 0, same)).ageSeconds).toBeGreaterThanOrEqual(100);
    const impatient = { ...same, settings: { privacy_answer_ttl: 60 } };
    expect(await books.ask(alice, 0, impatient)).not.toHaveProperty('ageSeconds');
  });

  test('of thirty identical questions at once, one reads rows and pays, and all get its answer', async () => {
    const alice = await books.newAnalyst();
    let reads = 0;
    const during = () => Promise.resolve((reads += 1));
    const answers = await Promise.all(Array.from({ length: 30 }, () => books.ask(alice, 1, { ...same, during })));
    expect([reads, new Set(answers.map(({ answer }) => answer.toString())).size]).toEqual([1, 1]);
    expect(await books.balance(alice)).toMatchObject({ used_percent: 100, queries: '1' });
  });

  test('an identical question on another proxy pays for itself, or reads nothing', async () => {
    const alice = await books.newAnalyst();
    const [work, ledger] = [held(), new Ledger(books.pool)];
    const first = books.ask(alice, 0.6, { ...same, during: work.during });
    await work.started;
    await expect(books.ask(alice, 0.6, { ...same, ledger, during: fail })).rejects.toMatchObject(exhausted);
    work.end();
    await first;
  });

  test('one that waited pays in full if the first fails, and nothing if it is cancelled', async () => {
    const alice = await books.newAnalyst();
    const [work, first, waiter] = [held(), new AbortController(), new AbortController()];
    const failed = books.ask(alice, 0.1, { ...same, during: work.during, signal: first.signal });
    await work.started;
    const [cancelled, next] = [books.ask(alice, 0.1, { ...same, signal: waiter.signal }), books.ask(alice, 0.1, same)];
    waiter.abort(new Error('tired'));
    await expect(cancelled).rejects.toThrow('tired');
    first.abort(new Error('timed out'));
    await expect(failed).rejects.toThrow('timed out');
    expect(await next).not.toHaveProperty('ageSeconds');
    expect(await books.spent(alice)).toBe(0.2);
  });

  test('an oversized answer is delivered but not stored', async () => {
    const alice = await books.newAnalyst();
    await books.ask(alice, 0, { ...same, answer: Buffer.alloc(MAX_STORED_ANSWER_BYTES + 1) });
    expect(await books.ask(alice, 0, same)).not.toHaveProperty('ageSeconds');
  });

  test('past 64 MB the oldest answers go', async () => {
    const alice = await books.newAnalyst();
    const answer = Buffer.alloc(14 << 20);
    for (const fingerprint of 'abcde') await books.ask(alice, 0, { fingerprint, answer });
    expect(await books.ask(alice, 0, { fingerprint: 'a' })).not.toHaveProperty('ageSeconds');
    const { rows } = await books.sql('SELECT count(*)::int FROM pacsql.stored_answer WHERE length(answer) > 1e6');
    expect(rows).toEqual([{ count: 4 }]);
  });

  test('entries for replays are capped, and push out no other', async () => {
    const alice = await books.newAnalyst();
    await books.ask(alice, 0);
    await books.ask(alice, 2).catch(String);
    await books.sql(
      `INSERT INTO pacsql.query_log (login, role_name, asker, outcome, question)
       SELECT role_name, role_name, id, 'replayed', '' FROM pacsql.budget, generate_series(1, 10050) WHERE role_name = $1`,
      [alice],
    );
    await books.sql('SELECT pacsql.trim_ledger(id) FROM pacsql.budget WHERE role_name = $1', [alice]);
    const counted = 'SELECT outcome, count(*)::int FROM pacsql.query_log WHERE role_name = $1 GROUP BY 1 ORDER BY 1';
    expect((await books.sql(counted, [alice])).rows).toEqual([
      { outcome: 'answered', count: 1 },
      { outcome: 'refused', count: 1 },
      { outcome: 'replayed', count: 10000 },
    ]);
  });
});

describe('sharing stored answers', () => {
  const content = { cells: 'any text: \0 \ud800' };
  const labelled = { fingerprint: 'same', labels: { scopes: ['sales', 'x'.repeat(5000)], content } };

  async function teammates() {
    const team = await books.newTeam('1');
    return { team, alice: await books.newAnalyst(team), bob: await books.newAnalyst(team) };
  }

  test('a teammate gets the answer and its cells for nothing, and keeps their own when another asks afresh', async () => {
    const { team, alice, bob } = await teammates();
    const { answer } = await books.ask(alice, 0.1, labelled);
    expect(await books.ask(bob, 0.1, { ...labelled, during: fail })).toMatchObject({ answer, price: FREE });
    const stored = await books.ledger.storedFor(sessionOf(bob), ['towns', 'sales']);
    expect(stored).toEqual([{ id: expect.any(String), ageSeconds: expect.any(Number), content }]);
    expect(await books.ledger.readStored(sessionOf(bob), stored[0]!.id)).toEqual(answer);
    await books.ledger.replayed(sessionOf(bob), 'from cells');
    expect([await outcomesOf(bob), await books.spent(team)]).toEqual([['replayed', 'replayed'], 0.1]);

    const afresh = { ...labelled, settings: { privacy_answer_ttl: 0 } };
    await books.ask(bob, 0.1, afresh);
    expect(await books.ask(alice, 0.1, labelled)).toMatchObject({ answer });
    await books.ask(alice, 0.1, afresh);
    expect(await books.ledger.readStored(sessionOf(bob), stored[0]!.id)).toBeUndefined();
  });

  test('teammates who ask at once pay once', async () => {
    const { team, alice, bob } = await teammates();
    for (const role of [alice, bob]) await books.ask(role, 0);
    await Promise.all([alice, bob, alice, bob].map((role) => books.ask(role, 0.1, labelled)));
    expect(await books.spent(team)).toBe(0.1);
  });

  test('nobody gets one unless every budget that binds them paid for it', async () => {
    const { team, alice } = await teammates();
    const capped = await books.newAnalyst(team);
    await books.run(`ALTER ROLE ${capped} SET PRIVACY BUDGET 0.1`);
    const inTwo = await books.newAnalyst(`${team}, ${await books.newTeam('1')}`);
    const login = await books.newAnalyst(alice);
    await books.run(`ALTER ROLE ${login} SET PRIVACY BUDGET 0.1`);
    await books.ask(alice, 0.1, labelled);
    const [stored] = await books.ledger.storedFor(sessionOf(alice), ['sales']);
    const outsiders = [capped, inTwo, await books.newAnalyst()].map((role) => sessionOf(role));
    for (const session of [...outsiders, { ...sessionOf(login), role: alice }]) {
      expect(await books.ledger.storedFor(session, ['sales'])).toEqual([]);
      expect(await books.ledger.readStored(session, stored!.id)).toBeUndefined();
      const asked = books.ask(session.loginRole, 0.01, { ...labelled, session, during: fail });
      await expect(asked).rejects.toThrow('upstream failed');
    }
  });

  test('none is offered in another scope, under other settings, past the ttl, or while suspended', async () => {
    const { alice, bob } = await teammates();
    await books.ask(alice, 0.1, labelled);
    await books.sql(`UPDATE pacsql.stored_answer SET answered_at = answered_at - interval '100 s'`);
    expect(await books.ledger.storedFor(sessionOf(bob), ['towns'])).toEqual([]);
    for (const settings of [{ pac_mi: 0.001 }, { privacy_answer_ttl: 60 }, { privacy_answer_ttl: 0 }]) {
      expect(await books.ledger.storedFor(sessionOf(bob, settings), ['sales'])).toEqual([]);
    }
    const [stored] = await books.ledger.storedFor(sessionOf(bob), ['sales']);
    await books.ask(alice, 0, { during: () => Promise.reject(new MeasureFault()) }).catch(String);
    expect(await books.ledger.storedFor(sessionOf(bob), ['sales'])).toEqual([]);
    expect(await books.ledger.readStored(sessionOf(bob), stored!.id)).toBeUndefined();
    await expect(books.ledger.replayed(sessionOf(bob), 'from a view')).rejects.toThrow('suspended');
  });
});

describe('a failure that a row could have caused', () => {
  const fault = { during: () => Promise.reject(new MeasureFault()) };
  const suspended = (role: string) => ({
    message: expect.stringContaining(`suspended for role "${role}"`),
    fields: { sqlstate: '42501', hint: expect.stringContaining(`ALTER ROLE "${role}" RESUME PRIVACY`) },
  });

  test('pays in full and suspends the role, through a refill, until an admin resumes it', async () => {
    const [alice, bob] = [await books.newAnalyst(), await books.newAnalyst()];
    await expect(books.ask(alice, 0, { ceiling: 0.1, ...fault })).rejects.toMatchObject(suspended(alice));
    expect(books.suspensions.at(-1)).toMatchObject({ role: alice });
    expect(await books.balance(alice)).toMatchObject({ used_percent: 10, suspended_by: alice });
    await books.run(`ALTER ROLE ${alice} RESET PRIVACY SPENT; ALTER ROLE ${alice} SET PRIVACY BUDGET 1`);
    const elsewhere = { ledger: new Ledger(books.pool), during: fail };
    await expect(books.ask(alice, 0, elsewhere)).rejects.toMatchObject(suspended(alice));
    await books.ask(bob, 0);
    await books.run(`ALTER ROLE ${alice} RESUME PRIVACY`);
    await books.ask(alice, 0);
    expect(await outcomesOf(alice)).toEqual(['failed', 'refused', 'answered']);
  });

  test("stops the team's running statements here, drops their answers elsewhere, and spares others", async () => {
    const team = await books.newTeam('1');
    const [alice, bob, other] = [await books.newAnalyst(team), await books.newAnalyst(team), await books.newAnalyst()];
    const [here, there, spared] = [held(), held(), held()];
    const asked = Promise.allSettled([
      books.ask(bob, 0, { ceiling: 0.1, during: here.during }),
      books.ask(bob, 0, { ceiling: 0.1, during: there.during, ledger: new Ledger(books.pool), fingerprint: 'there' }),
      books.ask(other, 0, { during: spared.during }),
    ]);
    await Promise.all([here.started, there.started, spared.started]);
    await expect(books.ask(alice, 0, fault)).rejects.toMatchObject(suspended(alice));
    there.end();
    spared.end();
    const stopped = { reason: suspended(alice) };
    expect(await asked).toMatchObject([stopped, stopped, { status: 'fulfilled' }]);
    expect(await books.spent(team)).toBe(0.2);

    await books.run(`ALTER ROLE ${bob} RESUME PRIVACY`);
    expect(books.notices.at(-1)).toContain(`shares a budget with ${alice}, which is still suspended`);
    await expect(books.ask(bob, 0)).rejects.toMatchObject(suspended(alice));
    await books.run(`DROP ROLE ${alice}; ALTER ROLE ${alice} RESUME PRIVACY`);
    expect(await books.ask(bob, 0, { fingerprint: 'there' })).not.toHaveProperty('ageSeconds');
  });

  test('is recorded before the next query if it could not be at once', async () => {
    const alice = await books.newAnalyst();
    await books.sql('REVOKE EXECUTE ON FUNCTION pacsql.suspend FROM pacsql_service');
    await expect(books.ask(alice, 0, fault)).rejects.toThrow('permission denied');
    await expect(books.ask(alice, 0, { during: fail })).rejects.toThrow('permission denied');
    await books.sql('GRANT EXECUTE ON FUNCTION pacsql.suspend TO pacsql_service');
    await expect(books.ask(alice, 0)).rejects.toMatchObject(suspended(alice));
  });

  test('does not suspend an admin', async () => {
    const session = { admin: true };
    await expect(books.ask(books.dba.user, 0, { session, ...fault })).rejects.toBeInstanceOf(MeasureFault);
    await books.ask(books.dba.user, 0, { session });
  });
});

describe('roles', () => {
  test('a rename, a drop and re-create, and both in turn keep what was spent', async () => {
    const [alice, renamed] = [await books.newAnalyst(), uniqueName('renamed')];
    await books.ask(alice, 0.01);
    await books.sql(`ALTER ROLE ${alice} RENAME TO ${renamed}`);
    await books.ask(renamed, 0.01);
    await books.sql(`DROP ROLE ${renamed}; CREATE ROLE ${renamed} LOGIN IN ROLE pacsql_analyst`);
    await books.ask(renamed, 0.01);
    await books.sql(`ALTER ROLE ${renamed} RENAME TO ${alice}`);
    expect(await books.spent(alice)).toBe(0.03);
  });

  test('after a restore, names count and oids do not', async () => {
    const [alice, bob] = [await books.newAnalyst(), await books.newAnalyst()];
    await books.ask(alice, 0.01);
    const restore = 'UPDATE pacsql.budget SET home = 1, role_oid = $2::text::regrole WHERE role_name = $1';
    await books.sql(restore, [alice, bob]);
    await books.ask(bob, 0.02);
    expect([await books.spent(alice), await books.spent(bob)]).toEqual([0.01, 0.02]);
  });

  test('a team shares one budget, at any depth, and leaving it refills nothing', async () => {
    const [team, squad] = [await books.newTeam('1'), uniqueName('squad')];
    await books.sql(`CREATE ROLE ${squad} IN ROLE ${team}`);
    const [alice, bob] = [await books.newAnalyst(team), await books.newAnalyst(squad)];
    await books.ask(alice, 1.6);
    await books.ask(bob, 1.6);
    expect(await books.run(`SHOW PRIVACY BUDGET FOR ${bob}`)).toMatchObject([{ role: team, shared: true, spent: 0.8 }]);
    await expect(books.ask(bob, 0.81)).rejects.toThrow(`role "${team}" is exhausted`);
    await books.sql(`REVOKE ${team} FROM ${alice}`);
    await expect(books.ask(alice, 0.001)).rejects.toThrow(`role "${alice}" is exhausted`);
  });

  test("a member's own budget caps their part of the team's, and a query sees the strictest of both", async () => {
    const team = await books.newTeam('EPSILON 3 DELTA 1e-5');
    const [alice, bob] = [await books.newAnalyst(team), await books.newAnalyst(team)];
    await books.run(`ALTER ROLE ${alice} SET PRIVACY BUDGET 0.01`);
    expect((await books.ask(alice, 0.03)).budget).toEqual({ rho: 0.04, delta: 9e-6, order: 9 });
    await expect(books.ask(alice, 0.02)).rejects.toThrow(`role "${alice}" is exhausted`);
    await books.ask(bob, 0.02);
    expect(await books.spent(team)).toBe(0.05);
  });
});

describe('SET ROLE behind a shared login', () => {
  async function sharedLogin(teams?: string) {
    const people = [await books.newTeam('0.1', 'IN ROLE pacsql_analyst'), await books.newAnalyst()] as const;
    await books.run(`ALTER ROLE ${people[1]} SET PRIVACY BUDGET 0.2`);
    const login = await books.newAnalyst([...people, teams].filter(Boolean).join(), 'NOINHERIT');
    return { login, people, as: (role: string) => ({ session: { role }, fingerprint: role }) };
  }

  test('charges the person and the login, and nobody else, and both budgets bind', async () => {
    const { login, people, as } = await sharedLogin();
    const [first, second] = people;
    await books.ask(login, 0.3, as(first));
    await expect(books.ask(login, 0.2, { session: { role: first } })).rejects.toThrow(`role "${first}" is exhausted`);
    await expect(books.ask(login, 0.75, as(second))).rejects.toThrow(`role "${login}" is exhausted`);
    await books.ask(login, 0.5, as(second));
    expect([await books.spent(first), await books.spent(second)]).toEqual([0.3, 0.5]);
    expect(await books.run(`SHOW PRIVACY LOG FOR ${first} OUTCOME answered`)).toMatchObject([{ role: first, login }]);
    expect(await books.run(`SHOW PRIVACY LOG FOR ${login}`)).toHaveLength(4);
  });

  test("does not get a login out of its team's budget, nor into a new one", async () => {
    const team = await books.newTeam('0.05', 'IN ROLE pacsql_analyst');
    await books.newAnalyst(team);
    const { login, people, as } = await sharedLogin(team);
    await books.ask(login, 0.15, as(people[0]));
    for (const role of [people[1], team, 'pacsql_analyst']) {
      await expect(books.ask(login, 0.1, as(role))).rejects.toThrow(`role "${team}" is exhausted`);
    }
  });

  test("a person's large budget does not lift the login's own, whichever role it takes", async () => {
    const person = await books.newTeam('5', 'IN ROLE pacsql_analyst');
    const login = await books.newAnalyst(person, 'NOINHERIT');
    await books.ask(login, 0.9, { session: { role: person } });
    for (const role of [person, login, 'pacsql_analyst']) {
      await expect(books.ask(login, 0.2, { session: { role } })).rejects.toThrow(`role "${login}" is exhausted`);
    }
  });

  test("does not get a team's only member out of its budget", async () => {
    const [tight, wide] = [
      await books.newTeam('0.01', 'IN ROLE pacsql_analyst'),
      await books.newTeam('1', 'IN ROLE pacsql_analyst'),
    ];
    const member = await books.newAnalyst(`${tight}, ${wide}`);
    await books.ask(member, 0.03, { session: { role: wide } });
    expect([await books.spent(tight), await books.spent(wide)]).toEqual([0.03, 0.03]);
  });

  test('a fault stops everybody behind the login', async () => {
    const { login, people, as } = await sharedLogin();
    const during = () => Promise.reject(new MeasureFault());
    await expect(books.ask(login, 0, { ...as(people[0]), during })).rejects.toThrow('suspended');
    await expect(books.ask(login, 0, as(people[1]))).rejects.toThrow(`suspended for role "${people[0]}"`);
  });
});
