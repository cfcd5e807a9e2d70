import type { Logger } from 'pino';
import type { CatalogCache } from '../catalog/cache.js';
import type { QueryEngine } from '../engine/model.js';
import type { Log } from '../ledger/log.js';
import type { Limits } from './limits.js';
import type { Readings } from './readings.js';
import type { StatementKind } from './route.js';

/** Counted when a statement is routed, so that none depends on what a private table holds. */
export interface Counters {
  readonly statements: Record<StatementKind, number>;
  internalErrors: number;
  /** The one exception: see `MeasureFault`. */
  suspensions: number;
}

export function newCounters(): Counters {
  return {
    statements: { public: 0, private: 0, release: 0, privacy: 0, refused: 0 },
    internalErrors: 0,
    suspensions: 0,
  };
}

/** What all the sessions of one proxy share. */
export interface Services {
  readonly catalog: Pick<CatalogCache, 'current' | 'fresh' | 'freshFor' | 'holds' | 'invalidate'>;
  readonly log: Log;
  readonly readings: Readings;
  readonly engines: Readonly<Record<'private' | 'release', QueryEngine>>;
  readonly serverEncoding: string;
  readonly limits: Limits;
  readonly counters: Counters;
  readonly logger: Logger;
}
