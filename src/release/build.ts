/** Counts a source, noises the counts, and gives the statement that stores them. */
import { displayName } from '../catalog/names.js';
import { balanced } from '../mechanisms/trees/cover.js';
import { measureSummary, type Records } from '../mechanisms/trees/summary.js';
import { oidList, textParameter, TypeOid, type Statement } from '../sql/values.js';
import type { Work } from './command.js';
import { RELEASE_FORMAT, type Content, type Description, type Recipe } from './model.js';
import { OpenedRelease } from './opened.js';
import { RecordList } from './records.js';
import { withSource, type Reading, type Source } from './source.js';
import { noiseFor, recordSpending } from './spending.js';

export interface Build {
  readonly schema: string;
  readonly name: string;
  readonly source: Source;
  readonly recipe: Recipe;
  readonly isNew: boolean;
}

/** One scan counts each combination of leaves. These exact counts stay in this process, and only until the build ends. */
async function countLeaves({ trees, domains, sql, keys, runner, holding }: Reading): Promise<Records> {
  const records = new RecordList(
    domains,
    trees.map(({ columns }) => columns.length),
  );
  const grouped = `SELECT ${keys.join(', ')}, count(*)::float8 FROM (${sql}) one GROUP BY ${keys.join(', ')}`;
  await runner.stream({ sql: grouped, parameters: [] }, (row) => {
    records.add(row, row.float8(keys.length));
    holding(records.entries);
  });
  return records;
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
  const { session, notice } = work;
  const steps = 2 + recipe.trees.length + Number(recipe.trees.length > 1);
  const progress = (step: number, what: string): void => notice(`step ${step} of ${steps}: ${what}`);

  progress(1, `counting ${source.relation.display}`);
  const { trees, records } = await withSource(source, work, async (reading) => ({
    trees: reading.trees,
    records: await countLeaves(reading),
  }));
  const summary = await measureSummary(records, recipe.privacy, noiseFor(work), (tree) =>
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
  const isForAnalysts = `${source.isForAnalysts} AND pacsql.analysts_may_read($7)`;
  return {
    sql: `CALL pacsql.store_release($1, $2, $3, ${RELEASE_FORMAT}, $4, $5, $6, ${isForAnalysts})`,
    parameters: [
      textParameter(TypeOid.name, schema),
      textParameter(TypeOid.name, name),
      textParameter(TypeOid.json, isNew ? JSON.stringify(columns) : null),
      textParameter(TypeOid.oid, String(source.relation.oid)),
      textParameter(TypeOid.jsonb, JSON.stringify(description)),
      textParameter(TypeOid.json, JSON.stringify(content)),
      oidList(source.publicTables),
    ],
  };
}
