import type { Logger } from 'pino';
import type { CatalogCache } from '../catalog/cache.js';
import type { QueryEngine } from '../engine/model.js';
import type { Log } from '../ledger/log.js';
import type { Counters } from './counters.js';
import type { Limits } from './limits.js';
import type { Readings } from './readings.js';
import type { Workers } from './workers.js';

/** What all the sessions of one proxy share. */
export interface Services {
  readonly catalog: Pick<CatalogCache, 'current' | 'fresh' | 'freshFor' | 'holds' | 'invalidate'>;
  readonly log: Log;
  readonly readings: Readings;
  readonly workers: Pick<Workers, 'run' | 'runFor'>;
  readonly engines: Readonly<Record<'private' | 'release', QueryEngine>>;
  readonly serverEncoding: string;
  readonly limits: Limits;
  readonly counters: Counters;
  readonly logger: Logger;
}
