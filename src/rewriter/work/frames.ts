import { writtenNumber } from '../guard/tools.js';
import { nth } from '../plan/build.js';
import type { Column, WindowOutput } from '../plan/nodes.js';
import { isConstant } from '../plan/traverse.js';
import { isInteger, isType } from '../plan/types.js';

/** The frame that a window is taken to have where the statement does not bound it. */
export const LONG_FRAME = 1000;

/** An aggregate starts afresh for each row whose frame has lost one, unless it can take that row out again. */
export function passesOf({ call, frame }: WindowOutput, isStored: (column: Column) => boolean): number {
  // Each step to a distant row may read from disk.
  if (/^(lag|lead)$/.test(call.routine.name) && !call.args.slice(1, 2).every(isConstant)) return LONG_FRAME;
  const moves = frame && (frame.start.edge !== 'UNBOUNDED PRECEDING' || frame.exclusion !== '');
  if (!moves || call.routine.kind !== 'a') return 1;
  const isFixedPoint = call.args.every(
    (arg) => isInteger(arg.type) || (isType(arg.type, 'numeric') && arg.typmod !== -1),
  );
  // Postgres takes no row out of a call that holds a subquery, as a guard or an inlined column may.
  const isBare = !call.filter && call.args.every((arg) => arg.kind === 'column' && isStored(arg.column));
  if (
    isBare &&
    frame.exclusion === '' &&
    (call.routine.name === 'count' || (/^(sum|avg)$/.test(call.routine.name) && isFixedPoint))
  )
    return 2;
  const lengths = [frame.start, frame.end].map(({ edge, offset }) =>
    edge === 'CURRENT ROW' ? 0 : (writtenNumber(offset) ?? Infinity),
  );
  return frame.mode === 'ROWS' ? Math.min(LONG_FRAME, nth(lengths, 0) + nth(lengths, 1) + 1) : LONG_FRAME;
}
