import type { PrivacyMode } from '../../settings/model.js';
import type { Experiment } from '../model.js';
import { alone, grouped, people, spread } from './plays.js';

const EPSILON = 1;
const DELTA = 1e-6;

/** `boost` is the factor that the control divides the noise by. */
type Case = Omit<Experiment, 'claim'> & { readonly boost?: number };

// Bounds are chosen from all groups together, so copies would not be independent trials: most tests have one.
const trials = (short: number, full = 1000): Experiment['trials'] => ({ short, full });

const COUNT: Case = {
  name: 'count',
  others: people(100, {}),
  target: [{}],
  ...alone('SELECT count(*) FROM person', trials(150)),
};
const SUM: Case = {
  name: 'sum',
  others: spread(150, 64, 255),
  target: [{ x: 1e6 }],
  ...alone('SELECT sum(x) FROM person', trials(0)),
};
const AVG: Case = {
  name: 'avg',
  // Under a negative mean, the target's sum and its count both raise the average.
  others: people(300, { kinds: 3, amount: -85 }),
  target: [{ kinds: 4, amount: 1e6 }],
  ...alone('SELECT avg(amount) FROM purchase', trials(0, 1500)),
};
const QUANTILE: Case = {
  name: 'quantile',
  others: people(255, { kinds: 3, amount: 1000 }),
  target: [{ kinds: 4, amount: 1000 }],
  findsThreshold: true,
  // A search splits epsilon among its histograms, and one answer shows little of more than one.
  boost: 16,
  ...alone('SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY amount) FROM purchase', trials(0, 4000)),
};
const DISTINCT: Case = {
  name: 'distinct count',
  others: people(150, { kinds: 3 }),
  target: [{ kinds: 300 }],
  ...alone('SELECT count(DISTINCT kind) FROM purchase', trials(0)),
};
const GROUP_SELECTION: Case = {
  name: 'group selection',
  others: people(63, {}),
  target: [{}],
  findsThreshold: true,
  ...grouped(['1']),
};
const ERROR_BARS: Case = {
  ...SUM,
  name: 'sum with error bars',
  ...alone('SELECT sum(x), pacsql.stderr(sum(x)), pacsql.low(sum(x)), pacsql.high(sum(x)) FROM person', trials(0)),
};
const JOIN: Case = {
  name: 'count of a join',
  others: people(100, { kinds: 2 }),
  target: [{ kinds: 200 }],
  keepPurchases: true,
  ...alone('SELECT count(*) FROM person JOIN purchase ON person_id = id', trials(0, 4000)),
};

/** Each case as it is, and as a control that runs at a multiple of epsilon while it is judged against the stated one. */
function inMode(mode: PrivacyMode, cases: readonly Case[]): Experiment[] {
  return cases.flatMap(({ name, boost = 4, ...rest }) =>
    [1, boost].map((factor) => ({
      ...rest,
      name: `${mode} ${name}${factor > 1 ? `, noise divided by ${factor}` : ''}`,
      claim: { kind: 'epsilon', epsilon: EPSILON, delta: DELTA },
      control: factor > 1,
      settings: { privacy_mode: `'${mode}'`, dp_epsilon: `${factor * EPSILON}`, dp_delta: `${DELTA}` },
    })),
  );
}

export const DP_STANDARD = inMode('dp_standard', [COUNT, SUM, AVG, QUANTILE, DISTINCT, GROUP_SELECTION, ERROR_BARS]);

export const DP_ELASTIC = inMode('dp_elastic', [COUNT, SUM, JOIN, GROUP_SELECTION]);
