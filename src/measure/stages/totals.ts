import type { Cell } from '../../mechanisms/cell.js';
import type { Group } from '../../mechanisms/mechanism.js';
import type { Tally } from '../../mechanisms/tally.js';
import type { Lanes } from '../lanes.js';
import type { Additive, Aggregate, Measurement } from '../model.js';
import { inputAt, scaleOf } from '../probes/inputs.js';
import { asCount, atScale, nonNegative } from './domain.js';
import type { Slotted, Stage } from './stage.js';

type Total = Additive | Extract<Aggregate, { kind: 'ratio' }>;

function recipeFor(
  total: Total,
  measurement: Measurement,
  lanes: Lanes,
): (group: Group, tallies: readonly Tally[]) => Cell | null {
  if (total.kind === 'ratio') {
    const [above, below] = [lanes.add(total.numerator), lanes.add(total.denominator)];
    const signed = total.numerator.kind === 'sum' || total.denominator.kind === 'sum';
    return (group, tallies) => {
      const cell = group.ratio(tallies[above]!, tallies[below]!);
      return signed ? cell : nonNegative(cell);
    };
  }
  const lane = lanes.add(total);
  if (total.kind !== 'sum') return (group, tallies) => asCount(group.total(tallies[lane]!));
  const scale = scaleOf(inputAt(measurement, total.input));
  return (group, tallies) => atScale(group.total(tallies[lane]!), scale);
}

/** A count, a sum or a ratio of two, which the first pass is enough for. */
export function totalStage(total: Slotted<Total>, measurement: Measurement, lanes: Lanes): Stage {
  const recipe = recipeFor(total, measurement, lanes);
  return {
    probes: [],
    needs: {},
    start: () => ({ see: ({ group, cells }, tallies) => void (cells[total.slot] = recipe(group, tallies)) }),
  };
}
