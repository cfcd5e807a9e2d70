import type { Work as ReleaseWork } from '../release/command.js';
import type { ViewContent, ViewLabels } from '../engine/reuse/view-format.js';
import { rhoWithin } from '../mechanisms/currency.js';
import type { SessionState } from '../settings/model.js';
import type { Oid } from '../sql/values.js';

export interface Options {
  readonly epsilon: number;
  readonly delta: number;
  /** An interval. */
  readonly maxAge: string;
}

/** What REFRESH repeats. The query is read under the search path and the locale that it was written under. */
export interface Recipe extends Options, Pick<SessionState, 'schemas' | 'locale'> {
  readonly query: string;
  readonly appendBy?: string;
  /** Yields the table's columns. */
  readonly shape: string;
}

export interface Target {
  /** Qualified and quoted. */
  readonly table: string;
  readonly oid: Oid;
}

export interface StoredView extends Target {
  readonly recipe: Recipe;
  readonly labels: ViewLabels;
  readonly content: ViewContent;
  readonly isForAnalysts: boolean;
}

export type Work = ReleaseWork;

export const DEFAULT_OPTIONS: Options = { epsilon: 1, delta: 1e-6, maxAge: '1 day' };

/** Half of the delta pays for selecting keys, and half for turning rho into epsilon. */
export const rhoOf = ({ epsilon, delta }: Pick<Options, 'epsilon' | 'delta'>): number => rhoWithin(epsilon, delta / 2);
