/** Works out a question's rows from the release alone. */
import { groupBy } from '../../catalog/rows.js';
import type { Execution } from '../../engine/model.js';
import { sumOf } from '../../mechanisms/trees/estimate.js';
import { allOf, not, type Gate } from '../../mechanisms/trees/gate.js';
import { firstWhere } from '../../mechanisms/trees/search.js';
import type { Listing } from '../domains/model.js';
import type { OpenedRelease } from '../opened.js';
import { unsupported } from '../refusals.js';
import type { Effort } from './effort.js';
import { gateFinder, outsideTrees, treeOf } from './gates.js';
import type { Key } from './grouping.js';
import type { Measure } from './measures.js';
import { rowsRefusal, type Question } from './read.js';

interface Row {
  readonly values: ReadonlyMap<Key, string | null>;
  readonly gate: Gate;
}

/** A sum of groups would silently fall short by the units that are in none. */
function checkAddsUp({ sparse, outside }: Listing, tree: string, where: Gate, release: OpenedRelease): void {
  const filters = 'Write one FILTER (WHERE ...) for each group';
  if (sparse) {
    throw unsupported(
      `tree "${tree}" has too many values to group by an expression`,
      `${filters}, or build the release with a larger step.`,
    );
  }
  if (outside?.gates.some((gate) => release.count(gate).low > 0 && release.count(allOf([where, gate])).count > 0)) {
    throw unsupported(
      `tree "${tree}" has units outside its range, which cannot be grouped by an expression`,
      `${filters}, or add WHERE ${outside.excludedBy}.`,
    );
  }
}

/** One tree at a time, leaving out the groups that come to nothing. */
async function groupRows(question: Question, release: OpenedRelease, where: Gate, effort: Effort): Promise<Row[]> {
  const shows = (gate: Gate): boolean => release.estimate(gate).count >= (question.regrouped ? Number.MIN_VALUE : 0.5);
  let rows: Row[] = [{ values: new Map(), gate: where }];
  for (const [tree, keys] of groupBy(question.keys, ({ column }) => treeOf(release, column))) {
    const listing = tree.view.groups(keys.map(({ column, depth }) => ({ column: column.name, depth })));
    if (!listing) throw outsideTrees(release, `this grouping of "${keys[0]!.column.name}"`);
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
  return rows;
}

/** A bound is the first value by which the share of units may have, or surely has, reached the fraction. */
function quantileOf({ part, quantile, call }: Measure, gate: Gate, release: OpenedRelease): string | null {
  const { column, fraction, descending } = quantile!;
  const { ordered } = treeOf(release, column).view;
  if (!ordered) throw outsideTrees(release, `a percentile of "${column.name}"`, call.location);
  if (release.count(gate).count === 0) return null;
  const share = descending ? 1 - fraction : fraction;
  const [belowPart, abovePart] = ({ count: ['count', 'count'], low: ['high', 'low'], high: ['low', 'high'] } as const)[
    part
  ];
  const reached = (index: number): boolean => {
    const below = release.estimate(allOf([gate, ordered.atMost(index)]))[belowPart];
    const above = release.estimate(allOf([gate, not(ordered.atMost(index))]))[abovePart];
    return below > 0 && below >= share * (below + above);
  };
  return ordered.value(firstWhere(0, ordered.count - 1, reached));
}

/** Two counts for each step of a bisection. */
const COUNTS_PER_QUANTILE = 50;

/** One list of texts for each key, then one for each measure. */
export async function answerQuestion(
  question: Question,
  release: OpenedRelease,
  execution: Execution,
  effort: Effort,
): Promise<(string | null)[][]> {
  const { where, keys, measures, regrouped } = question;
  const gateOf = await gateFinder([where, ...measures.map(({ filter }) => filter)], release, execution);
  if (question.wantsRows && gateOf(where) !== false) throw rowsRefusal(question.relation, question.reference.location);

  const rows = await groupRows(question, release, gateOf(where), effort);
  effort.check(rows.length * sumOf(measures, ({ quantile }) => (quantile ? COUNTS_PER_QUANTILE : 1)));
  const columns = keys.map((key) => rows.map(({ values }) => values.get(key) ?? null));
  for (const measure of measures) {
    const texts = await effort.map(rows, (row) => {
      const gate = allOf([row.gate, gateOf(measure.filter)]);
      if (measure.quantile) return quantileOf(measure, gate, release);
      return String((regrouped ? release.estimate(gate) : release.count(gate))[measure.part]);
    });
    columns.push(texts);
  }
  return columns;
}
