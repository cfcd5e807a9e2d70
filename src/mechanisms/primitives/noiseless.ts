/** The last step with `pac_mi = 0`. It protects nobody, and only an admin can choose it. */
import { exactCell } from '../cell.js';
import type { LastStep } from '../pipeline/last-step.js';
import { UNCLIPPED, type Lane, type Shape } from '../pipeline/shape.js';
import type { Sketched } from '../pipeline/sketch.js';
import { unseal } from './exact.js';
import { topOf, type Clip } from './tally.js';

/** At the highest level that has enough units at or above it. */
function clipFor(lane: Lane, shape: Shape, fewestUnits: number, dropsOutliers: boolean): Clip | undefined {
  let above = 0;
  const highest = shape
    .toSorted((one, other) => topOf(other.band) - topOf(one.band))
    .find(({ weight }) => (above += weight) > fewestUnits - 1);
  return highest && (lane.bound === undefined ? { limit: topOf(highest.band), dropsOutliers } : UNCLIPPED);
}

export function noiselessTotals(dropsOutliers: boolean): LastStep {
  return {
    resolution: () => 0,
    floorError: () => 0,
    start({ terms: { fewestUnits }, lanes, outputs }) {
      const totalOf = ({ tallies, shapes }: Sketched, position: number): number => {
        const [lane, tally] = [lanes[position]!, tallies[position]!];
        // As in SQL, a sum of nothing is NULL, and a count of nothing is 0.
        if (lane.range === 'real' && unseal(tally.values) === 0) return NaN;
        if (fewestUnits !== null && shapes[position]!.length === 0) return 0;
        const clip = fewestUnits === null ? UNCLIPPED : clipFor(lane, shapes[position]!, fewestUnits, dropsOutliers);
        return clip ? unseal(tally.total(clip)) : NaN;
      };
      return {
        cellsOf: (group) =>
          outputs.map(({ lane, over }) => {
            const value = totalOf(group, lane) / (over === undefined ? 1 : totalOf(group, over));
            return Number.isFinite(value) ? exactCell(value) : null;
          }),
      };
    },
  };
}
