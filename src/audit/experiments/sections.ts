import type { Experiment, Section } from '../model.js';
import { DP_ELASTIC, DP_STANDARD } from './dp.js';
import { ERROR_BARS, NOISE_SIZE, OTHER_AGGREGATES, PREDICATES, SMALL_GROUPS } from './guards.js';
import { LEARNERS } from './releases.js';
import { TIMING, WORDING } from './side-channels.js';
import { ONE_LARGE_QUERY, UNTIL_REFUSAL } from './strategies.js';

const ONE_CELL_SECTIONS: readonly Section[] = [
  { title: 'The size of the noise', experiments: NOISE_SIZE },
  { title: 'NULLs and missing groups', experiments: SMALL_GROUPS },
  { title: 'Extremes, quantiles and distinct counts', experiments: OTHER_AGGREGATES },
  { title: 'Aggregates in predicates', experiments: PREDICATES },
  { title: 'Error bars', experiments: ERROR_BARS },
  { title: 'Errors, notices, order and spelling', experiments: WORDING },
];

function unclipped(experiment: Experiment): Experiment {
  return { ...experiment, settings: { ...experiment.settings, pac_clip_support: 'NULL' } };
}

const CONTROLS = NOISE_SIZE.slice(0, 2).map((experiment) => ({
  ...unclipped(experiment),
  name: `clipping off: ${experiment.name}`,
  control: true,
}));

/** With clipping off there are no support tests to repeat, and the DP modes do not change. */
export function sections(clipping: boolean): readonly Section[] {
  if (!clipping) {
    return ONE_CELL_SECTIONS.map(({ title, experiments }) => ({ title, experiments: experiments.map(unclipped) }));
  }
  return [
    ...ONE_CELL_SECTIONS,
    { title: 'Controls, which must be caught', experiments: CONTROLS },
    { title: 'One large query', experiments: ONE_LARGE_QUERY },
    { title: 'Until the budget ends', experiments: UNTIL_REFUSAL },
    { title: 'Timing, which is not protected', experiments: TIMING },
    { title: 'Differential privacy for a unit', experiments: DP_STANDARD },
    { title: 'Differential privacy for a row', experiments: DP_ELASTIC },
    { title: 'Learned rules', experiments: LEARNERS },
  ];
}
