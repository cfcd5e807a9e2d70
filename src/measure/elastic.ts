/** `dp_elastic` protects a row. Each row of the source stands in for a unit, and one real row may become several. */
import { Weight } from '../mechanisms/pipeline/weights.js';
import type { Terms } from '../mechanisms/primitives/account.js';
import { boundStability, stabilityAt, type Relation } from '../mechanisms/primitives/elastic.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { allRows, type SqlRunner } from '../sql/values.js';
import type { Aggregate, JoinKey, JoinTree, Measurement } from './model.js';

function unprovable(what: string, detail: string): Refusal {
  return new Refusal(`dp_elastic cannot answer ${what}`, {
    sqlstate: SqlState.featureNotSupported,
    detail,
    hint: "Rewrite the query, or ask an admin for privacy_mode = 'dp_standard', which takes it as it is.",
  });
}

function countsUnits(aggregate: Aggregate): boolean {
  return aggregate.kind === 'ratio'
    ? countsUnits(aggregate.numerator) || countsUnits(aggregate.denominator)
    : aggregate.kind === 'countUnits';
}

export function byRows(measurement: Measurement): Measurement & { readonly joins: JoinTree } {
  const { joins, aggregates, unit } = measurement;
  if (!joins) {
    throw unprovable(
      'a query with outer joins, subqueries or set operations over private rows',
      'Elastic sensitivity bounds the effect of one row through filters and inner equijoins only.',
    );
  }
  if (!unit.oneRowEach && aggregates.some(countsUnits)) {
    throw unprovable(
      'count(DISTINCT) of a privacy key',
      'This mode counts rows, and does not follow them to their units.',
    );
  }
  return { ...measurement, joins, unit: { columns: [], oneRowEach: true, oneGroupEach: true } };
}

function keysOf(tree: JoinTree): JoinKey[] {
  return tree.kind === 'scan' ? [] : [...keysOf(tree.left), ...keysOf(tree.right), ...tree.on];
}

function privateScansIn(tree: JoinTree): number {
  return tree.kind === 'scan' ? Number(tree.private) : privateScansIn(tree.left) + privateScansIn(tree.right);
}

/** A key's frequency multiplies the rows of other private scans, so that of the only one counts for nothing. */
function keysThatCount(tree: JoinTree): JoinKey[] {
  const isAlone = privateScansIn(tree) === 1;
  return keysOf(tree).filter(({ scan }) => !isAlone || privateScansIn(scan) === 0);
}

export function frequencyQueries(tree: JoinTree): string[] {
  return [...new Set(keysThatCount(tree).flatMap(({ maxFrequency }) => maxFrequency ?? []))];
}

/** Whether the number of rows that one row can change depends on private data. */
export function isElastic(tree: JoinTree): boolean {
  return keysThatCount(tree).some(({ scan, maxFrequency }) => maxFrequency !== undefined && privateScansIn(scan) > 0);
}

async function withFrequencies(tree: JoinTree, runner: SqlRunner): Promise<Relation> {
  const frequencies = new Map<string | undefined, number>();
  for (const sql of frequencyQueries(tree)) {
    const [[field] = []] = await allRows(runner, { sql, parameters: [] });
    frequencies.set(sql, Number(field?.readBigInt64BE(0) ?? 0));
  }
  const relationOf = (node: JoinTree): Relation => {
    if (node.kind === 'scan') return node;
    const [left, right] = node.on.map(({ scan, maxFrequency }) => {
      if (scan.kind !== 'scan') throw new Error('a join key must come from a scan');
      return { scan, frequency: frequencies.get(maxFrequency) };
    });
    return { kind: 'join', left: relationOf(node.left), right: relationOf(node.right), on: [left!, right!] };
  };
  return relationOf(tree);
}

/** The most rows of the source that one private row can change. Where that depends on private data, it is noised. */
export async function copiesOfOneRow(tree: JoinTree, terms: Terms, runner: SqlRunner): Promise<number> {
  const relation = await withFrequencies(tree, runner);
  return Math.max(
    1,
    isElastic(tree) ? boundStability(relation, terms, Weight.stability * terms.portion) : stabilityAt(relation, 0),
  );
}
