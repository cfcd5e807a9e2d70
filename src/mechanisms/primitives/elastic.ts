/** Elastic sensitivity, after Johnson, Near and Song, "Towards Practical Differential Privacy for SQL Queries". */
import type { Terms } from './account.js';
import { seal } from './exact.js';
import { gaussian, tailOf } from './gaussian.js';

/** Scans and equijoins, with the frequencies of their join keys. */
export type Relation =
  | { readonly kind: 'scan'; readonly table: number; readonly private: boolean }
  | { readonly kind: 'join'; readonly left: Relation; readonly right: Relation; readonly on: readonly [Key, Key] };

export interface Key {
  readonly scan: Relation;
  /** The most rows of its table with one value of it. Undefined if a constraint makes it unique. */
  readonly frequency: number | undefined;
}

function scansOf(relation: Relation): (Relation & { kind: 'scan' })[] {
  return relation.kind === 'scan' ? [relation] : [...scansOf(relation.left), ...scansOf(relation.right)];
}

/** The most rows of a relation that share a value of a key, in any database `distance` rows away. */
function frequencyAt(relation: Relation, key: Key, distance: number): number {
  if (relation.kind === 'scan') {
    return key.frequency === undefined ? 1 : key.frequency + (relation.private ? distance : 0);
  }
  const { left, right, on } = relation;
  return scansOf(left).some((scan) => scan === key.scan)
    ? frequencyAt(left, key, distance) * frequencyAt(right, on[1], distance)
    : frequencyAt(right, key, distance) * frequencyAt(left, on[0], distance);
}

/** The most rows of a relation that one private row changes, in any database `distance` rows away. */
export function stabilityAt(relation: Relation, distance: number): number {
  if (relation.kind === 'scan') return Number(relation.private);
  const { left, right, on } = relation;
  const [ofLeft, ofRight] = [stabilityAt(left, distance), stabilityAt(right, distance)];
  const throughLeft = ofLeft * frequencyAt(right, on[1], distance);
  const throughRight = ofRight * frequencyAt(left, on[0], distance);
  const selfJoin = scansOf(left).some((one) => one.private && scansOf(right).some(({ table }) => table === one.table));
  return selfJoin ? throughLeft + throughRight + ofLeft * ofRight : Math.max(throughLeft, throughRight);
}

/**
 * The log of the smooth sensitivity: the greatest exp(−βk) · stability(k). One row moves it by at most β. Stability
 * is a polynomial in k of degree under the number of scans, so the product falls from k = degree / β on.
 */
export function logSmoothStability(relation: Relation, beta: number): number {
  let best = -Infinity;
  const visit = (distance: number): number => {
    const log = Math.log(Math.max(1, stabilityAt(relation, distance)));
    best = Math.max(best, log - beta * distance);
    return log;
  };
  // Stability never falls with distance, so most ranges can be ruled out from their far end alone.
  const searchBetween = (near: number, far: number, logAtFar: number): void => {
    if (far - near < 2 || logAtFar - beta * (near + 1) <= best) return;
    const middle = Math.floor((near + far) / 2);
    const logAtMiddle = visit(middle);
    searchBetween(middle, far, logAtFar);
    searchBetween(near, middle, logAtMiddle);
  };
  const farthest = Math.ceil(scansOf(relation).length / beta);
  visit(0);
  searchBetween(0, farthest, visit(farthest));
  return best;
}

/** Keeps the search over distances short when the price is tiny. */
const LEAST_BETA = 1e-3;

/**
 * A released upper bound on the stability: the Gaussian primitive on its smoothed log, plus a margin that falls short
 * with probability at most delta. Noise can then be scaled to it openly, for any number of cells.
 */
export function boundStability(relation: Relation, terms: Terms, rho: number): number {
  const delta = terms.account.deltaFor(rho);
  const noise = gaussian(terms, rho);
  terms.account.pay({ rho: 0, delta });
  const margin = tailOf(noise.sigma, delta);
  // The margin then inflates the bound by a factor of √e.
  const beta = Math.max(LEAST_BETA, 1 / (2 * margin));
  return Math.ceil(Math.exp(noise.add(seal(logSmoothStability(relation, beta)), beta) + margin * beta));
}
