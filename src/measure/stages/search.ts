/** Runs the passes that order statistics need, for all groups at once. */
import type { Weight } from '../../mechanisms/bin-search.js';
import { ordinalOf } from '../../mechanisms/grid.js';
import type { RawValue } from '../../mechanisms/mechanism.js';
import type { Inquiry } from '../../mechanisms/order-statistics.js';
import type { Input } from '../model.js';
import type { Prober } from '../prober.js';
import { binsSql, valuesSql, type BinsProbe, type Subject } from '../probes/bins.js';
import { readMask } from '../probes/hash.js';
import { shownGroups, type Printer } from '../probes/probe.js';
import type { Shown } from './stage.js';

/** A search of one input in some groups. */
export interface Search<Target extends Searched, Answer> {
  readonly input: Input;
  readonly subject: Subject;
  /** Called when a group's first histogram arrives, so that only unfinished inquiries take up memory. */
  inquire(target: Target): Inquiry<Answer>;
  onAnswer(target: Target, answer: Answer): void;
}

export interface Searched extends Pick<Shown, 'key'> {
  /** The most rows that a unit counts for, where rows are searched. */
  readonly bound?: number;
}

function binsPrinter(bins: BinsProbe, groups: readonly Searched[]): Printer {
  const given = bins.subject === 'rows' ? [groups.map(({ bound = 1 }) => bound)] : [];
  return (probe) => binsSql(probe, shownGroups(probe, groups, given), bins);
}

/** With the guards off, any value will do for a centre, and the least is the quickest found. */
function valuesPrinter(input: Input, subject: Subject, groups: readonly Shown[]): Printer {
  return (probe) => valuesSql(probe, shownGroups(probe, groups), input, subject === 'avg' ? 'min' : subject);
}

export function firstSearchProbe(input: Input, subject: Subject, guarded: boolean): Printer {
  return guarded ? binsPrinter({ input, subject, pass: 0, wanted: [] }, []) : valuesPrinter(input, subject, []);
}

/** Whether there is another pass follows from the bins that had support, so it tells no more than the answer. */
export async function searchBins<Target extends Searched, Answer>(
  prober: Prober,
  targets: readonly Target[],
  { input, subject, inquire, onAnswer }: Search<Target, Answer>,
): Promise<void> {
  const unfinished = new Map<Target, Inquiry<Answer>>();
  let [open, wanted]: [readonly Target[], number[][]] = [targets, []];
  for (let pass = 0; open.length > 0; pass++) {
    const toSplit: number[][] = [];
    await prober.readGroups(open, binsPrinter({ input, subject, pass, wanted }, open), {
      empty: () => new Map<number, Weight>(),
      add: (histogram, row) => histogram.set(ordinalOf(row.field(1)!), { units: row.float8(2), rows: row.float8(3) }),
      end(target, histogram) {
        const inquiry = unfinished.get(target) ?? inquire(target);
        if (pass === 0) inquiry.start(histogram);
        else inquiry.search.refine(histogram);
        const bins = inquiry.search.wanted;
        if (bins.length > 0) {
          unfinished.set(target, inquiry);
          toSplit.push(bins);
        } else {
          unfinished.delete(target);
          onAnswer(target, inquiry.answer());
        }
      },
    });
    [open, wanted] = [[...unfinished.keys()], toSplit];
  }
}

export function readValues(
  prober: Prober,
  input: Input,
  subject: Subject,
  groups: readonly Shown[],
  onValues: (shown: Shown, ascending: readonly RawValue[]) => void,
): Promise<void> {
  return prober.readGroups<Shown, RawValue[]>(groups, valuesPrinter(input, subject, groups), {
    empty: () => [],
    add: (values, row) =>
      values.push({ mask: readMask(prober.options.masks, row, 1), value: row.float8(2), rows: row.float8(3) }),
    end: onValues,
  });
}
