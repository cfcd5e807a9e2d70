import type { DistinctCounter } from '../../mechanisms/mechanism.js';
import type { Lanes } from '../lanes.js';
import type { Measurement } from '../model.js';
import { distinctSql } from '../probes/distinct.js';
import { readBits } from '../probes/hash.js';
import { inputAt } from '../probes/inputs.js';
import { shownGroups, type Printer } from '../probes/probe.js';
import { asCount } from './domain.js';
import { gathering, type Shown, type Slotted, type Stage } from './stage.js';

type Counting = Shown & { readonly counter: DistinctCounter };

/** The first pass bounds the values that a unit holds, and a second counts them. */
export function distinctStage(
  { input, slot }: Slotted<{ input: number }>,
  measurement: Measurement,
  lanes: Lanes,
): Stage {
  const lane = lanes.add({ kind: 'distinct', input }, 'bound');
  const printer =
    (groups: readonly Counting[]): Printer =>
    (probe) => {
      const bounds = groups.map(({ counter }) => counter.bound);
      return distinctSql(probe, shownGroups(probe, groups, [bounds]), inputAt(measurement, input));
    };
  return {
    probes: [printer([])],
    needs: { distinctCounts: 1 },
    start: gathering<Counting>(
      (shown, tallies) => {
        const counter = shown.group.distinct(tallies[lane]!);
        return counter && { ...shown, counter };
      },
      (prober, groups) =>
        prober.readGroups(groups, printer(groups), {
          empty: ({ counter }) => counter,
          add(counter, row) {
            const values = [readBits(row, 1), row.float8(2), row.float8(3)] as const;
            // Counting draws noise, and the pacer keeps all draws in one order.
            prober.pacer.run(() => counter.add(...values));
          },
          end: ({ cells }, counter) => void (cells[slot] = asCount(counter.release())),
        }),
    ),
  };
}
