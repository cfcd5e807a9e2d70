import type { Judge } from '../../mechanisms/bin-search.js';
import type { Rank } from '../../mechanisms/mechanism.js';
import { extreme, quantiles } from '../../mechanisms/order-statistics.js';
import type { Lanes } from '../lanes.js';
import type { Input, Measurement, Quantile } from '../model.js';
import type { Prober } from '../prober.js';
import type { Subject } from '../probes/bins.js';
import { inputAt, scaleOf } from '../probes/inputs.js';
import { firstSearchProbe, readValues, searchBins } from './search.js';
import { gathering, type Shown, type Slotted, type Stage } from './stage.js';

type WantedRank = Slotted<Pick<Quantile, keyof Rank>>;

function rankOf({ fraction: given, ...rank }: WantedRank, { parameters }: Prober): Slotted<Rank> {
  const fraction = typeof given === 'number' ? given : (parameters[given.parameter]?.value?.readDoubleBE() ?? NaN);
  if (!(fraction >= 0 && fraction <= 1)) throw new RangeError(`a fraction must be from 0 to 1, got ${fraction}`);
  return { ...rank, fraction };
}

/** Order statistics from the values themselves, with the guards off. */
function rawStage(input: Input, subject: Subject, ranks: readonly WantedRank[]): Stage {
  return {
    probes: [firstSearchProbe(input, subject, false)],
    needs: {},
    start: gathering(
      (shown) => shown,
      (prober, groups) =>
        readValues(prober, input, subject, groups, ({ group, cells }, values) => {
          for (const rank of ranks) cells[rank.slot] = group.rawQuantile(values, rankOf(rank, prober));
        }),
    ),
  };
}

export function extremeStage(
  { kind, input: position, slot }: Slotted<{ kind: 'min' | 'max'; input: number }>,
  measurement: Measurement,
  guarded: boolean,
): Stage {
  const input = inputAt(measurement, position);
  if (!guarded) return rawStage(input, kind, [{ fraction: 0, continuous: false, descending: kind === 'max', slot }]);
  return {
    probes: [firstSearchProbe(input, kind, true)],
    needs: { searches: 1 },
    start: gathering(
      (shown) => shown,
      (prober, groups) =>
        searchBins(prober, groups, {
          input,
          subject: kind,
          inquire: ({ group }) => extreme(kind, group.judge('extreme'), scaleOf(input)),
          onAnswer: ({ cells }, cell) => (cells[slot] = cell),
        }),
    ),
  };
}

/** All the quantiles of one input share their passes and their tests. */
export function quantileStage(
  position: number,
  ranks: readonly WantedRank[],
  measurement: Measurement,
  lanes: Lanes,
  guarded: boolean,
): Stage {
  const input = inputAt(measurement, position);
  if (!guarded) return rawStage(input, 'rows', ranks);
  const lane = lanes.add({ kind: 'count', input: position }, 'bound');
  const fractionsFor = (prober: Prober): number[] =>
    ranks.map((rank) => rankOf(rank, prober)).map(({ fraction, descending }) => (descending ? 1 - fraction : fraction));
  const options = { scale: scaleOf(input), errorBars: measurement.errorBars ?? true };
  return {
    probes: [firstSearchProbe(input, 'rows', true)],
    needs: { searches: 1 },
    start: gathering<Shown & { readonly judge: Judge; readonly bound: number }>(
      (shown, tallies) => {
        const bounded = shown.group.quantileJudge(tallies[lane]!);
        return bounded && { ...shown, ...bounded };
      },
      (prober, groups) =>
        searchBins(prober, groups, {
          input,
          subject: 'rows',
          inquire: ({ judge }) => quantiles(fractionsFor(prober), judge, options),
          onAnswer: ({ cells }, answers) => ranks.forEach(({ slot }, index) => (cells[slot] = answers[index] ?? null)),
        }),
    ),
  };
}
