/** Tuples of one condition for each tree, and the error of the worst Boolean gate over any of them. */
import type pg from 'pg';
import { below, uniform, type RandomSource } from '../../src/mechanisms/random.js';
import { sumOf } from '../../src/mechanisms/sums.js';
import { rollUp } from '../../src/mechanisms/trees/trie.js';
import { Score } from './errors.js';
import { GEO_COLUMNS } from './tables.js';
import { preorderRanks, repeat, shuffled, type Trait } from './workloads.js';

/** It holds for the units whose place is from `from` up to `to`. */
interface Condition {
  readonly sql: string;
  readonly from: number;
  readonly to: number;
}

export interface Tuple {
  /** One for each combination of true and false. Every gate is a union of these. */
  readonly minterms: readonly string[];
  readonly truths: readonly number[];
  /** What exact marginals would say if the trees were independent. */
  readonly products: readonly number[];
}

function axisOf(
  trait: Trait,
  index: number,
  random: RandomSource,
): { places: Float64Array; around(unit: number): Condition } {
  if (trait.kind === 'chain') {
    const { values } = trait;
    return {
      places: Float64Array.from(values),
      around: (unit) => ({ sql: `amount${index} >= ${values[unit]}`, from: values[unit]!, to: Infinity }),
    };
  }
  const { trie, nodes } = trait.planted;
  const ranks = preorderRanks(trie);
  const sizes = rollUp(trie.parents, new Float64Array(trie.size).fill(1));
  return {
    places: Float64Array.from(nodes, (node) => ranks[node]!),
    around(unit) {
      const whole = trie.pathTo(nodes[unit]!);
      const path = whole.slice(0, 1 + Math.floor(below(whole.length, random) * uniform(random) ** 2));
      const node = trie.add(path);
      const sql =
        trait.kind === 'url'
          ? `pacsql.under(url, '/${path.join('/')}')`
          : path.map((label, depth) => `${GEO_COLUMNS[depth]} = '${label}'`).join(' AND ');
      return { sql, from: ranks[node]!, to: ranks[node]! + sizes[node]! };
    },
  };
}

/** Half of the tuples describe one unit each; the other half shuffle those conditions. */
export function drawTuples(traits: readonly Trait[], count: number, random: RandomSource): Tuple[] {
  const axes = traits.map((trait, index) => axisOf(trait, index, random));
  const units = axes[0]!.places.length;
  const chosen = repeat(count / 2, () => below(units, random));
  const drawn = axes.map((axis) => chosen.map(axis.around)).map((own) => [...own, ...shuffled(own, random)]);
  return repeat(count, (tuple) => {
    const conditions = drawn.map((own) => own[tuple]!);
    const cells = new Uint8Array(units);
    const shares = conditions.map(({ from, to }, tree) => {
      const { places } = axes[tree]!;
      let passing = 0;
      for (let unit = 0; unit < units; unit++) {
        const passes = +(places[unit]! >= from) & +(places[unit]! < to);
        cells[unit]! |= passes << tree;
        passing += passes;
      }
      return passing / units;
    });
    const truths = repeat(2 ** traits.length, () => 0);
    for (let unit = 0; unit < units; unit++) truths[cells[unit]!]! += 1;
    return {
      truths,
      minterms: truths.map((_, cell) =>
        conditions.map(({ sql }, tree) => `${(cell >> tree) & 1 ? '' : 'NOT '}(${sql})`).join(' AND '),
      ),
      products: truths.map((_, cell) =>
        shares.reduce((count, share, tree) => count * ((cell >> tree) & 1 ? share : 1 - share), units),
      ),
    };
  });
}

/** The worst gate takes all the minterms that err upward, or all that err downward. */
export function worstGate({ truths }: Tuple, estimates: readonly number[]): number[] {
  const errorOf = (cell: number): number => estimates[cell]! - truths[cell]!;
  const [over, under] = [1, -1].map((sign) => [...truths.keys()].filter((cell) => sign * errorOf(cell) > 0));
  return sumOf(over!, errorOf) > -sumOf(under!, errorOf) ? over! : under!;
}

export function productError(tuples: readonly Tuple[]): number {
  return Math.max(
    ...tuples.map((tuple) =>
      Math.abs(sumOf(worstGate(tuple, tuple.products), (cell) => tuple.products[cell]! - tuple.truths[cell]!)),
    ),
  );
}

const TUPLES_PER_STATEMENT = 4;

/** Asks for each tuple's minterms, then for the gate that they show to be worst, with its bounds. */
export async function scoreGates(client: pg.Client, tuples: readonly Tuple[]): Promise<Score> {
  const ask = async (lists: readonly (readonly string[])[]): Promise<number[][]> => {
    const { rows } = await client.query({ text: `SELECT ${lists.flat().join(', ')} FROM summary`, rowMode: 'array' });
    return lists.map(({ length }) => rows[0]!.splice(0, length).map(Number));
  };
  const countOf = (where: string): string => `count(*) FILTER (WHERE ${where})`;
  const score = new Score();
  for (let first = 0; first < tuples.length; first += TUPLES_PER_STATEMENT) {
    const batch = tuples.slice(first, first + TUPLES_PER_STATEMENT);
    const estimates = await ask(batch.map(({ minterms }) => minterms.map(countOf)));
    const gates = batch.map((tuple, index) => worstGate(tuple, estimates[index]!));
    const answers = await ask(
      gates.map((cells, index) => {
        const count = countOf(['false', ...cells.map((cell) => batch[index]!.minterms[cell])].join(' OR '));
        return [count, `pacsql.low(${count})`, `pacsql.high(${count})`];
      }),
    );
    answers.forEach(([count = 0, low = 0, high = 0], index) => {
      const truth = sumOf(gates[index]!, (cell) => batch[index]!.truths[cell]!);
      score.add(truth, { count, low, high });
      score.worst = Math.max(score.worst, Math.abs(sumOf(gates[index]!, (cell) => estimates[index]![cell]!) - truth));
    });
  }
  return score;
}
