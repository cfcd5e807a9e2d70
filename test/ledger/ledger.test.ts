import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { MAX_STORED_ANSWER_BYTES } from '../../src/ledger/ledger.js';
import { uniqueName } from '../support/database.js';
import { type Books, cost, DEPOSIT, openBooks, sessionOf } from './support.js';

let books: Books;
beforeAll(async () => void (books = await openBooks()));
afterAll(() => books.close());

const sql = (text: string, values?: unknown[]) => books.database.client.query(text, values);
const newAnalyst = async (teams?: string) => (await books.analyst(teams)).user;
const exhausted = { message: expect.stringMatching(/is exhausted$/), fields: { sqlstate: '53400' } };
const fail = () => Promise.reject(new Error('upstream failed'));

describe('charging', () => {
  test('the deposit is committed before the work, and the whole cost before the answer', async () => {
    const alice = await newAnalyst();
    const during = async () => expect(await books.balance(alice)).toMatchObject({ spent: DEPOSIT });
    await books.ask(alice, { nats: 0.01, pacTotal: 0.5 }, { during });
    expect(await books.balance(alice)).toMatchObject({ spent: 0.01, remaining: 0.24, pac_total: 0.5, queries: '1' });
  });

  test('a budget held by an open transaction gives an error, before or after the work, and no answer', async () => {
    const alice = await newAnalyst();
    const locked = { fields: { sqlstate: '55P03' } };
    let later: Promise<void> | undefined;
    const during = async () => {
      await sql('BEGIN');
      await books.run(`ALTER ROLE "${alice}" RESET PRIVACY SPENT`);
      later = expect(books.ask(alice, { nats: 0.01 })).rejects.toMatchObject(locked);
    };
    await expect(books.ask(alice, { nats: 0.01 }, { during })).rejects.toMatchObject(locked);
    await later;
    await sql('ROLLBACK');
    expect(await books.balance(alice)).toMatchObject({ spent: DEPOSIT });
  });

  test('an answer never costs less than its deposit', async () => {
    const alice = await newAnalyst();
    await books.ask(alice, { nats: 0 });
    expect((await books.balance(alice)).spent).toBe(DEPOSIT);
  });

  test('a failure pays what it had run up', async () => {
    const alice = await newAnalyst();
    await expect(books.ask(alice, { nats: 0.02 }, { during: fail })).rejects.toThrow('upstream failed');
    expect((await books.balance(alice)).spent).toBe(0.02);
  });

  test('a failure of unmetered work pays the allowance, an eighth of the budget', async () => {
    const alice = await newAnalyst();
    const asked = { session: sessionOf(alice), question: 'q', fingerprint: 'f', upfront: cost({ nats: DEPOSIT }) };
    const work = ({ nats }: { nats: number }) => Promise.reject(new Error(`allowed ${nats}`));
    await expect(books.ledger.answer(asked, work)).rejects.toThrow('allowed 0.03125');
    expect((await books.balance(alice)).spent).toBe(1 / 32);
  });

  test('an error that cannot be paid for is withheld too', async () => {
    const alice = await newAnalyst();
    await expect(books.ask(alice, { nats: 0.3 }, { during: fail })).rejects.toMatchObject(exhausted);
  });

  test.each([NaN, Infinity])('a cost of %s delivers nothing', async (nats) => {
    await expect(books.ask(await newAnalyst(), { nats })).rejects.toThrow();
  });

  test('refusal comes in the last tenth, at a point that varies, and is final', async () => {
    const counts = [];
    for (let round = 0; round < 8; round += 1) {
      const alice = await newAnalyst();
      await books.ask(alice, { nats: 0.22 });
      counts.push(await books.askUntilRefused(alice, { nats: 0.001 }));
      await expect(books.ask(alice, { nats: 0 }, { during: fail })).rejects.toMatchObject(exhausted);
    }
    expect(Math.min(...counts)).toBeGreaterThanOrEqual(5);
    expect(Math.max(...counts)).toBeLessThanOrEqual(30);
    // Eight equal draws of 25 values: 2e-10.
    expect(new Set(counts).size).toBeGreaterThan(1);
  });

  test('concurrent queries that fit are all answered, and those that do not never overspend', async () => {
    const alice = await newAnalyst();
    const burst = (nats: number) => Promise.allSettled(Array.from({ length: 60 }, () => books.ask(alice, { nats })));
    expect((await burst(0.001)).map((each) => each.status)).not.toContain('rejected');
    const answered = (await burst(0.01)).filter((each) => each.status === 'fulfilled').length;
    const { spent } = await books.balance(alice);
    expect(answered).toBeGreaterThanOrEqual(15);
    expect(spent).toBeGreaterThanOrEqual(0.06 + answered * 0.01 - 1e-9);
    expect(spent).toBeLessThanOrEqual(0.25);
  });

  test('a deposit over an eighth is refused without closing the budget', async () => {
    const alice = await newAnalyst();
    const asked = { session: sessionOf(alice), question: 'q', fingerprint: 'f', upfront: cost({ nats: 0.04 }) };
    await expect(books.ledger.answer(asked, fail)).rejects.toThrow('too small for this query');
    expect(await books.balance(alice)).toMatchObject({ spent: 0, exhausted: false });
  });

  test('admins are logged, never charged, and always answered afresh', async () => {
    const dba = (await books.database.createLogin('dba', 'IN ROLE pacsql_admin')).user;
    const asked = { session: sessionOf(dba, {}, true), question: 'q', fingerprint: 'f', upfront: cost({ nats: 1 }) };
    for (const text of ['first', 'second']) {
      const paid = await books.ledger.answer(asked, async ({ nats }) => ({
        answer: Buffer.from(`${text} ${nats}`),
        cost: cost({ nats: 1 }),
      }));
      expect(paid).toEqual({ answer: Buffer.from(`${text} Infinity`) });
    }
    const entry = { outcome: 'answered', nats: 0 };
    expect(await books.run(`SHOW PRIVACY LOG FOR ${dba}`)).toMatchObject([entry, entry]);
  });
});

describe('replay', () => {
  const same = { fingerprint: 'same' };

  test('the same question is free, even once the budget has run out', async () => {
    const alice = await newAnalyst();
    const first = await books.ask(alice, { nats: 0.01 }, same);
    await expect(books.ask(alice, { nats: 1 })).rejects.toMatchObject(exhausted);
    const { spent } = await books.balance(alice);
    expect(await books.ask(alice, { nats: 0.01 }, { ...same, during: fail })).toEqual({
      answer: first.answer,
      ageSeconds: expect.any(Number),
    });
    expect((await books.balance(alice)).spent).toBe(spent);
  });

  test('another role, setting or time zone makes another question; the notice setting does not', async () => {
    const [alice, bob] = [await newAnalyst(), await newAnalyst()];
    await books.ask(alice, {}, same);
    expect(await books.ask(bob, {}, same)).not.toHaveProperty('ageSeconds');
    expect(await books.ask(alice, {}, { ...same, settings: { pac_mi: 0.001 } })).not.toHaveProperty('ageSeconds');
    expect(await books.ask(alice, {}, { ...same, settings: { privacy_notice: false } })).toHaveProperty('ageSeconds');
    const session = { ...sessionOf(alice), locale: { TimeZone: 'Asia/Tokyo' } };
    const inTokyo = books.ledger.answer({ session, question: 'q', ...same, upfront: cost({}) }, fail);
    await expect(inTokyo).rejects.toThrow('upstream failed');
  });

  test('a ttl of 0 pays afresh, and its answer supersedes the old one', async () => {
    const alice = await newAnalyst();
    await books.ask(alice, { nats: 0.01 }, same);
    const fresh = await books.ask(alice, { nats: 0.01 }, { ...same, settings: { privacy_answer_ttl: 0 } });
    expect(await books.ask(alice, { nats: 0.01 }, same)).toMatchObject({ answer: fresh.answer });
    expect((await books.balance(alice)).spent).toBe(0.02);
  });

  test('an answer older than the ttl is asked again', async () => {
    const alice = await newAnalyst();
    await books.ask(alice, {}, same);
    await sql(`UPDATE pacsql.stored_answer SET answered_at = answered_at - interval '100 s'`);
    expect((await books.ask(alice, {}, same)).ageSeconds).toBeGreaterThanOrEqual(100);
    const impatient = { ...same, settings: { privacy_answer_ttl: 60 } };
    expect(await books.ask(alice, {}, impatient)).not.toHaveProperty('ageSeconds');
  });

  test.each([
    [{ nats: 0.03 }, { spent: 0.03 }],
    [{ epsilon: 4, rho: 8 }, { epsilon_spent: 4 }],
  ])('thirty concurrent twins costing %o get one answer and pay once', async (price, balance) => {
    const alice = await newAnalyst();
    const answers = await Promise.all(Array.from({ length: 30 }, () => books.ask(alice, price, same)));
    expect(new Set(answers.map((each) => each.answer.toString())).size).toBe(1);
    expect(await books.balance(alice)).toMatchObject({ ...balance, queries: '1' });
  });

  test('a twin that came in on the deposit of a failed one pays in full', async () => {
    const alice = await newAnalyst();
    const price = { epsilon: 2, rho: 2 };
    let second: Promise<unknown> | undefined;
    const first: Promise<unknown> = books.ask(alice, price, {
      ...same,
      during: () =>
        new Promise((_, reject) => {
          second = books.ask(alice, price, { ...same, during: () => (reject(new Error('x')), first.catch(String)) });
        }),
    });
    await expect(first).rejects.toThrow('x');
    await second;
    expect((await books.balance(alice)).epsilon_spent).toBe(4);
  });

  test('an oversized answer is delivered but not stored', async () => {
    const alice = await newAnalyst();
    await books.ask(alice, {}, { ...same, answer: Buffer.alloc(MAX_STORED_ANSWER_BYTES + 1) });
    expect(await books.ask(alice, {}, same)).not.toHaveProperty('ageSeconds');
  });

  test('past 64 MB the oldest answers go', async () => {
    const alice = await newAnalyst();
    const answer = Buffer.alloc(14 << 20);
    for (const fingerprint of 'abcde') await books.ask(alice, {}, { fingerprint, answer });
    expect(await books.ask(alice, {}, { fingerprint: 'a' })).not.toHaveProperty('ageSeconds');
    const { rows } = await sql('SELECT count(*)::int FROM pacsql.stored_answer WHERE length(answer) > 1e6');
    expect(rows).toEqual([{ count: 4 }]);
  });

  test('free log entries are capped, and paid ones kept', async () => {
    const alice = await newAnalyst();
    await books.ask(alice, {});
    await sql(
      `INSERT INTO pacsql.query_log (role_name, asker, mode, outcome, question)
       SELECT role_name, id, 'pac', 'replayed', '' FROM pacsql.budget, generate_series(1, 10050) WHERE role_name = $1`,
      [alice],
    );
    await sql('SELECT pacsql.trim_ledger(id) FROM pacsql.budget WHERE role_name = $1', [alice]);
    const counted = 'SELECT outcome, count(*)::int FROM pacsql.query_log WHERE role_name = $1 GROUP BY 1 ORDER BY 1';
    expect((await sql(counted, [alice])).rows).toEqual([
      { outcome: 'answered', count: 1 },
      { outcome: 'replayed', count: 10000 },
    ]);
  });
});

describe('differential privacy', () => {
  const laplace = (epsilon: number) => ({ epsilon, rho: epsilon * Math.tanh(epsilon / 2) });

  /** The exact delta at `budget` of `count` epsilon-DP answers (Kairouz, Oh and Viswanath, 2015). */
  function optimalDelta(count: number, epsilon: number, budget: number) {
    const truthful = 1 / (1 + Math.exp(-epsilon));
    let [delta, chance] = [0, truthful ** count];
    for (let lies = 0; lies <= count; lies += 1) {
      delta += chance * Math.max(0, 1 - Math.exp(budget - (count - 2 * lies) * epsilon));
      chance *= ((count - lies) / (lies + 1)) * ((1 - truthful) / truthful);
    }
    return delta;
  }

  test('large epsilons add up, and a smaller one may follow a refusal', async () => {
    const alice = await newAnalyst();
    expect(await books.askUntilRefused(alice, laplace(3))).toBe(3);
    expect(await books.askUntilRefused(alice, laplace(0.5))).toBe(2);
    expect(await books.balance(alice)).toMatchObject({ epsilon_spent: 10, used_percent: 100 });
  });

  test('small epsilons compose to within a fifth of the optimal count, and never past it', async () => {
    const count = await books.askUntilRefused(await newAnalyst(), laplace(0.15));
    expect(optimalDelta(count, 0.15, 10)).toBeLessThanOrEqual(1e-5);
    expect(optimalDelta(Math.ceil(count * 1.2), 0.15, 10)).toBeGreaterThan(1e-5);
  });

  test('deltas may use nine tenths of the budget', async () => {
    expect(await books.askUntilRefused(await newAnalyst(), { ...laplace(0.01), delta: 1e-5 })).toBe(9);
  });

  test('the modes draw on one budget', async () => {
    const [alice, bob] = [await newAnalyst(), await newAnalyst()];
    await books.ask(alice, { nats: 0.125 });
    expect(await books.askUntilRefused(alice, laplace(2))).toBe(2);
    await books.ask(bob, laplace(8));
    expect(await books.askUntilRefused(bob, { nats: 0.02 })).toBeLessThanOrEqual(2);
  });
});

describe('roles', () => {
  test('a rename, a drop and re-create, and both in turn keep what was spent', async () => {
    const [alice, renamed] = [await newAnalyst(), uniqueName('renamed')];
    await books.ask(alice, { nats: 0.01 });
    await sql(`ALTER ROLE ${alice} RENAME TO ${renamed}`);
    await books.ask(renamed, { nats: 0.01 });
    await sql(`DROP ROLE ${renamed}; CREATE ROLE ${renamed} LOGIN IN ROLE pacsql_analyst`);
    await books.ask(renamed, { nats: 0.01 });
    await sql(`ALTER ROLE ${renamed} RENAME TO ${alice}`);
    expect((await books.balance(alice)).spent).toBe(0.03);
  });

  test('after a restore, names count and oids do not', async () => {
    const [alice, bob] = [await newAnalyst(), await newAnalyst()];
    await books.ask(alice, { nats: 0.01 });
    await sql('UPDATE pacsql.budget SET home = 1, role_oid = $2::text::regrole WHERE role_name = $1', [alice, bob]);
    await books.ask(bob, { nats: 0.02 });
    expect([(await books.balance(alice)).spent, (await books.balance(bob)).spent]).toEqual([0.01, 0.02]);
  });

  test('a team shares one budget, at any depth, and leaving it refills nothing', async () => {
    const [team, squad] = [uniqueName('team'), uniqueName('squad')];
    await sql(`CREATE ROLE ${team}; CREATE ROLE ${squad} IN ROLE ${team}`);
    await books.run(`ALTER ROLE ${team} SET PRIVACY BUDGET 1`);
    const [alice, bob] = [await newAnalyst(team), await newAnalyst(squad)];
    await books.ask(alice, { nats: 0.4 });
    await books.ask(bob, { nats: 0.4 });
    expect(await books.run(`SHOW PRIVACY BUDGET FOR ${bob}`)).toMatchObject([{ role: team, shared: true, spent: 0.8 }]);
    await expect(books.ask(bob, { nats: 0.21 })).rejects.toThrow(`role "${team}" is exhausted`);
    await sql(`REVOKE ${team} FROM ${alice}`);
    await expect(books.ask(alice, {})).rejects.toThrow(`role "${alice}" is exhausted`);
  });

  test("a member's own budget caps their part of the team's", async () => {
    const team = uniqueName('team');
    await sql(`CREATE ROLE ${team}`);
    const [alice, bob] = [await newAnalyst(team), await newAnalyst(team)];
    await books.run(`ALTER ROLE ${team} SET PRIVACY BUDGET 1`);
    await books.run(`ALTER ROLE ${alice} SET PRIVACY BUDGET 0.1`);
    await expect(books.ask(alice, { nats: 0.11 })).rejects.toThrow(`role "${alice}" is exhausted`);
    await books.ask(bob, { nats: 0.11 });
    expect((await books.balance(team)).spent).toBe(0.11 + DEPOSIT);
  });
});
