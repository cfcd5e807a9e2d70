/** Works out a question's rows from the release alone. */
import { setImmediate } from 'node:timers/promises';
import { groupBy } from '../../catalog/rows.js';
import type { Execution } from '../../engine/model.js';
import { allOf, not, type Gate } from '../../mechanisms/trees/gate.js';
import { firstWhere } from '../../mechanisms/trees/search.js';
import { MAX_GROUPS } from '../domains/model.js';
import type { OpenedRelease } from '../opened.js';
import { tooLarge, unsupported } from '../refusals.js';
import { gateFinder, outsideTrees, treeOf } from './gates.js';
import { rowsRefusal, type Key, type Measure, type Question } from './read.js';

const MAX_CANDIDATES = 5 * MAX_GROUPS;
const MAX_BUSY_MS = 10;

interface Row {
  readonly values: ReadonlyMap<Key, string | null>;
  readonly gate: Gate;
}

/** Lets other clients in during a long answer, and stops one that is cancelled. */
function pacer(signal: AbortSignal): () => Promise<void> {
  let since = performance.now();
  return async () => {
    if (performance.now() - since < MAX_BUSY_MS) return;
    await setImmediate();
    signal.throwIfAborted();
    since = performance.now();
  };
}

/** One tree at a time, leaving out the groups that come to nothing. */
async function groupRows(
  question: Question,
  release: OpenedRelease,
  where: Gate,
  pace: () => Promise<void>,
): Promise<Row[]> {
  let rows: Row[] = [{ values: new Map(), gate: where }];
  for (const [tree, keys] of groupBy(question.keys, ({ column }) => treeOf(release, column))) {
    const listing = tree.view.groups(keys.map(({ column, depth }) => ({ column: column.name, depth })));
    if (!listing) throw outsideTrees(release, `this grouping of "${keys[0]!.column.name}"`);
    if (listing.sparse && question.regrouped) {
      throw unsupported(
        `tree "${tree.name}" has too many values to group by an expression`,
        'Write one FILTER (WHERE ...) for each group, or build the release with a larger step.',
      );
    }
    if (rows.length * listing.groups.length > MAX_CANDIDATES) {
      throw tooLarge(
        `the question has over ${MAX_CANDIDATES} possible groups`,
        'Group by fewer columns, or narrow it with WHERE.',
      );
    }
    const finer: Row[] = [];
    for (const row of rows) {
      for (const group of listing.groups) {
        await pace();
        const gate = allOf([row.gate, group.gate]);
        const { count } = release.estimate(gate);
        const values = keys.map((key, index) => [key, group.values[index] ?? null] as const);
        if (question.regrouped ? count > 0 : count >= 0.5)
          finer.push({ gate, values: new Map([...row.values, ...values]) });
      }
    }
    rows = finer;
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

/** One list of texts for each key, then one for each measure. */
export async function answerQuestion(
  question: Question,
  release: OpenedRelease,
  execution: Execution,
): Promise<(string | null)[][]> {
  const { where, keys, measures, regrouped } = question;
  const gateOf = await gateFinder([where, ...measures.map(({ filter }) => filter)], release, execution);
  if (question.wantsRows && gateOf(where) !== false) throw rowsRefusal(question.relation, question.reference.location);

  const pace = pacer(execution.signal);
  const rows = await groupRows(question, release, gateOf(where), pace);
  const columns = keys.map((key) => rows.map(({ values }) => values.get(key) ?? null));
  for (const measure of measures) {
    const texts: (string | null)[] = [];
    for (const row of rows) {
      await pace();
      const gate = allOf([row.gate, gateOf(measure.filter)]);
      if (measure.quantile) texts.push(quantileOf(measure, gate, release));
      else texts.push(String((regrouped ? release.estimate(gate) : release.count(gate))[measure.part]));
    }
    columns.push(texts);
  }
  return columns;
}
