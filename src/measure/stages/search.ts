/** Runs the passes that order statistics need, for all groups at once. */
import type { Weight } from '../../mechanisms/bin-search.js';
import { ordinalOf } from '../../mechanisms/grid.js';
import type { RawValue } from '../../mechanisms/mechanism.js';
import type { Inquiry } from '../../mechanisms/order-statistics.js';
import type { Input } from '../model.js';
import type { Prober } from '../prober.js';
import { binsSql, valuesSql, type Subject } from '../probes/bins.js';
import { readMask } from '../probes/hash.js';
import { shownGroups, type Printer } from '../probes/probe.js';
import type { Shown } from './stage.js';

export interface Searching<Answer> {
  readonly shown: Shown;
  readonly inquiry: Inquiry<Answer>;
  /** The most rows that a unit counts for, where rows are searched. */
  readonly bound?: number;
}

function binsPrinter(input: Input, subject: Subject, pass: number, groups: readonly Searching<unknown>[]): Printer {
  return (probe) => {
    const given = subject === 'rows' ? [groups.map(({ bound = 1 }) => bound)] : [];
    const scope = shownGroups(
      probe,
      groups.map(({ shown }) => shown),
      given,
    );
    return binsSql(probe, scope, { input, subject, pass, wanted: groups.map(({ inquiry }) => inquiry.search.wanted) });
  };
}

/** With the guards off, any value will do for a centre, and the least is the quickest found. */
function valuesPrinter(input: Input, subject: Subject, groups: readonly Shown[]): Printer {
  return (probe) => valuesSql(probe, shownGroups(probe, groups), input, subject === 'avg' ? 'min' : subject);
}

export function firstSearchProbe(input: Input, subject: Subject, guarded: boolean): Printer {
  return guarded ? binsPrinter(input, subject, 0, []) : valuesPrinter(input, subject, []);
}

/** Whether there is another pass follows from the bins that had support, so it tells no more than the answer. */
export async function searchBins<Answer>(
  prober: Prober,
  input: Input,
  subject: Subject,
  groups: readonly Searching<Answer>[],
  onAnswer: (shown: Shown, answer: Answer) => void,
): Promise<void> {
  for (let pass = 0, open = groups; open.length > 0; pass++) {
    const unfinished: Searching<Answer>[] = [];
    await prober.readGroups(open, binsPrinter(input, subject, pass, open), {
      empty: () => new Map<number, Weight>(),
      add: (histogram, [, prefix, units, rows]) =>
        histogram.set(ordinalOf(prefix!), { units: units!.readDoubleBE(0), rows: rows!.readDoubleBE(0) }),
      end(searching, histogram) {
        const { shown, inquiry } = searching;
        if (pass === 0) inquiry.start(histogram);
        else inquiry.search.refine(histogram);
        if (inquiry.search.wanted.length > 0) unfinished.push(searching);
        else onAnswer(shown, inquiry.answer());
      },
    });
    open = unfinished;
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
    add: (values, [, mask, value, rows]) =>
      values.push({
        mask: readMask(prober.options.masks, mask),
        value: value!.readDoubleBE(0),
        rows: rows!.readDoubleBE(0),
      }),
    end: onValues,
  });
}
