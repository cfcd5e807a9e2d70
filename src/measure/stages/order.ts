import type { Cell } from '../../mechanisms/cell.js';
import type { Rank } from '../../mechanisms/mechanism.js';
import { extreme, quantiles } from '../../mechanisms/order-statistics.js';
import type { Tally } from '../../mechanisms/tally.js';
import type { Lanes } from '../lanes.js';
import type { Input, Measurement } from '../model.js';
import type { Subject } from '../probes/bins.js';
import { inputAt, scaleOf } from '../probes/inputs.js';
import { firstSearchProbe, readValues, searchBins, type Searching } from './search.js';
import type { Shown, Slotted, Stage } from './stage.js';

/** Order statistics from the values themselves, with the guards off. */
function rawStage(input: Input, subject: Subject, ranks: readonly Slotted<Rank>[]): Stage {
  return {
    probes: [firstSearchProbe(input, subject, false)],
    needs: {},
    start() {
      const groups: Shown[] = [];
      return {
        see: (shown) => void groups.push(shown),
        finish: (prober) =>
          readValues(prober, input, subject, groups, ({ group, cells }, values) => {
            for (const rank of ranks) cells[rank.slot] = group.rawQuantile(values, rank);
          }),
      };
    },
  };
}

function binnedStage<Answer>(
  input: Input,
  subject: Subject,
  inquire: (shown: Shown, tallies: readonly Tally[]) => Searching<Answer> | null,
  onAnswer: (cells: (Cell | null)[], answer: Answer) => void,
): Stage {
  return {
    probes: [firstSearchProbe(input, subject, true)],
    needs: { searches: 1 },
    start() {
      const groups: Searching<Answer>[] = [];
      return {
        see(shown, tallies) {
          const searching = inquire(shown, tallies);
          if (searching) groups.push(searching);
        },
        finish: (prober) => searchBins(prober, input, subject, groups, ({ cells }, answer) => onAnswer(cells, answer)),
      };
    },
  };
}

export function extremeStage(
  { kind, input: position, slot }: Slotted<{ kind: 'min' | 'max'; input: number }>,
  measurement: Measurement,
  guarded: boolean,
): Stage {
  const input = inputAt(measurement, position);
  if (!guarded) return rawStage(input, kind, [{ fraction: 0, continuous: false, descending: kind === 'max', slot }]);
  return binnedStage(
    input,
    kind,
    (shown) => ({ shown, inquiry: extreme(kind, shown.group.judge('extreme'), scaleOf(input)) }),
    (cells, cell) => (cells[slot] = cell),
  );
}

/** All the quantiles of one input share their passes and their tests. */
export function quantileStage(
  position: number,
  ranks: readonly Slotted<Rank>[],
  measurement: Measurement,
  lanes: Lanes,
  guarded: boolean,
): Stage {
  const input = inputAt(measurement, position);
  if (!guarded) return rawStage(input, 'rows', ranks);
  const lane = lanes.add({ kind: 'count', input: position }, 'bound');
  const fractions = ranks.map(({ fraction, descending }) => (descending ? 1 - fraction : fraction));
  const options = { scale: scaleOf(input), errorBars: measurement.errorBars ?? true };
  return binnedStage(
    input,
    'rows',
    (shown, tallies) => {
      const bounded = shown.group.quantileJudge(tallies[lane]!);
      return bounded && { shown, bound: bounded.bound, inquiry: quantiles(fractions, bounded.judge, options) };
    },
    (cells, answers) => ranks.forEach(({ slot }, index) => (cells[slot] = answers[index] ?? null)),
  );
}
