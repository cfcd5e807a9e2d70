import { sum } from '../mechanisms/sums.js';
import type { Feature, Observation, Sample } from './model.js';
import { quantile, type Tally } from './statistics.js';

/** Reduces an observation to one number. */
type Statistic = (observation: Observation) => number;

interface Rule {
  readonly guessesPresent: (observation: Observation) => boolean;
  readonly merit: number;
}

const BINS = 12;

/**
 * Learns on the first half of each side's trials the rule with the most `merit`, and tallies it on the second half.
 * A rule is a threshold on one of: a feature, its distance from the median, its likelihood ratio, or the sum of
 * all the features' ratios.
 */
export function observe(sample: Sample, merit: (tally: Tally) => number): Tally {
  // Statistics are fitted and compared on different trials, or the one that overfits most would win.
  const statistics = fitStatistics(part(sample, 0, 1 / 8));
  const training = part(sample, 1 / 8, 1 / 2);
  const { guessesPresent } = statistics
    .flatMap((statistic): Statistic[] => [statistic, (observation) => -statistic(observation)])
    .map((statistic) => bestThreshold(statistic, training, merit))
    .reduce((best, rule) => (rule.merit > best.merit ? rule : best));

  const { present, absent } = part(sample, 1 / 2, 1);
  return {
    hits: present.filter(guessesPresent).length,
    present: present.length,
    falseAlarms: absent.filter(guessesPresent).length,
    absent: absent.length,
  };
}

function part({ absent, present }: Sample, from: number, to: number): Sample {
  const slice = (side: readonly Observation[]): Observation[] => side.slice(side.length * from, side.length * to);
  return { absent: slice(absent), present: slice(present) };
}

function fitStatistics(sample: Sample): Statistic[] {
  const observations = [...sample.absent, ...sample.present];
  const features = (observations[0] ?? []).map((_, index) => {
    const read = (observation: Observation): Feature => observation[index] ?? null;
    const numbers = observations.map(read).filter((value) => typeof value === 'number');
    const median = numbers.length > 0 ? quantile(numbers, 0.5) : 0;
    const offset: Statistic = (observation) => {
      const value = read(observation);
      return typeof value === 'number' ? value - median : -Number.MAX_VALUE;
    };
    const distance: Statistic = (observation) => Math.abs(offset(observation));
    const binOf = binsFor(numbers);
    return { offset, distance, ratio: logLikelihoodRatio(sample, (observation) => binOf(read(observation))) };
  });
  return [
    ...features.flatMap(({ offset, distance, ratio }) => [offset, distance, ratio]),
    (observation) => sum(features.map(({ ratio }) => ratio(observation))),
  ];
}

/** Numbers fall into bins of equal weight. Every text, and NULL, has a bin of its own. */
function binsFor(numbers: readonly number[]): (value: Feature) => Feature {
  const edges = Array.from({ length: BINS }, (_, bin) => quantile(numbers, bin / BINS));
  return (value) => (typeof value === 'number' ? sum(edges.map((edge) => Math.sign(value - edge))) : value);
}

function logLikelihoodRatio(sample: Sample, binOf: (observation: Observation) => Feature): Statistic {
  const logCounts = (side: readonly Observation[]): Statistic => {
    const counts = new Map<Feature, number>();
    for (const bin of side.map(binOf)) counts.set(bin, (counts.get(bin) ?? 0) + 1);
    return (observation) => Math.log(1 + (counts.get(binOf(observation)) ?? 0));
  };
  const [present, absent] = [logCounts(sample.present), logCounts(sample.absent)];
  return (observation) => present(observation) - absent(observation);
}

function bestThreshold(statistic: Statistic, { present, absent }: Sample, merit: (tally: Tally) => number): Rule {
  const ranked = [
    ...present.map((observation) => ({ score: statistic(observation), hit: 1 })),
    ...absent.map((observation) => ({ score: statistic(observation), hit: 0 })),
  ].sort((a, b) => b.score - a.score);

  let best = { threshold: Infinity, merit: -Infinity };
  let hits = 0;
  ranked.forEach(({ score, hit }, rank) => {
    hits += hit;
    const next = ranked[rank + 1]?.score;
    if (next === undefined || next === score) return;
    const value = merit({ hits, present: present.length, falseAlarms: rank + 1 - hits, absent: absent.length });
    if (value > best.merit) best = { threshold: score / 2 + next / 2, merit: value };
  });
  return { guessesPresent: (observation) => statistic(observation) > best.threshold, merit: best.merit };
}
