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
