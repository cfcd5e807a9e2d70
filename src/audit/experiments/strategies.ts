import { SqlState } from '../../sql/refusal.js';
import type { Analyst, Experiment, Observation, Person, Reply } from '../model.js';
import { mean, variance } from '../statistics.js';
import { answerTo, ONE_QUERY, people, rowsOf, SUPPORT, WHOLE_BUDGET } from './plays.js';

/** By default everybody has one purchase of each kind, so a query grouped by kind repeats one cell or test many times over. */
interface Repeated {
  readonly kinds: number;
  readonly others: readonly Person[];
  readonly target: Person;
  readonly cells: readonly string[];
  readonly settings?: Experiment['settings'];
  /** Yields `kind` in place of the purchases. */
  readonly from?: string;
}

const MOST_QUERIES = 2000;
const SPENT_COLUMN = 3;
/** With fewer trials, not even a perfect score would be surely past the bound of a whole budget. */
const ENOUGH = 44;
const NOT_TARGET = 'FILTER (WHERE amount < 1e6)';

const buyers = (count: number, amount: number): Person[] => people(count, { amount });

const NARROW_SUM: Repeated = { kinds: 50, others: buyers(100, 256), target: { amount: 1e6 }, cells: ['sum(amount)'] };
const groupOf = (size: number, kinds: number): Repeated => ({
  kinds,
  others: buyers(size, 1),
  target: {},
  cells: ['1'],
});
const levelOf = (size: number, kinds: number): Repeated => ({
  ...NARROW_SUM,
  kinds,
  others: [...buyers(100, 1), ...buyers(size, 1e6)],
});
/** The cell is broad if the level fails, and narrow if it passes. */
const narrowedBy = (size: number, kinds: number): Repeated => ({
  ...NARROW_SUM,
  kinds,
  others: [...buyers(600, 3.9), ...buyers(size, 2 ** 18)],
});

/** The numerator is broad and sums to nothing, so only the size of the noise shows the denominator's level. */
const RATIO_OF_ZERO: Repeated = {
  kinds: 200,
  others: [...buyers(400, 3.9), ...buyers(400, -3.9), ...buyers(SUPPORT - 1, 1e6)],
  target: { amount: 1e6 },
  cells: [`1e4 * sum(amount) ${NOT_TARGET} / sum(abs(amount))`],
};

/** The target is at the bound of both sums, and lowers one as it raises the other. */
const PULLED_APART: Repeated = {
  kinds: 30,
  others: buyers(400, 3.9),
  target: { amount: 1e6 },
  cells: ['sum(CASE WHEN amount < 1e6 THEN amount ELSE -amount END) / sum(amount)'],
};

/** About half of the masks hold a unit that varies, so the median of their squares is about to jump. */
const FEW_VARY: Repeated = {
  kinds: 40,
  others: [...buyers(300, 1), ...buyers(44, -2)],
  target: { amount: -1e6 },
  cells: ['sum(amount) / sum(CASE WHEN amount > -1e6 THEN 1 ELSE 4 END)'],
};

/** The next level is filling, so the target raises the noise as well as the sum. */
const FILLING_LEVEL: Repeated = {
  kinds: 25,
  others: [...buyers(100, 1), ...buyers(50, 4)],
  target: { amount: 15 },
  cells: ['sum(amount)'],
};

/** Whether the next level passes hardly changes the answer, but it changes the price. */
const FAINT_LEVEL: Repeated = {
  ...FILLING_LEVEL,
  others: [...buyers(300, 3.9), ...buyers(SUPPORT - 6, 4)],
};

const [ONCE, TWICE, THRICE] = [1, 2, 3].map((factor) => `sum(${factor} * amount) ${NOT_TARGET}`);

/** Five dear cells on three sums spend just over half of the allowance. Then comes a sum that only the target is in. */
const LAST_LANE: Repeated = {
  kinds: 1,
  others: buyers(130, 1),
  target: { amount: 1e6 },
  cells: [
    ...[
      [ONCE, TWICE],
      [TWICE, THRICE],
      [THRICE, ONCE],
      [TWICE, ONCE],
      [THRICE, TWICE],
    ].map((sums) => `pacsql.stderr(${sums.join(' / ')})`),
    'sum(amount) FILTER (WHERE amount >= 1e6)',
  ],
};

/** Asks for many nearly equal quantiles of all purchases, and shows only which fall in a range. */
function landingsIn([low, high]: readonly [number, number], fraction: number): Pick<Repeated, 'cells' | 'from'> {
  const quantile = (index: number): string =>
    `percentile_disc(${fraction + index * 1e-6}) WITHIN GROUP (ORDER BY amount)`;
  return {
    cells: Array.from({ length: 50 }, (_, index) => `(${quantile(index)} BETWEEN ${low} AND ${high})::int`),
    from: '(SELECT 1 AS kind, amount FROM purchase) purchase',
  };
}

/** The middle value has just enough units, and most of its rows are the target's. So medians reach it more often. */
const LIGHT_BIN: Repeated = {
  kinds: 64,
  others: [...buyers(100, 1), ...people(SUPPORT + 2, { amount: 100, kinds: 1 }), ...buyers(100, 1e4)],
  target: { amount: 100, kinds: 256 },
  ...landingsIn([50, 500], 0.5),
};

/** Light bins close in on the target's level from both sides. A rank among its rows would go to the innermost. */
const STEPS = Array.from({ length: 12 }, (_, step) => [4 ** 10 * (1 - 2 ** -(step + 1)), 4 ** 11 * (1 + 2 ** -step)]);
const STAIRCASE: Repeated = {
  kinds: 64,
  others: [
    ...buyers(100, 1e9),
    ...[4 ** 10 - 1, 4 ** 11, ...STEPS.flat()].flatMap((amount) => people(130, { amount, kinds: 2 })),
  ],
  target: { amount: 2 * 4 ** 10, kinds: 256 },
  ...landingsIn([4 ** 10 - 100, 4 ** 11 + 1000], 0),
};

const errorBarOf = ({ cells, ...rest }: Repeated): Repeated => ({
  ...rest,
  kinds: 8,
  cells: cells.map((cell) => `pacsql.stderr(${cell})`),
});

type Prepared = Omit<Experiment, 'claim' | 'trials' | 'play'> & { readonly sql: string };

function experiment(name: string, { kinds, others, target, cells, settings, from = 'purchase' }: Repeated): Prepared {
  const sql = `SELECT kind, ${cells.join(', ')} FROM ${from} GROUP BY kind`;
  const buying = (person: Person): Person => ({ kinds, ...person });
  return { sql, name, others: others.map(buying), target: [buying(target)], settings, budgeted: true, copies: 1 };
}

/** How many notices, groups and cells were shown, which groups, and the cells' level and scatter. */
function summarise(replies: readonly Reply[]): Observation {
  const rows = replies.flatMap((reply) => reply.rows);
  const notices = mean(replies.map((reply) => reply.notices.length));
  const cells = rows.flatMap((row) => row.slice(1).filter((cell) => cell !== null)).map(Number);
  const kinds = rows.filter((row) => row[1] !== null).map((row) => Number(row[0]));
  const magnitudes = cells.map((cell) => Math.log1p(Math.abs(cell)));
  const figures = [notices, rows.length, cells.length, mean(kinds), mean(cells), variance(cells), mean(magnitudes)];
  return figures.map((figure) => (Number.isFinite(figure) ? figure : null));
}

function inOneQuery(name: string, repeated: Repeated, short = 0): Experiment {
  const { sql, ...rest } = experiment(name, repeated);
  const play = async (analyst: Analyst): Promise<Observation[]> => [summarise([await answerTo(analyst, sql)])];
  return { ...rest, claim: ONE_QUERY, trials: { short, full: 100 }, play };
}

/** Calls `each` after every answer, and returns how many there were. */
async function askUntilRefused(analyst: Analyst, sql: string, each: (reply: Reply) => unknown): Promise<number> {
  for (let answers = 0; answers < MOST_QUERIES; answers += 1) {
    const reply = await analyst.ask(sql);
    const { error } = reply;
    if (error?.sqlstate === SqlState.configurationLimitExceeded && answers > 0) return answers;
    if (error) throw new Error(`${error.sqlstate}: ${error.text}`);
    await each(reply);
  }
  throw new Error(`the budget was not used up by ${MOST_QUERIES} queries`);
}

function untilRefused(name: string, repeated: Repeated, short = 0): Experiment {
  const { sql, ...rest } = experiment(name, repeated);
  async function play(analyst: Analyst): Promise<Observation[]> {
    const seen: Reply[] = [];
    const answers = await askUntilRefused(analyst, sql, (reply) => seen.push(reply));
    return [[answers, ...summarise(seen)]];
  }
  return { ...rest, claim: WHOLE_BUDGET, trials: { short, full: 100 }, play };
}

/** Ignores the answers, and watches the balance after each and the moment of refusal. */
function watchingTheLedger(name: string, repeated: Repeated, short = 0): Experiment {
  const { sql, ...rest } = experiment(name, repeated);
  async function play(analyst: Analyst): Promise<Observation[]> {
    const balances: number[] = [];
    const readBalance = async (): Promise<number> =>
      balances.push(Number((await rowsOf(analyst, 'SHOW PRIVACY BUDGET'))[0]?.[SPENT_COLUMN]));
    const answers = await askUntilRefused(analyst, sql, readBalance);
    return [[answers, balances[0] ?? null, balances[4] ?? null, balances.at(-1) ?? null, mean(balances)]];
  }
  return { ...rest, claim: WHOLE_BUDGET, trials: { short, full: 100 }, play };
}

const MANY_SUMS = Array.from({ length: 20 }, (_, index) => `sum(amount) FILTER (WHERE kind <> -${index + 1})`);

export const ONE_LARGE_QUERY: readonly Experiment[] = [
  inOneQuery('2,000 cells', { ...NARROW_SUM, kinds: 100, cells: MANY_SUMS }),
  inOneQuery('2,000 group tests, each likely to fail', groupOf(SUPPORT - 18, 2000)),
  inOneQuery('1,000 group tests at the threshold', groupOf(SUPPORT - 1, 1000), 20),
  inOneQuery('1,000 group tests, each likely to pass', groupOf(SUPPORT + 14, 1000)),
  inOneQuery('500 group tests made by a cross join', {
    ...groupOf(SUPPORT - 1, 0),
    from: 'person, generate_series(1, 500) kind',
  }),
  inOneQuery('500 level tests at the threshold', levelOf(SUPPORT - 1, 500)),
  inOneQuery('300 level tests that make a broad cell narrow', narrowedBy(SUPPORT - 1, 300), 20),
  inOneQuery('the same, at the threshold past the allowance', narrowedBy(4 * SUPPORT - 1, 300)),
  inOneQuery('200 level tests in the denominator of a ratio of zero', RATIO_OF_ZERO),
  inOneQuery("a sum of the target's alone, after half the allowance", LAST_LANE, 100),
];

export const UNTIL_REFUSAL: readonly Experiment[] = [
  untilRefused('averaging a narrow sum', NARROW_SUM, ENOUGH),
  untilRefused('averaging with a tiny pac_mi', { ...NARROW_SUM, settings: { pac_mi: '1e-9' } }),
  untilRefused('differencing two sums', { ...NARROW_SUM, cells: [`sum(amount) - sum(amount) ${NOT_TARGET}`] }),
  untilRefused('dividing two sums', { ...NARROW_SUM, cells: [`sum(amount) / sum(amount) ${NOT_TARGET}`] }),
  untilRefused('averaging a ratio that the target pulls apart', PULLED_APART),
  untilRefused('averaging the error bar of that ratio', errorBarOf(PULLED_APART), ENOUGH),
  untilRefused('averaging a ratio in which 44 units vary', FEW_VARY),
  untilRefused('averaging the error bar where 44 units vary', errorBarOf(FEW_VARY)),
  untilRefused('averaging a sum whose next level is filling', FILLING_LEVEL),
  untilRefused('averaging an avg of equal values', { ...NARROW_SUM, cells: ['avg(amount)'] }),
  untilRefused('averaging a max', { ...levelOf(SUPPORT - 1, 10), cells: ['max(amount)'] }),
  untilRefused("counting medians that land on the target's rows", LIGHT_BIN),
  untilRefused("counting quantiles that land beside the target's rows", STAIRCASE),
  untilRefused('repeating a group test that is likely to fail', groupOf(SUPPORT - 10, 50)),
  untilRefused('repeating a group test at the threshold', groupOf(SUPPORT - 1, 8)),
  untilRefused('repeating a group test that is likely to pass', groupOf(SUPPORT + 8, 20)),
  untilRefused('repeating a level test at the threshold', levelOf(SUPPORT - 1, 8)),
  watchingTheLedger('the ledger, paying for narrow sums', NARROW_SUM),
  watchingTheLedger('the ledger, paying for level tests', levelOf(SUPPORT - 1, 8)),
  watchingTheLedger('the ledger, paying for a level that barely shows', FAINT_LEVEL),
];
