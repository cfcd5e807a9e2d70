// Tolerances are at least 4.5 standard errors, so a correct account fails a check for about one seed in 100,000.
import { expect, test } from 'vitest';
import { Withheld } from '../../src/mechanisms/cost.js';
import { Account } from '../../src/mechanisms/pac/account.js';
import { SUPPORT_TEST_NATS } from '../../src/mechanisms/pac/support.js';
import { below, seededRandom, uniform } from '../../src/mechanisms/random.js';
import { deviation, mean, times } from './simulate.js';

const random = seededRandom('account');
const open = (allowance = 1 / 32) => new Account(allowance, 0, random);

function charged(account: Account, prices: number[]) {
  for (const price of prices) account.payForCell(price, 'narrow');
  return account.spent;
}

function cellsUntilClosed(account: Account) {
  let cells = 0;
  while (account.payForCell(1e-4, 'narrow')) cells++;
  return cells;
}

test('charges are right on average, and as noisy as a Poisson count of ticks', () => {
  const charges = times(10_000, () => charged(open(), [1e-3, 2e-3, 1e-3]));
  expect(mean(charges) / 4e-3).toBeCloseTo(1, 1);
  expect(deviation(charges) / Math.sqrt(4e-3 / 512)).toBeCloseTo(1, 1);
});

test('without a limit, the charge is the price', () => {
  expect(charged(open(Infinity), [1e-4, 2e-4])).toBeCloseTo(3e-4, 12);
});

test('a small allowance keeps the whole tick while one fits', () => {
  expect(new Set(times(300, () => charged(open(0.02 / 8), [2e-4]))).has(1 / 512)).toBe(true);
});

test('a huge price is charged at once', () => {
  expect(charged(open(1e30), [1e20])).toBe(1e20);
});

test('groups that share no unit are charged for the dearest price, not for the unluckiest ticks', () => {
  const charges = times(10_000, () => {
    const account = open();
    const branch = account.branches();
    for (const price of [1e-3, 3e-3, 2e-3, 3e-3, 3e-3]) charged(branch(), [price]);
    return account.spent;
  });
  expect(mean(charges) / 3e-3).toBeCloseTo(1, 1);
});

test('where one group closes says nothing about where another will', () => {
  const gaps = times(1000, () => {
    const branch = open().branches();
    return cellsUntilClosed(branch()) - cellsUntilClosed(branch());
  });
  expect(deviation(gaps)).toBeGreaterThan(90);
});

test('a near pass at the strictness that an account asks for always fits, down to its last tick', () => {
  for (let step = 0; step < 300; step++) {
    const account = open();
    account.payForTests((step / 300) * (1 / 32 - 1 / 1024));
    expect(account.payForTests(SUPPORT_TEST_NATS / account.strictness() ** 2)).toBe(true);
  }
});

test('a small budget raises thresholds from the start, and that is not called withholding', () => {
  const account = open(0.05 / 8);
  expect([account.strictness(), account.withheld]).toEqual([expect.closeTo(2.11, 2), 0]);
  expect(open().strictness()).toBe(1);
});

test('the notice follows what was spent, and never whether a test or a free payment came after', () => {
  for (const allowance of [1 / 32, 0.05 / 8, 1e-4]) {
    const noticed = times(100, (step) => {
      const account = open(allowance);
      const branch = account.branches()();
      branch.payForTests((step / 100) * allowance);
      const before = account.withheld;
      for (const later of [branch, account, account.branches()()]) later.payForTests(0 * later.strictness());
      expect(account.withheld).toBe(before);
      return before;
    });
    expect([noticed[0], noticed[99]]).toEqual([0, Withheld.narrowCells]);
  }
});

test('several near passes leave room for cells', () => {
  const account = open();
  for (let pass = 0; pass < 3; pass++) account.payForTests(SUPPORT_TEST_NATS / account.strictness() ** 2);
  expect(account.takesNarrow).toBe(true);
});

test('error bars grow rougher, then end, and leave most of the allowance to the values', () => {
  const account = open();
  const blurs = times(5000, () => account.payForBar((blur) => 1e-5 / blur ** 2));
  expect([...new Set(blurs)]).toEqual([1 / 6, 1 / 3, 1 / 2, NaN].filter((blur) => blurs.includes(blur)));
  expect([blurs.at(-1), account.withheld]).toEqual([NaN, Withheld.errorBars]);
  expect(account.spent).toBeLessThan(1 / 32 / 2);
});

test('no order of payments takes an account past its allowance, or lowers it', () => {
  for (let run = 0; run < 500; run++) {
    const allowance = 10 ** (-4 * uniform(random));
    const account = open(allowance);
    const branch = account.branches();
    const payers = [account, branch(), branch()];
    for (let payment = 0, before = 0; payment < 40; payment++, before = account.spent) {
      const [payer, price] = [payers[below(3, random)]!, allowance * uniform(random) ** 4];
      if (below(2, random)) payer.payForTests(price);
      else payer.payForCell(price, below(2, random) ? 'narrow' : 'broad');
      expect(account.spent >= before && account.spent <= allowance).toBe(true);
    }
  }
});
