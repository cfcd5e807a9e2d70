/** Accuracy and speed of private releases, at ε = 1 and δ = 1e-6. Sizes are for scale 1. */
import { secureRandom, seededRandom } from '../../src/mechanisms/random.js';
import type { Cdf } from '../../src/mechanisms/trees/cdf-fit.js';
import { exactNoise } from '../../src/mechanisms/trees/noise.js';
import { Oracle } from '../../src/mechanisms/trees/oracle.js';
import type { Reconstruction } from '../../src/mechanisms/trees/reconstruct.js';
import { measureSummary } from '../../src/mechanisms/trees/summary.js';
import { rollUp } from '../../src/mechanisms/trees/trie.js';
import { DEFAULT_PRIVACY } from '../../src/release/grammar.js';
import type { ParentTree } from '../../src/release/model.js';
import { interleave, timeQuery, type Suite } from '../harness/compare.js';
import { atMost, median, megabytes, milliseconds, percent, type Line } from '../harness/report.js';
import type { Bench, Site } from '../harness/site.js';
import { perLevelError, Score, scoreLevels, subtreeCounts } from './errors.js';
import { drawTuples, productError, scoreGates } from './gates.js';
import { learnerSuite, majoritySuite, selectorSuite } from './learner-suites.js';
import { stderrSuite } from './stderr-suite.js';
import { columnsOf, exported, inTurn, loadTable, treeOf, whole, withPeople, withRelease } from './tables.js';
import { chain, correlated, deep, geo, urls, type Planted, type Trait } from './workloads.js';

const DEEP_TREES = {
  deep1000: { height: 1000, branches: 200, atTips: 0.8 },
  deep100000: { height: 100_000, branches: 200, atTips: 0.8 },
  forks: { height: 100_000, branches: 20, atTips: 1 },
};

const sizesOf = ({ scale }: Bench): number[] => [1e5, 1e6].map((units) => Math.round(units * scale));

function coverage(scores: readonly Score[]): string {
  const widest = whole(median(scores.map((score) => score.widest)));
  return `bounds held in ${scores.filter(({ covered }) => covered).length} of ${scores.length}, widest ${widest}`;
}

const worstOf = (scores: readonly Score[]): number => median(scores.map(({ worst }) => worst));

function scoreChain(values: readonly number[], cdf: Cdf): Score {
  const score = new Score();
  // A value's position is one more than itself, after the place for values below the range.
  Float64Array.from(values)
    .sort()
    .forEach((value, rank, sorted) => {
      if (value !== sorted[rank - 1]) score.add(sorted.length - rank, cdf.between(value + 1, cdf.size - 1));
      if (value !== sorted[rank + 1]) score.add(sorted.length - rank - 1, cdf.between(value + 2, cdf.size - 1));
    });
  return score;
}

function scoreListed(planted: Planted, { ids, parents }: ParentTree, cdf: Cdf): Score {
  const truths = subtreeCounts(planted);
  const sizes = rollUp(parents, new Float64Array(ids.length).fill(1));
  const score = new Score();
  for (let node = 1; node < ids.length; node++)
    score.add(truths[Number(ids[node])]!, cdf.between(node, node + sizes[node]!));
  return score;
}

/** The worst node of one tree, in units. */
export const treesSuite: Suite = async (bench, report) => {
  for (const units of sizesOf(bench)) {
    const line = (name: string, scores: readonly Score[], limit: number): void =>
      report({
        work: `${name}, ${whole(units)} units`,
        proxied: coverage(scores),
        ...atMost(worstOf(scores), limit, whole),
      });

    for (const [kind, limit] of [
      ['geo', 100],
      ['url', 170],
      ['chain', 300],
    ] as const) {
      if (!bench.wants(kind)) continue;
      const random = seededRandom(kind);
      const trait: Trait =
        kind === 'chain'
          ? { kind, values: chain(units, random) }
          : { kind, planted: (kind === 'geo' ? geo : urls)(units, random) };
      await withPeople(bench, kind, units, columnsOf(trait, 0), async ({ admin }) => {
        const score = async (): Promise<Score> => {
          const [marginal] = (await exported(admin)).oracle.marginals;
          return trait.kind === 'chain'
            ? scoreChain(trait.values, marginal as Cdf)
            : scoreLevels(trait.planted, marginal as Reconstruction);
        };
        line(kind, await inTurn(bench.runs, () => withRelease(admin, [treeOf(trait, 0)], score)), limit);
      });
    }

    for (const [name, shape] of Object.entries(DEEP_TREES)) {
      if (!bench.wants(name)) continue;
      const planted = deep(units, shape, seededRandom(name));
      const { trie, nodes } = planted;
      const listed = async ({ admin }: Site): Promise<void> => {
        const score = async (): Promise<Score> => {
          const { content, oracle } = await exported(admin);
          return scoreListed(planted, content.trees[0] as ParentTree, oracle.marginals[0] as Cdf);
        };
        const tree = 'PARENT (node) REFERENCES nodes (id, parent)';
        line(
          `${name} listed (${whole(trie.size)} nodes)`,
          await inTurn(bench.runs, () => withRelease(admin, [tree], score)),
          300,
        );
      };
      await withPeople(
        bench,
        name,
        units,
        [{ name: 'node', type: 'int', value: (unit) => nodes[unit]! }],
        listed,
        (client) =>
          loadTable(client, 'nodes', trie.size, [
            { name: 'parent', type: 'int', value: (node) => trie.parents[node]! },
          ]),
      );
    }
  }
};

/** Paths of 100,000 labels would not fit in a table, so this runs the mechanism alone. */
export const unlistedSuite: Suite = async (bench, report) => {
  const noise = exactNoise(secureRandom(), async () => undefined);
  for (const units of sizesOf(bench)) {
    const planted = deep(units, DEEP_TREES.deep100000, seededRandom('deep100000'));
    const records = {
      trees: [{ plan: 'levels', ...planted, places: planted.nodes } as const],
      weights: planted.nodes.map(() => 1),
    };
    const scores = await inTurn(bench.runs, async () => {
      const { marginals } = new Oracle(await measureSummary(records, DEFAULT_PRIVACY, noise));
      return scoreLevels(planted, marginals[0] as Reconstruction);
    });
    const baseline = median(await inTurn(bench.runs, () => perLevelError(planted, DEFAULT_PRIVACY, noise)));
    report({
      work: `deep100000 unlisted, ${whole(units)} units`,
      baseline: `every level: ${whole(baseline)}`,
      proxied: `${whole(worstOf(scores))}; ${coverage(scores)}`,
      ...atMost(worstOf(scores) / baseline, 1 / 3),
    });
  }
};

/** The worst gate over 500 tuples of conditions, asked in SQL by an analyst. */
export const booleanSuite: Suite = async (bench, report) => {
  const units = sizesOf(bench)[1]!;
  const traits = correlated(units, 4, 0.8, 'boolean');
  await withPeople(bench, 'boolean', units, traits.flatMap(columnsOf), async (site) => {
    const { client } = await site.analyst();
    for (const [trees, limit] of [
      [2, 0.0015],
      [3, 0.007],
      [4, 0.017],
    ] as const) {
      if (!bench.wants(`trees${trees}`)) continue;
      const used = traits.slice(0, trees);
      const tuples = drawTuples(used, 500, seededRandom('tuples'));
      const scores = await inTurn(bench.runs, () =>
        withRelease(site.admin, used.map(treeOf), () => scoreGates(client, tuples)),
      );
      const product = productError(tuples);
      report({
        work: `${trees} trees, share of units`,
        proxied: coverage(scores),
        ...atMost(worstOf(scores) / units, limit, percent),
      });
      report({
        work: `${trees} trees, against the product of marginals`,
        baseline: whole(product),
        proxied: whole(worstOf(scores)),
        ...atMost(worstOf(scores) / product, 0.1, percent),
      });
    }
  });
};

const QUESTIONS = {
  'one node': "SELECT count(*) FROM summary WHERE country = '1'",
  'three trees':
    "SELECT count(*) FROM summary WHERE country = '1' AND (amount1 >= 30000000 OR NOT pacsql.under(url, '/1'))",
  'three trees, most cells':
    "SELECT count(*) FROM summary WHERE country <> '9' OR amount1 >= 30000000 OR pacsql.under(url, '/1')",
};

async function questionLines({ plain, analyst }: Site): Promise<Line[]> {
  const { client } = await analyst();
  const timeOf = async (sql: string, runs: number): Promise<number> =>
    (await interleave(runs, [() => timeQuery(client, sql)]))[0]!;
  const lines: Line[] = [];
  await plain.query('BEGIN; LOCK people');
  try {
    for (const [name, sql] of Object.entries(QUESTIONS)) {
      lines.push({ work: `${name}, source locked`, ...atMost(await timeOf(sql, 500), 5, milliseconds) });
    }
    const grouped = 'SELECT country, region, count(*) FROM summary GROUP BY 1, 2';
    lines.push({
      work: `${(await client.query(grouped)).rowCount} groups, source locked`,
      figure: milliseconds(await timeOf(grouped, 50)),
    });
  } finally {
    await plain.query('ROLLBACK');
  }
  return lines;
}

export const releaseSpeedSuite: Suite = async (bench, report) => {
  const units = sizesOf(bench)[1]!;
  const traits = correlated(units, 3, 0.8, 'boolean');
  const columns = traits.flatMap(columnsOf);
  const names = columns.map(({ name }) => name).join(', ');
  await withPeople(bench, 'speed', units, columns, (site) =>
    withRelease(site.admin, traits.map(treeOf), async () => {
      // The groups are counted, not fetched, so the baseline is the server's work alone.
      const [plain = 0, built = 0] = await interleave(bench.runs, [
        () => timeQuery(site.plain, `SELECT sum(n) FROM (SELECT count(*) AS n FROM people GROUP BY ${names}) groups`),
        () => timeQuery(site.admin, 'REFRESH PRIVATE RELEASE summary'),
      ]);
      report({
        work: `three trees, ${whole(units)} units`,
        baseline: milliseconds(plain),
        proxied: milliseconds(built),
        ...atMost(built / plain, 4),
      });
      report({ work: "the proxy's peak memory", ...atMost(site.proxy.peakResidentBytes(), 350e6, megabytes) });
      (await questionLines(site)).forEach(report);
    }),
  );
};

export const RELEASE_SUITES: Readonly<Record<string, Suite>> = {
  'release-trees': treesSuite,
  'release-unlisted': unlistedSuite,
  'release-boolean': booleanSuite,
  'release-stderr': stderrSuite,
  'release-learner': learnerSuite,
  'release-majority': majoritySuite,
  'release-selector': selectorSuite,
  'release-speed': releaseSpeedSuite,
};
