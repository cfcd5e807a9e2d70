/** Works out a question's rows from the release alone. */
import { groupBy } from '../../catalog/rows.js';
import { sumOf } from '../../mechanisms/sums.js';
import { allOf, not, type Gate } from '../../mechanisms/trees/gate.js';
import { firstWhere } from '../../mechanisms/trees/search.js';
import type { Listing } from '../domains/model.js';
import type { OpenedRelease } from '../opened.js';
import { invalid, unsupported } from '../refusals.js';
import type { Effort } from './effort.js';
import type { Facts, Key, Measure, Question } from './model.js';

interface Row {
  readonly values: ReadonlyMap<Key, string | null>;
  readonly gate: Gate;
}

/** A sum of groups would silently fall short by the units that are in none. */
function checkAddsUp({ sparse, outside }: Listing, tree: string, where: Gate, release: OpenedRelease): void {
  const filters = 'Write one FILTER (WHERE ...) for each group';
  if (sparse) {
    throw unsupported(
      `tree "${tree}" has too many values to join, or to group by an expression`,
      `${filters}, or build the release with a larger step.`,
    );
  }
  if (outside?.gates.some((gate) => release.count(gate).low > 0 && release.count(allOf([where, gate])).count > 0)) {
    throw unsupported(
      `tree "${tree}" has units outside its range, which cannot be joined, or grouped by an expression`,
      `${filters}, or add WHERE ${outside.excludedBy}.`,
    );
  }
}

/** One tree at a time, leaving out the groups that come to nothing. */
async function groupRows(question: Question, release: OpenedRelease, where: Gate, effort: Effort): Promise<Row[]> {
  const shows = (gate: Gate): boolean => release.estimate(gate).count >= (question.regrouped ? Number.MIN_VALUE : 0.5);
  let rows: Row[] = [{ values: new Map(), gate: where }];
  for (const [tree, keys] of groupBy(question.keys, ({ column }) => release.treeOf(column.name))) {
    const listing = tree.view.groups(keys.map(({ column, depth }) => ({ column: column.name, depth })));
    if (!listing) throw release.cannotAnswer(`this grouping of "${keys[0]!.column.name}"`);
    if (question.regrouped) checkAddsUp(listing, tree.name, where, release);
    const groups = rows.length > 1 ? await effort.filter(listing.groups, ({ gate }) => shows(gate)) : listing.groups;
    effort.check(rows.length * groups.length);
    const finer = rows.flatMap((row) =>
      groups.map(({ gate, values }) => ({
        gate: allOf([row.gate, gate]),
        values: new Map([...row.values, ...keys.map((key, index) => [key, values[index] ?? null] as const)]),
      })),
    );
    rows = await effort.filter(finer, ({ gate }) => shows(gate));
  }
  return question.isTotal || question.keys.length > 0 ? rows : rows.filter(({ gate }) => shows(gate));
}

/** A bound is the first value by which the share of units may have, or surely has, reached the fraction. */
function quantileOf({ part, quantile, location }: Measure, gate: Gate, { release, values }: Facts): string | null {
  const { column, descending } = quantile!;
  const { ordered } = release.treeOf(column.name).view;
  if (!ordered) throw release.cannotAnswer(`a percentile of "${column.name}"`, location);
  const fraction = Number(values.get(quantile!.fraction)![0] ?? NaN);
  if (!(fraction >= 0 && fraction <= 1)) throw invalid('a percentile must be between 0 and 1', undefined, location);
  if (release.count(gate).count === 0) return null;
  const share = descending ? 1 - fraction : fraction;
  const sides = (index: number): Gate[] =>
    [ordered.atMost(index), not(ordered.atMost(index))].map((side) => allOf([gate, side]));
  const ends = part === 'low' ? (['high', 'low'] as const) : part === 'high' ? (['low', 'high'] as const) : [];
  const search = (lead: number): number =>
    firstWhere(0, ordered.count - 1, (index) => {
      const [below = 0, above = 0] = sides(index).map((side, at) => release.estimate(side)[ends[at] ?? 'count']);
      return below > 0 && below + lead >= share * (below + above);
    });
  if (part !== 'stderr') return ordered.value(search(0));
  // Half the distance between the values that lie one standard error of the counts to either side.
  const [below = 0, above = 0] = sides(search(0)).map((side) => release.stderr(side));
  const error = Math.hypot((1 - share) * below, share * above);
  return String((Number(ordered.value(search(-error))) - Number(ordered.value(search(error)))) / 2);
}

/** Two counts for each step of a bisection. */
const COUNTS_PER_QUANTILE = 50;

/** One list of texts for each key, then one for each measure. */
export async function answerQuestion(question: Question, facts: Facts, effort: Effort): Promise<(string | null)[][]> {
  const { where, keys, measures, regrouped } = question;
  const { release } = facts;
  const filters = measures.map(({ filter }) => filter(facts).yes);
  const rows = await groupRows(question, release, where(facts).yes, effort);
  effort.check(rows.length * sumOf(measures, ({ quantile }) => (quantile ? COUNTS_PER_QUANTILE : 1)));
  const columns = keys.map((key) => rows.map(({ values }) => values.get(key) ?? null));
  for (const [index, measure] of measures.entries()) {
    const { part, quantile } = measure;
    const texts = await effort.map(rows, (row) => {
      const gate = allOf([row.gate, filters[index]!]);
      if (quantile) return quantileOf(measure, gate, facts);
      if (part === 'stderr') return release.stderr(gate).toPrecision(3);
      return String((regrouped ? release.estimate(gate) : release.count(gate))[part === 'value' ? 'count' : part]);
    });
    columns.push(texts);
  }
  return columns;
}
