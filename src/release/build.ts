/** Counts a source, noises the counts, and gives the statement that stores them. */
import { displayName } from '../catalog/names.js';
import { balanced } from '../mechanisms/trees/cover.js';
import { sumOf } from '../mechanisms/trees/estimate.js';
import { measureSummary, type Records } from '../mechanisms/trees/summary.js';
import { Trie } from '../mechanisms/trees/trie.js';
import { textParameter, TypeOid, type SqlRunner, type Statement } from '../sql/values.js';
import type { Work } from './command.js';
import { RELEASE_FORMAT, type Content, type Description, type Recipe } from './model.js';
import { OpenedRelease } from './opened.js';
import { tooLarge } from './refusals.js';
import type { OpenSource, Source } from './source.js';
import { randomnessFor, recordSpending } from './spending.js';

/** Keeps a build from running the proxy out of memory. Only the admin who builds sees it take effect. */
const MAX_ENTRIES = 16_000_000;

export interface Build {
  readonly schema: string;
  readonly name: string;
  readonly source: Source;
  readonly recipe: Recipe;
  readonly isNew: boolean;
}

/** One scan counts each combination of leaves. These exact counts stay in this process, and only until the build ends. */
async function countLeaves(
  { domains, sql, keys, keysOf }: OpenSource,
  runner: SqlRunner,
  overflow: AbortController,
): Promise<Records> {
  const weights: number[] = [];
  const trees = domains.map((domain) => ({ ...domain, trie: new Trie(), places: [] as number[] }));
  const grouped = `SELECT ${keys.join(', ')}, count(*)::float8 FROM (${sql}) one GROUP BY ${keys.join(', ')}`;
  await runner.stream({ sql: grouped, parameters: [] }, (row) => {
    weights.push(row.float8(keys.length));
    const fields = row.fields();
    trees.forEach((tree, index) => {
      const own = keysOf(index, fields);
      tree.places.push(tree.plan === 'order' ? tree.position(own[0] ?? null) : tree.trie.add(tree.path(own)));
    });
    if (weights.length + sumOf(trees, ({ trie }) => trie.size) > MAX_ENTRIES) {
      overflow.abort(
        tooLarge(
          `the trees have over ${MAX_ENTRIES} nodes and combinations of values`,
          'Use fewer trees, lower heights or larger steps.',
        ),
      );
    }
  });
  return { trees, weights };
}

function describe({ source, recipe }: Build, content: Content, seeded: boolean): Description {
  const release = new OpenedRelease(content);
  const total = release.count(true);
  return {
    source: source.relation.display,
    unit: source.unitTable.display,
    pick: recipe.pick?.text ?? null,
    ...recipe.privacy,
    units: total.count,
    seeded,
    trees: release.trees.map(({ name, columns, domain, view }, index) => ({
      name,
      columns,
      kind: recipe.trees[index]!.kind,
      definition: recipe.trees[index]!.text,
      plan: domain.plan,
      balanced: balanced(view.halves(), (branch) => release.count(branch.gate()), total)?.predicate() ?? null,
    })),
    cover: release.trees.flatMap(({ name, view }, index) =>
      view
        .cover(content.summary.trees[index]!.atoms)
        .map((branch) => ({ tree: name, predicate: branch.predicate(), ...release.count(branch.gate()) })),
    ),
    recipe,
  };
}

export async function buildRelease(build: Build, work: Work): Promise<Statement> {
  const { schema, name, source, recipe, isNew } = build;
  const { session, signal, notice } = work;
  const steps = 2 + recipe.trees.length + Number(recipe.trees.length > 1);
  const progress = (step: number, what: string): void => notice(`step ${step} of ${steps}: ${what}`);

  progress(1, `counting ${source.relation.display}`);
  const overflow = new AbortController();
  const stop = AbortSignal.any([signal, overflow.signal]);
  const { trees, records } = await work.snapshots.withSnapshot(session, stop, async (runner) => {
    const opened = await source.open(runner);
    return { trees: opened.trees, records: await countLeaves(opened, runner, overflow) };
  });
  const summary = await measureSummary(records, recipe.privacy, randomnessFor(work).noise, (tree) =>
    tree === undefined
      ? progress(steps - 1, 'noising the joint table')
      : progress(2 + tree, `noising tree ${trees[tree]!.name}`),
  );
  const content = { trees, summary };
  const description = describe(build, content, session.settings.privacy_seed !== null);

  progress(steps, 'storing');
  const purpose = `${isNew ? 'CREATE' : 'REFRESH'} PRIVATE RELEASE ${displayName(schema)}.${displayName(name)}`;
  await recordSpending(work, source.unitTable, purpose, recipe.privacy);
  const columns = source.columns.flat().map((column) => ({ ...column, type: column.type.oid }));
  return {
    sql: `CALL pacsql.store_release($1, $2, $3, ${RELEASE_FORMAT}, $4, $5, $6)`,
    parameters: [
      textParameter(TypeOid.name, schema),
      textParameter(TypeOid.name, name),
      textParameter(TypeOid.json, isNew ? JSON.stringify(columns) : null),
      textParameter(TypeOid.oid, String(source.relation.oid)),
      textParameter(TypeOid.jsonb, JSON.stringify(description)),
      textParameter(TypeOid.json, JSON.stringify(content)),
    ],
  };
}
