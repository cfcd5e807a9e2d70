import { Refusal, SqlState } from '../../sql/refusal.js';
import type { AggregateCall, AggregateOutput } from '../plan/nodes.js';

/** Drops each ratio with a side that cannot be in one cell. Its two aggregates are then released, and divided. */
export function withRatiosOf(
  outputs: readonly AggregateOutput[],
  fits: (call: AggregateCall) => boolean,
): AggregateOutput[] {
  return outputs.filter(({ call, denominator, part }) => {
    if (!denominator || (fits(call) && fits(denominator))) return true;
    if (part === 'value') return false;
    throw new Refusal('this ratio has no error bar, since its two aggregates are released apart', {
      sqlstate: SqlState.groupingError,
      hint: 'Ask for the error bar of each aggregate.',
      location: call.location,
    });
  });
}
