import { exactCell, type Cell } from '../cell.js';
import type { Rank, RawValue } from '../mechanism.js';
import { noisedCell, standardError, type Context } from './context.js';
import { isInWorld, WORLDS } from './masks.js';
import { FINEST_BLUR } from './price.js';
import { limitsFor, varianceAcross } from './spread.js';

/** As `percentile_cont` and `percentile_disc` define it. */
function exactQuantile(ascending: readonly RawValue[], { fraction, continuous, descending }: Rank): number | undefined {
  const rows = ascending.reduce((sum, value) => sum + value.rows, 0);
  const valueAt = (row: number): number | undefined => {
    let skip = descending ? rows - 1 - row : row;
    return ascending.find((value) => (skip -= value.rows) < 0)?.value;
  };
  if (!continuous) return valueAt(Math.max(0, Math.ceil(fraction * rows) - 1));
  const row = fraction * (rows - 1);
  const [before, after] = [valueAt(Math.floor(row)), valueAt(Math.ceil(row))];
  return before === undefined || after === undefined ? undefined : before + (row % 1) * (after - before);
}

/** The bare mechanism: each world's own quantile, calibrated. */
export function rawQuantile(context: Context, ascending: readonly RawValue[], rank: Rank): Cell | null {
  const { world, support, random, mi } = context;
  if (support) throw new Error('values cannot be released with the guards on');
  const exact = exactQuantile(ascending, rank);
  if (exact === undefined) return null;
  if (!world) return exactCell(exact);
  const worlds = new Float64Array(WORLDS).map((_, index) => {
    const inWorld = ascending.filter(({ mask }) => isInWorld(mask, index));
    return exactQuantile(inWorld, rank) ?? exact;
  });
  context.countCell();
  const spread = { variance: varianceAcross(worlds), ...limitsFor(0) };
  return noisedCell(world.release(worlds, spread), standardError(spread, mi), { blur: FINEST_BLUR }, random);
}
