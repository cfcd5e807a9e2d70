import type { Frame, Sort, WindowOutput } from '../plan/nodes.js';
import { cannotGuard } from './tools.js';

/**
 * Postgres's sort leaves tied rows in an order that depends on every row, other units' too. So wherever that order
 * could show, ties are broken by the rows' own values.
 */

const BY_POSITION = new Set(['row_number', 'ntile', 'lag', 'lead']);
const BY_RANK = new Set(['rank', 'dense_rank', 'percent_rank', 'cume_dist']);
export const WHOLE_PARTITION: Frame = {
  mode: 'ROWS',
  start: { edge: 'UNBOUNDED PRECEDING' },
  end: { edge: 'UNBOUNDED FOLLOWING' },
  exclusion: '',
};

/** The frame to use once ties are broken, or undefined if tied rows all get the same result anyway. */
export function withoutTies({ call, order, frame }: WindowOutput): { readonly frame?: Frame } | undefined {
  const { name } = call.routine;
  if (BY_POSITION.has(name)) return {};
  const picksOneRow = name.endsWith('_value');
  if (BY_RANK.has(name) || (!picksOneRow && frame?.mode !== 'ROWS')) return undefined;
  const countsPeers =
    /GROUP|TIES/.test(frame?.exclusion ?? '') || (frame?.mode !== 'ROWS' && (frame?.start.offset ?? frame?.end.offset));
  if (countsPeers)
    throw cannotGuard(`${name} with this frame`, call.location, 'Use a ROWS frame that does not exclude ties.');
  return {
    frame:
      order.length === 0 && frame?.mode !== 'ROWS' ? { ...WHOLE_PARTITION, exclusion: frame?.exclusion ?? '' } : frame,
  };
}

export function picksAmongTies({ distinctOn, limit, offset, withTies }: Sort): boolean {
  const skipsRows = distinctOn.length > 0 || offset !== undefined;
  if (withTies && skipsRows)
    throw cannotGuard('WITH TIES after DISTINCT ON or OFFSET', limit?.location, 'Filter on rank() instead.');
  return skipsRows || (limit !== undefined && !withTies);
}
