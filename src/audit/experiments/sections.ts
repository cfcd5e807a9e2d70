import { DEFAULT_BUDGET } from '../../mechanisms/currency.js';
import type { Experiment, Population, Section, Terms } from '../model.js';
import { AT_THE_BOUND, CELLS, COUNT, JOIN, KEY, ON_THE_FLOOR, OUTLIER_AMONG_FEW, PULLED_APART, SUM } from './cells.js';
import { EDGES } from './edges.js';
import { type Case, grouped, people, untilRefused } from './plays.js';
import { LEARNERS } from './releases.js';
import { WORDING } from './side-channels.js';

type Conditions = Terms & Pick<Experiment, 'claim' | 'control'>;

const DEFAULTS: Conditions = { claim: { kind: 'price' } };
/** A default price allows a guess of 52%, which takes very many trials to tell from 55%. These prices allow about 70%. */
const LITTLE_NOISE: Conditions = { ...DEFAULTS, budget: 40, settings: { pac_clip_support: '1' } };
const UNCLIPPED: Conditions = { ...DEFAULTS, settings: { pac_clip_support: 'NULL' } };
const inDp = (mode: string, epsilon: number, atMost?: number): Conditions => ({
  claim: { kind: 'price', allGaussian: true, atMost },
  budget: 100,
  settings: { privacy_mode: `'${mode}'`, dp_epsilon: `${epsilon}` },
});
/** The ledger is on trial too, so the bound stays that of the default budget whatever it charges. */
const toTheEnd = (settings: Terms['settings'], budget?: number): Conditions => ({
  claim: { kind: 'price', atMost: DEFAULT_BUDGET.rho },
  settings,
  budget,
});
/** As dear as an analyst may make a statement, so that a budget ends after tens of them, not hundreds. */
const DEAR_PAC = { pac_mi: '0.125' };
const DEAR_DP = { privacy_mode: `'dp_standard'`, dp_epsilon: '2.3' };

function on(conditions: Conditions, cases: readonly Case[], prefix: string = ''): Experiment[] {
  return cases.map((each) => ({ ...each, ...conditions, name: prefix + each.name }));
}

/** A control has trials enough to be missed less than once in 10,000 runs. */
function control(conditions: Conditions, each: Case, prefix: string, trials: number = 3000): Experiment[] {
  return on({ ...conditions, control: true }, [{ ...each, trials: { short: trials, full: trials } }], prefix);
}

/** Leaves all but a few out of the short form. */
function shortly(few: readonly Case[], all: readonly Case[]): Case[] {
  return all.map((each) => (few.includes(each) ? each : { ...each, trials: { ...each.trials, short: 0 } }));
}

/** Half of these trials are scored, which proves a guess of 90% to be past 83.8% in 99 runs of 100. */
const TO_TELL_84_FROM_90 = 1500;

function repeated(name: string, { others, target, crowd }: Population, cell: string): Case {
  const trials = { short: TO_TELL_84_FROM_90, full: TO_TELL_84_FROM_90 };
  return { name, others, target, crowd, ...grouped([cell], 'person', '', untilRefused), trials };
}

const COUNTS = repeated('a count', COUNT, 'count(*)');
const SUMS = repeated('a sum, the target at its bound', AT_THE_BOUND, 'sum(x)');
const FLOORS = repeated('a sum of the target alone', ON_THE_FLOOR, 'sum(x)');
const RATIOS = repeated('a ratio that the target pulls apart', AT_THE_BOUND, PULLED_APART);
const KEYS = repeated('a group of 20, near its threshold', { others: people(20, {}), target: [{}] }, '1');

/** With clipping off nothing is charged, and there are no thresholds to pad to. */
export function sections(clipping: boolean): readonly Section[] {
  const unpadded = CELLS.filter(({ edge }) => !edge);
  if (!clipping) return [{ title: 'With clipping off', experiments: on(UNCLIPPED, unpadded) }];
  return [
    { title: 'At default settings', experiments: on(DEFAULTS, shortly([SUM, KEY, OUTLIER_AMONG_FEW], CELLS)) },
    { title: 'Errors, notices, order and spelling', experiments: WORDING },
    { title: 'With little noise: one group', experiments: on(LITTLE_NOISE, CELLS) },
    { title: 'With little noise: what all groups share', experiments: on(LITTLE_NOISE, EDGES) },
    {
      title: 'In the DP modes',
      experiments: [
        ...on(inDp('dp_standard', 4), shortly([COUNT, SUM], CELLS), 'dp_standard: '),
        ...on(inDp('dp_elastic', 4), shortly([JOIN], [JOIN, SUM, KEY]), 'dp_elastic: '),
      ],
    },
    {
      title: 'Until the default budget ends',
      experiments: [
        ...on(toTheEnd({}), shortly([], [SUMS]), 'defaults: '),
        ...on(toTheEnd(DEAR_PAC), shortly([RATIOS], [FLOORS, RATIOS]), 'pac_mi = 1/8: '),
        ...on(toTheEnd(DEAR_DP), shortly([COUNTS, KEYS], [COUNTS, KEYS, SUMS]), 'dp_epsilon = 2.3: '),
      ],
    },
    { title: 'Learned rules', experiments: LEARNERS },
    {
      title: 'Controls, which must be caught',
      experiments: [
        ...control(UNCLIPPED, OUTLIER_AMONG_FEW, 'clipping off: ', 400),
        ...control({ ...LITTLE_NOISE, claim: { kind: 'price', atMost: 0.01 } }, KEY, 'charged 0.01: '),
        ...control(inDp('dp_standard', 8, 0.3), COUNT, 'half the noise: '),
        ...control(toTheEnd({ ...DEAR_DP, dp_epsilon: '6' }, 1.25), COUNTS, 'five budgets: '),
      ],
    },
  ];
}
