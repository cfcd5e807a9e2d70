import type { DistinctCounter } from '../../mechanisms/mechanism.js';
import type { Mask } from '../../mechanisms/tally.js';
import type { Lanes } from '../lanes.js';
import type { Measurement } from '../model.js';
import { distinctSql } from '../probes/distinct.js';
import { readBits } from '../probes/hash.js';
import { inputAt } from '../probes/inputs.js';
import { shownGroups, type Printer } from '../probes/probe.js';
import { asCount } from './domain.js';
import type { Shown, Slotted, Stage } from './stage.js';

interface Counting {
  readonly shown: Shown;
  readonly counter: DistinctCounter;
}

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
      const scope = shownGroups(
        probe,
        groups.map(({ shown }) => shown),
        [bounds],
      );
      return distinctSql(probe, scope, inputAt(measurement, input));
    };
  return {
    probes: [printer([])],
    needs: { distinctCounts: 1 },
    start() {
      const groups: Counting[] = [];
      return {
        see(shown, tallies) {
          const counter = shown.group.distinct(tallies[lane]!);
          if (counter) groups.push({ shown, counter });
        },
        // Counting draws noise, so it goes through the pacer, which keeps the draws in one order.
        finish: (prober) =>
          prober.readGroups(groups, printer(groups), {
            empty: ({ counter }) => counter,
            add(counter, [, bits, holders, values]) {
              const row: [Mask, number, number] = [readBits(bits!), holders!.readDoubleBE(0), values!.readDoubleBE(0)];
              prober.pacer.run(() => counter.add(...row));
            },
            end: ({ shown }, counter) => void (shown.cells[slot] = asCount(counter.release())),
          }),
      };
    },
  };
}
