/** The first pass bounds the values that a unit holds, and a second counts them. */
import { exactCell } from '../mechanisms/cell.js';
import { clippingAt } from '../mechanisms/dp/totals.js';
import { DistinctCounter, distinctNoiseAt } from '../mechanisms/pipeline/distinct.js';
import type { Clipping } from '../mechanisms/pipeline/shape.js';
import { Weight } from '../mechanisms/pipeline/weights.js';
import { seal } from '../mechanisms/primitives/exact.js';
import { asCount } from './domain.js';
import { isExact, type Job, type Shown } from './job.js';
import type { Input } from './model.js';
import { distinctSql, exactDistinctSql } from './probes/distinct.js';
import { inputAt } from './probes/inputs.js';
import { shownGroups, type ProbeSql } from './probes/probe.js';
import type { Schedule } from './schedule.js';

/** Noise under this share of the units that a group needs is not worth paying for. */
const FINEST_SHARE = 1 / 7;

type Counted = Pick<Shown, 'key' | 'weight' | 'cells'> & { readonly clipping: Clipping };

export function distinctProbe(input: Input, exact: boolean, groups: readonly (Shown | Counted)[]): ProbeSql {
  if (exact) return (probe) => exactDistinctSql(shownGroups(probe, groups), input);
  const bounds = groups.map((group) => ('clipping' in group ? group.clipping.bound : 1));
  return (probe) => distinctSql(probe, shownGroups(probe, groups, [bounds]), input);
}

export async function measureDistinct(
  job: Job,
  groups: readonly Shown[],
  { input: position, lane, slot }: Schedule['distincts'][number],
): Promise<void> {
  const { terms, schedule } = job;
  const prober = job.newPass();
  const input = inputAt(job.measurement, position);
  if (isExact(terms)) {
    return prober.readGroups(groups, distinctProbe(input, true, groups), {
      empty: () => [0],
      add: (count, row) => (count[0] = row.float8(1)),
      end: ({ cells }, [count = 0]) => (cells[slot] = exactCell(count)),
    });
  }
  const most = Weight.distinct * terms.portion;
  const counted: Counted[] = [];
  await prober.pacer.each(groups, (group) => {
    const clipping = clippingAt(schedule.lanes[lane]!, group.shapes.get(lane)!, distinctNoiseAt(terms, most));
    if (clipping) counted.push({ ...group, clipping });
  });
  if (counted.length === 0) return;
  const counter = new DistinctCounter(terms, FINEST_SHARE * (terms.fewestUnits ?? 1), most);
  await prober.readGroups(counted, distinctProbe(input, false, counted), {
    empty: ({ clipping }) => counter.group(clipping),
    add(count, row) {
      const counts = [seal(row.float8(2)), seal(row.float8(3))] as const;
      if (row.isNull(1)) return prober.pacer.run(() => count.addLight({ weight: seal(0), counts }));
      const [weight, alike] = [seal(row.float8(1)), row.float8(4)];
      // Counting draws noise, and the pacer keeps all draws in one order.
      for (let value = 0; value < alike; value++) prober.pacer.run(() => count.offer({ weight, counts }));
    },
    end: ({ cells }, count) => void (cells[slot] = asCount(count.cell())),
  });
}
