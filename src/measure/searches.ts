/** The passes that order statistics need, for all groups at once. */
import { exactCell, median, type Cell } from '../mechanisms/cell.js';
import { clippingAt } from '../mechanisms/dp/totals.js';
import { ordinalOf } from '../mechanisms/grid.js';
import { extreme, quantiles, type Inquiry } from '../mechanisms/order-statistics.js';
import { judges, rankErrorAt, searchPrice } from '../mechanisms/pipeline/judge.js';
import { Weight } from '../mechanisms/pipeline/weights.js';
import { Histogram } from '../mechanisms/primitives/histogram.js';
import { isExact, type Job, type Shown } from './job.js';
import type { Input, Quantile } from './model.js';
import type { Prober } from './prober.js';
import { binsSql, valuesSql, type BinsProbe, type Subject } from './probes/bins.js';
import { inputAt, scaleOf } from './probes/inputs.js';
import { shownGroups, type ProbeSql } from './probes/probe.js';
import type { Schedule } from './schedule.js';

/** A quantile's rank is found to this share of the accuracy. */
const RANK_ACCURACY = 1 / 8;
/** Clipping a unit's rows only reweights them, so it is taken to cost this much less than in a count. */
const REWEIGHTING = 4;
/** Past this bound, a row's weight would be too coarse. */
const MOST_ROWS = 2 ** 12;

interface Searched extends Pick<Shown, 'key' | 'weight' | 'cells'> {
  /** The most rows that a unit counts for. */
  readonly bound: number;
}

type Rank = Omit<Quantile, 'fraction' | 'kind' | 'input'> & { readonly fraction: number };

function binsProbe(bins: BinsProbe, groups: readonly Searched[]): ProbeSql {
  const given = bins.subject === 'rows' ? [groups.map(({ bound }) => bound)] : [];
  return (probe) => binsSql(probe, shownGroups(probe, groups, given), bins);
}

function valuesProbe(input: Input, subject: Subject, groups: readonly Shown[]): ProbeSql {
  return (probe) => valuesSql(shownGroups(probe, groups), input, subject);
}

export function firstSearchProbe(input: Input, subject: Subject, exact: boolean): ProbeSql {
  return exact ? valuesProbe(input, subject, []) : binsProbe({ input, subject, pass: 0, wanted: [] }, []);
}

/** Whether there is another pass follows from the noised bins alone. Only unfinished inquiries take up memory. */
async function search<Answer>(
  prober: Prober,
  groups: readonly Searched[],
  { input, subject }: Pick<BinsProbe, 'input' | 'subject'>,
  inquire: (group: Searched) => Inquiry<Answer>,
  onAnswer: (group: Searched, answer: Answer) => void,
): Promise<void> {
  const unfinished = new Map<Searched, Inquiry<Answer>>();
  let [open, wanted]: [readonly Searched[], number[][]] = [groups, []];
  for (let pass = 0; open.length > 0; pass++) {
    const toSplit: number[][] = [];
    await prober.readGroups(open, binsProbe({ input, subject, pass, wanted }, open), {
      empty: () => new Histogram(),
      add: (histogram, row) => histogram.add(ordinalOf(row.field(1)!), row.float8(2)),
      end(group, histogram) {
        const inquiry = unfinished.get(group) ?? inquire(group);
        if (pass === 0) inquiry.start(histogram);
        else inquiry.search.refine(histogram);
        const bins = inquiry.search.wanted;
        if (bins.length > 0) {
          unfinished.set(group, inquiry);
          toSplit.push(bins);
        } else {
          unfinished.delete(group);
          onAnswer(group, inquiry.answer());
        }
      },
    });
    [open, wanted] = [[...unfinished.keys()], toSplit];
  }
}

function rowsUpTo({ fraction, ranking }: Rank, rows: number): number {
  if (typeof ranking !== 'object') return Math.ceil(fraction * (ranking ? rows - 1 : rows));
  // The first tiles take the rows that are left over.
  const tiles = Math.round(fraction * ranking.tiles);
  return tiles * Math.floor(rows / ranking.tiles) + Math.min(tiles, rows % ranking.tiles);
}

/** As `percentile_cont` and `percentile_disc` define it. */
function exactQuantile(ascending: readonly (readonly [value: number, rows: number])[], rank: Rank): Cell | null {
  const rows = ascending.reduce((sum, [, more]) => sum + more, 0);
  const valueAt = (row: number): number => {
    let skip = rank.descending ? rows - 1 - row : row;
    return ascending.find(([, more]) => (skip -= more) < 0)![0];
  };
  if (rows === 0) return null;
  if (!rank.continuous) return exactCell(valueAt(Math.max(0, rowsUpTo(rank, rows) - 1)));
  const row = rank.fraction * (rows - 1);
  const [before, after] = [valueAt(Math.floor(row)), valueAt(Math.ceil(row))];
  return exactCell(before + (row % 1) * (after - before));
}

function readExactly(
  prober: Prober,
  groups: readonly Shown[],
  { input, subject }: Pick<BinsProbe, 'input' | 'subject'>,
  ranks: readonly (Rank & { readonly slot: number })[],
): Promise<void> {
  return prober.readGroups<Shown, [number, number][]>(groups, valuesProbe(input, subject, groups), {
    empty: () => [],
    add: (values, row) => values.push([row.float8(1), row.float8(2)]),
    end: ({ cells }, values) => ranks.forEach((rank) => (cells[rank.slot] = exactQuantile(values, rank))),
  });
}

export function measureExtreme(
  job: Job,
  groups: readonly Shown[],
  wanted: Schedule['extremes'][number],
): Promise<void> {
  const { terms } = job;
  const { kind, slot } = wanted;
  const target = { input: inputAt(job.measurement, wanted.input), subject: kind };
  if (isExact(terms)) {
    return readExactly(job.newPass(), groups, target, [{ fraction: 0, continuous: false, descending: false, slot }]);
  }
  const rho = searchPrice(terms, (terms.fewestUnits ?? 1) / 2, Weight.extreme * terms.portion);
  const judge = judges(terms, rho, 'extreme')(1);
  return search(
    job.newPass(),
    groups.map((group) => ({ ...group, bound: 1 })),
    target,
    () => extreme(kind, judge, scaleOf(target.input)),
    ({ cells }, cell) => (cells[slot] = cell),
  );
}

export async function measureQuantiles(
  job: Job,
  groups: readonly Shown[],
  wanted: Schedule['quantiles'][number],
): Promise<void> {
  const { terms, schedule } = job;
  const prober = job.newPass();
  const target = { input: inputAt(job.measurement, wanted.input), subject: 'rows' } as const;
  const ranks = wanted.ranks.map(({ fraction: given, ...rank }) => {
    const fraction =
      typeof given === 'number' ? given : (prober.parameters[given.parameter]?.value?.readDoubleBE() ?? NaN);
    if (!(fraction >= 0 && fraction <= 1)) throw new RangeError(`a fraction must be from 0 to 1, got ${fraction}`);
    return { ...rank, fraction };
  });
  if (isExact(terms)) return readExactly(prober, groups, target, ranks);

  const most = Weight.quantiles * terms.portion;
  const masses: number[] = [];
  const bounded: Searched[] = [];
  await prober.pacer.each(groups, (group) => {
    const clipping = clippingAt(
      schedule.lanes[wanted.lane]!,
      group.shapes.get(wanted.lane)!,
      REWEIGHTING * rankErrorAt(terms, most),
    );
    if (!clipping) return;
    masses.push(clipping.kept / clipping.bound);
    bounded.push({ ...group, bound: Math.min(MOST_ROWS, Math.max(1, clipping.bound)) });
  });
  if (bounded.length === 0) return;
  const judgeAt = judges(terms, searchPrice(terms, RANK_ACCURACY * job.accuracy * median(masses)!, most), 'quantile');
  const fractions = ranks.map(({ fraction, descending }) => (descending ? 1 - fraction : fraction));
  await search(
    prober,
    bounded,
    target,
    ({ bound }) => quantiles(fractions, judgeAt(bound), scaleOf(target.input)),
    ({ cells }, answers) => ranks.forEach(({ slot }, index) => (cells[slot] = answers[index] ?? null)),
  );
}
