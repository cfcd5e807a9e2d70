/** Reads CREATE PRIVATE RELEASE, REFRESH PRIVATE RELEASE and LEARN PRIVATE, and checks all it can before any cost. */
import type { Relation } from '../catalog/model.js';
import { findRelation } from '../catalog/names.js';
import type { TranslationContext } from '../ddl/translation.js';
import type { Privacy } from '../mechanisms/trees/budget.js';
import { MAX_TREES } from '../mechanisms/trees/summary.js';
import type { QualifiedName, TokenCursor } from '../sql/cursor.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import type { Statement } from '../sql/values.js';
import { buildRelease } from './build.js';
import { typedColumn } from './column-types.js';
import type { Command, ReleaseServices, Work } from './command.js';
import {
  cursorIfOurs,
  DEFAULT_PRIVACY,
  readCombination,
  readExpression,
  readOptions,
  readPick,
  readTree,
} from './grammar.js';
import { learnRule, RULE_SHAPE } from './learn/learn.js';
import { checkedLesson, checkTrees, LESSONS } from './learn/lessons.js';
import type { Declaration, Recipe } from './model.js';
import { invalid, tooLarge } from './refusals.js';
import { relationNamed } from './resolve-trees.js';
import { planSource } from './source.js';

const DUPLICATE_TABLE = '42P07';
const ENDING = '[PICK FIRST BY expression | PICK RANDOM] [WITH (epsilon = 1, delta = 1e-6)]';

type Reading = Omit<Command, 'run'> & { run(work: Work): Promise<Statement> };

function repeated(names: readonly string[]): string | undefined {
  return names.find((name, index) => names.indexOf(name) < index);
}

function readTrees(cursor: TokenCursor, { sharingColumns = false } = {}): Declaration[] {
  const trees = cursor.list(() => readTree(cursor));
  if (trees.length > MAX_TREES) {
    throw tooLarge(
      `at most ${MAX_TREES} trees can be counted together`,
      'Error grows quickly past four. Make several releases.',
    );
  }
  const column = repeated(trees.flatMap(({ columns }) => columns));
  if (column !== undefined && !sharingColumns)
    throw invalid(`column "${column}" is used twice`, 'A column belongs to one tree.');
  const name = repeated(trees.map((tree) => tree.name));
  if (name !== undefined) throw invalid(`two trees are named "${name}"`, 'Write TREE name before each.');
  return trees;
}

/** Names parent tables in full, so that a refresh finds them under any search path. */
function qualified(recipe: Recipe, { catalog, session }: Work): Recipe {
  const trees = recipe.trees.map((tree) => {
    if (tree.kind !== 'parent') return tree;
    const { schema, name } = relationNamed(catalog, tree.table, session.schemas);
    return { ...tree, table: { schema, name } };
  });
  return { ...recipe, trees };
}

async function creationSchema({ schema: given }: QualifiedName, { pool, session }: Work): Promise<string> {
  const schema = given ?? session.schemas.find((each) => !each.startsWith('pg_'));
  const { rows } = await pool.query<{ allowed: boolean }>(
    `SELECT pg_catalog.has_schema_privilege($1::name, oid, 'CREATE') AS allowed FROM pg_catalog.pg_namespace
     WHERE nspname = $2 AND nspname !~ '^(pg_|pacsql$)'`,
    [session.loginRole, schema],
  );
  if (schema !== undefined && rows[0]?.allowed) return schema;
  throw new Refusal(`cannot create a private release in schema "${schema ?? ''}"`, {
    sqlstate: SqlState.insufficientPrivilege,
    hint: 'Name a schema in which you may create tables.',
  });
}

function readCreate(cursor: TokenCursor): Reading {
  cursor.usage = `CREATE PRIVATE RELEASE name ON source (TREE name form, ...) ${ENDING}`;
  cursor.expect('release');
  const mayExist = cursor.accept('if not exists');
  const target = cursor.qualifiedName();
  cursor.expect('on');
  const sourceName = cursor.qualifiedName();
  const written = {
    trees: readTrees(cursor),
    pick: readPick(cursor),
    privacy: { ...DEFAULT_PRIVACY, ...readOptions(cursor) },
  };
  const { name } = target;
  return {
    tag: 'CREATE PRIVATE RELEASE',
    changesPolicy: true,
    async run(work) {
      const { catalog, session } = work;
      const schema = await creationSchema(target, work);
      if (findRelation(catalog, { schema, name }, [])) {
        const message = `relation "${name}" already exists`;
        if (!mayExist)
          throw new Refusal(message, {
            sqlstate: DUPLICATE_TABLE,
            hint: 'REFRESH PRIVATE RELEASE builds a release again.',
          });
        work.notice(`${message}, skipping`);
        return { sql: 'CALL pacsql.forget_dropped_releases()', parameters: [] };
      }
      const recipe = qualified(written, work);
      const source = planSource(relationNamed(catalog, sourceName, session.schemas), recipe, work);
      return buildRelease({ schema, name, source, recipe, isNew: true }, work);
    },
  };
}

async function refresh(standIn: Relation, privacy: Partial<Privacy>, work: Work): Promise<Statement> {
  const { catalog } = work;
  const { rows } = await work.pool.query<{ source: number; sourceName: string; recipe: Recipe }>(
    `SELECT source::oid, description ->> 'source' AS "sourceName", description -> 'recipe' AS recipe
     FROM pacsql.release WHERE relation = $1::oid AND pacsql.stands(relation)`,
    [standIn.oid],
  );
  const [stored] = rows;
  if (!stored) {
    throw new Refusal(`${standIn.display} is not a private release`, {
      sqlstate: SqlState.undefinedObject,
      hint: 'SHOW PRIVATE RELEASES lists them.',
    });
  }
  const outdated = (detail: string): Refusal =>
    new Refusal(`cannot refresh private release ${standIn.display}`, {
      sqlstate: SqlState.objectNotInPrerequisiteState,
      detail,
      hint: 'Drop the release and create it again.',
    });
  // A source that was dropped and made again is known by its name.
  const relation =
    catalog.relations.get(stored.source) ??
    [...catalog.relations.values()].find(({ display }) => display === stored.sourceName);
  if (!relation) throw outdated('Its source has been dropped.');
  const recipe = { ...stored.recipe, privacy: { ...stored.recipe.privacy, ...privacy } };
  const source = planSource(relation, recipe, work);
  for (const { name, type, typmod } of source.columns.flat()) {
    const was = typedColumn(standIn, name, catalog);
    if (was.type !== type || was.typmod !== typmod) throw outdated(`The type of column "${name}" has changed.`);
  }
  return buildRelease({ schema: standIn.schema, name: standIn.name, source, recipe, isNew: false }, work);
}

function readRefresh(cursor: TokenCursor): Reading {
  cursor.usage = 'REFRESH PRIVATE RELEASE name [WITH (epsilon = 1, delta = 1e-6)]';
  cursor.expect('release');
  const name = cursor.qualifiedName();
  const privacy = readOptions(cursor);
  return {
    tag: 'REFRESH PRIVATE RELEASE',
    changesPolicy: false,
    run: async (work) => refresh(relationNamed(work.catalog, name, work.session.schemas), privacy, work),
  };
}

function readLearn(cursor: TokenCursor): Reading {
  const kinds = Object.keys(LESSONS) as (keyof typeof LESSONS)[];
  const choices = kinds.join(' | ').toUpperCase();
  cursor.usage = `LEARN PRIVATE ${choices} ON source (form, ...) FOR condition ${ENDING}`;
  const kind = kinds.find((word) => cursor.accept(word));
  if (!kind) throw cursor.syntaxError(choices);
  cursor.expect('on');
  const sourceName = cursor.qualifiedName();
  const trees = readTrees(cursor, { sharingColumns: kind === 'split' });
  checkTrees(kind, trees);
  cursor.expect('for');
  const label = kind === 'split' ? readExpression(cursor, 'near') : readExpression(cursor);
  const near = cursor.accept('near')
    ? readCombination(
        cursor,
        trees.map(({ name }) => name),
      )
    : undefined;
  const pick = readPick(cursor);
  const { exceptions, pieces, ...privacy } = readOptions<'exceptions' | 'pieces'>(cursor, LESSONS[kind].options);
  const lesson = checkedLesson({ kind, label, near, exceptions, pieces }, trees);
  const written = { trees, pick, privacy: { ...DEFAULT_PRIVACY, ...privacy } };
  return {
    tag: 'SELECT 1',
    changesPolicy: false,
    shape: RULE_SHAPE,
    async run(work) {
      const recipe = qualified(written, work);
      const relation = relationNamed(work.catalog, sourceName, work.session.schemas);
      const source = planSource(relation, recipe, work, { sql: label, isSet: kind === 'split' });
      return learnRule(lesson, source, recipe.privacy, work);
    },
  };
}

const READERS = { create: readCreate, refresh: readRefresh, learn: readLearn };

export function readCommand(
  text: string,
  { catalog, role }: TranslationContext,
  services: ReleaseServices,
): Command | undefined {
  const cursor = cursorIfOurs(text);
  const [, read] = Object.entries(READERS).find(([verb]) => cursor?.accept(`${verb} private`)) ?? [];
  if (!cursor || !read) return undefined;
  if (!role.admin) {
    throw new Refusal('permission denied to release private data', {
      sqlstate: SqlState.insufficientPrivilege,
      detail: 'Each release and each learned rule spends privacy that no budget limits.',
      hint: 'Ask a member of pacsql_admin.',
    });
  }
  const reading = read(cursor);
  cursor.expectEnd();
  return { ...reading, run: (execution) => reading.run({ ...services, ...execution, catalog }) };
}
