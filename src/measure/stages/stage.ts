import type { Cell } from '../../mechanisms/cell.js';
import type { Group, Mechanism } from '../../mechanisms/mechanism.js';
import type { Lane, Tally } from '../../mechanisms/tally.js';
import type { Field } from '../../sql/values.js';
import type { Prober } from '../prober.js';
import type { Printer } from '../probes/probe.js';

/** A group whose key may be shown. Stages fill in its cells, one for each distinct aggregate. */
export interface Shown {
  readonly key: readonly Field[];
  readonly group: Group;
  readonly cells: (Cell | null)[];
}

/** An aggregate, and the cell that it fills. */
export type Slotted<Aggregate> = Aggregate & { readonly slot: number };

/** The work for one family of aggregates, as far as the statement alone decides it. */
export interface Stage {
  /** The first probe of each further pass, for EXPLAIN. */
  readonly probes: readonly Printer[];
  /** What it asks of the mechanism beyond the first pass's lanes. */
  readonly needs: { readonly lanes?: readonly Lane[]; readonly searches?: number; readonly distinctCounts?: number };
  start(): StageRun;
}

export interface StageRun {
  /** Sees each shown group's tallies from the first pass, which are then let go. */
  see(shown: Shown, tallies: readonly Tally[]): void;
  /** Makes any further passes. */
  finish?(prober: Prober, mechanism: Mechanism): Promise<void>;
}

/** Starts a stage that keeps something of each group, or skips it, and then makes further passes over those it kept. */
export function gathering<Kept>(
  keep: (shown: Shown, tallies: readonly Tally[]) => Kept | null,
  finish: (prober: Prober, groups: readonly Kept[]) => Promise<void>,
): () => StageRun {
  return () => {
    const groups: Kept[] = [];
    return {
      see(shown, tallies) {
        const kept = keep(shown, tallies);
        if (kept) groups.push(kept);
      },
      finish: (prober) => finish(prober, groups),
    };
  };
}
